"""The scorecard learner: rules whose points add up."""
