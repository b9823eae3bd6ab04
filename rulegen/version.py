"""The version of the package, and of the files that it writes."""

VERSION = "0.1.0"
FORMAT_VERSION = 2  # The latest. `RuleBase.format_version` is the one that a file is written in.
