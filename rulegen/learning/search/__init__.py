"""The list search: compiled moves that lower loss + price x size for a whole ordered list."""
