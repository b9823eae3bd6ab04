"""A rule base as an ES module with no dependency."""
