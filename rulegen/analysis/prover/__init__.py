"""Reasoning about every possible row, without data. Standard library only.

It answers one question: is there a row that passes these tests and none of those rules?

`encoding` turns rule bases into a `graph` of `nodes`, in which equal values are one node. Lists and
ORs are defined by combinations that cannot occur, and `definitions` hands on only those that a
question needs, less those of rules that `gaps` in the inputs can stop. `axes` cuts each tested node
into cells, and `space` turns rules into boxes of cells. `search`, a satisfiability search that
learns from its dead ends, finds a part of one box that lies outside many others, with `intervals`
to rule out what arithmetic cannot give. `rows` turns such a part back into a row.

All is exact but arithmetic, of which the search allows more than real rows can do. So a region
that it finds empty is truly empty, and one that it does not needs a real row, scored by
`model.scalar`, to confirm it. `test_brute_force.py` holds every command to a grid of all rows.
"""
