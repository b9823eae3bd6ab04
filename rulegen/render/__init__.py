"""Pictures and pages: charts, tree drawings and the report."""
