"""The conditions on a tree's branches, from the grower's arrays."""

from dataclasses import replace
from typing import Any

from rulegen.model import Condition, Interval, Member, Missing, Range, Sum, of_type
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
    conditions: list[Any] = [node.condition for node in tree.nodes]
    sets = of_type(Member, conditions)
    pending: list[tuple[int, dict[str, Member]]] = [(0, {})]
    while pending:
        index, above = pending.pop()
        node = tree.nodes[index]
        if (own := sets.get(index)) and (name := own.input) in listable:
            merged = conjoin([above[name], own]) if name in above else (own,)
            for both in of_type(Member, merged or ()).values():
                short = _shorter(both, listable[name])
                above = above | {name: short}
                if not short.negated and short is not own:
                    node.condition = short.with_or_missing(own.or_missing)
        pending += [(child, above) for child in node.children]


def _shorter(condition: Member, bins: Bins) -> Member:
    n_left = bins.count - 1 - len(condition.values)
    if not condition.negated or not 0 < n_left <= len(condition.values):
        return condition
    barred = set(condition.values)
    known = bins.values(range(1, bins.count))
    return replace(condition, values=tuple(v for v in known if v not in barred), negated=False)
