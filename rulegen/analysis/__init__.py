"""Reasoning about a rule base: `check`, `diff`, `explain`, `consult` and the prover they share."""
