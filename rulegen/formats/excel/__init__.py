"""A decision table in an Excel workbook, which is read by way of the rule language."""
