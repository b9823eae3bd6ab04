"""The one evaluator: matching rows to rules, counting and metrics."""
