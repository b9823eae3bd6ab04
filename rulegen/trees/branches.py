"""The conditions on a tree's branches, from the grower's arrays."""

from dataclasses import replace

from rulegen.model import Condition, Interval, Member, Missing, Range, Sum
from rulegen.model.algebra import conjoin
from rulegen.trees.binning import MISSING_BIN, Binned, Bins
from rulegen.trees.grower import Grown
from rulegen.trees.python_steps import Cut, Fan, empty_branches
from rulegen.trees.taxonomy_tests import GroupBins
from rulegen.trees.thresholds import threshold
from rulegen.trees.tree import Tree


def two_branches(
    grown: Grown, index: int, binned: Binned, sharpened: Cut | None, halfway: bool
) -> list[Condition]:
    """The conditions that lead to a node's left and right child."""
    if sharpened and sharpened.terms:
        cut = threshold(sharpened.low, sharpened.high, halfway=halfway)
        return [Range(Sum(sharpened.terms), side) for side in (Interval(high=cut), Interval(cut))]
    node = grown.nodes[index]
    bins, below, above = binned.bins[node["column"]], int(node["cut"]), int(node["next_bin"])
    if not (bins.takes_ranges and below):
        left = grown.left_bins(index, binned)
        if below:  # Ordered categories that the node did not meet go to the nearer side.
            left[below : (below + above + 1) // 2] = True
        return [bins.condition(left), bins.condition(~left)]
    if sharpened:
        cut = threshold(sharpened.low, sharpened.high, bins.column.kind, halfway)
    else:
        cut = bins.cut(below, above, halfway)
    name, missing_left = bins.column.name, bool(node["missing_left"])
    return [
        Range(name, Interval(high=cut), bins.has_gaps and missing_left),
        Range(name, Interval(low=cut), bins.has_gaps and not missing_left),
    ]


def many_branches(bins: Bins, fan: Fan) -> list[tuple[Condition, int | None]]:
    """Each branch of a multiway test, and the place of its child unless it has no rows."""
    known = [code for code in fan.codes if code != MISSING_BIN]
    n_absent = bins.count - 1 - len(known)
    places = {code: place for place, code in enumerate(fan.codes)}
    share_a_leaf = empty_branches(n_absent) < n_absent
    branches: list[tuple[Condition, int | None]] = []
    for code in known if share_a_leaf else range(1, bins.count):
        or_missing = bins.has_gaps and places.get(code) == fan.missing_child
        branches.append((bins.member([code], False, or_missing), places.get(code)))
    if share_a_leaf:
        branches.append((bins.member(known, True, False), None))
    if MISSING_BIN in places:
        branches.append((Missing(bins.column.name), places[MISSING_BIN]))
    return branches


def shorten_sets(tree: Tree, binned: Binned) -> None:
    """Write each set the shorter way round for the values that can still reach its node.

    The tree and its rules then agree on a category that training never saw.
    """
    listable = {
        each.column.name: each
        for each in binned.bins
        if not each.takes_ranges and not isinstance(each, GroupBins)
    }
    pending: list[tuple[int, dict[str, Member]]] = [(0, {})]
    while pending:
        index, above = pending.pop()
        node = tree.nodes[index]
        own = node.condition
        if isinstance(own, Member) and own.input in listable:
            merged = conjoin([above[own.input], own]) if own.input in above else (own,)
            if merged and isinstance(merged[0], Member):
                short = _shorter(merged[0], listable[own.input])
                above = above | {own.input: short}
                if not short.negated:
                    node.condition = replace(short, or_missing=own.or_missing)
        pending += [(child, above) for child in node.children]


def _shorter(condition: Member, bins: Bins) -> Member:
    n_left = bins.count - 1 - len(condition.values)
    if not condition.negated or not 0 < n_left <= len(condition.values):
        return condition
    barred = set(condition.values)
    known = bins.values(range(1, bins.count))
    return replace(condition, values=tuple(v for v in known if v not in barred), negated=False)
