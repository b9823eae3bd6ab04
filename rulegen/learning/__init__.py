"""From a tree to rules, and from rules to a short, ordered list."""
