"""Limits of size and nesting, well above real use. docs/limits.md lists them for users."""

MAX_COLUMNS = 20_000
MAX_CATEGORIES = 50_000
MAX_CLASSES = 1_000
MAX_RULES = 100_000
MAX_CONDITIONS_PER_RULE = 1_000
MAX_TERMS = 300
MAX_NESTING = 100
MAX_RULE_FILE_BYTES = 64 * 2**20
MAX_YAML_BYTES = 2**20
MAX_NAMED_VALUES = 1_000
MAX_TESTS = 100_000
MAX_EXPRESSION_DEPTH = 50  # Python parses 200 brackets deep, and an export adds its own.
MAX_ARGUMENTS = 100  # Older SQLite takes 127 in a call.
MAX_REPEATED_SQL = 1_000_000  # Characters. BigQuery takes no longer a query.
MAX_POINTS = 1_000_000  # Any sum of them is exact as a float.
MAX_REASONS = 20  # For one row; a notice to an applicant rarely has more than four.
MAX_TABLE_COLUMNS = 100  # A wider decision table is mostly blank, and is written without those.
