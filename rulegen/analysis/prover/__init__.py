"""Exact reasoning about every possible row, without data. Standard library only.

`axes` cuts each input into cells, `space` turns rules into boxes of cells, `search` finds a part
of one box that lies outside many others, and `rows` turns such a part back into a row.
"""
