"""The tree learner: binning, criteria, splitting, growing and pruning."""
