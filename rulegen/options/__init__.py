"""Options, declared once for the library, the command line and YAML."""
