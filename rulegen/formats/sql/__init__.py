"""Rules as a SQL CASE expression, and CASE expressions as rules."""
