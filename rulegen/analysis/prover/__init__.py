"""Reasoning about every possible row, without data. Standard library only.

`encoding` turns rule bases into a `graph` of `nodes`, in which equal values are one node. `axes`
cuts each tested node into cells, and `space` turns rules into boxes of cells. `search` finds a part
of one box that lies outside many others, with `intervals` to rule out what arithmetic cannot give.
`rows` turns such a part back into a row.

All is exact but arithmetic, of which the search allows more than real rows can do. So a region
that it finds empty is truly empty, and one that it does not needs a real row to confirm it.
"""
