"""Tools for reading, editing and approving a rule base."""
