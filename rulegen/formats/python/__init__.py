"""A rule base as a Python module that needs only the standard library, and back."""
