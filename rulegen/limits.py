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
