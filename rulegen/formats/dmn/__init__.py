"""A rule base as DMN 1.3: decision tables in FEEL, chained as a requirements graph."""
