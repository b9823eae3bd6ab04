"""The default learner: a local search for a short rule list. docs/architecture.md is the guide."""
