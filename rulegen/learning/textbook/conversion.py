"""A tree as IF-THEN rules."""

from collections.abc import Iterator

from rulegen.errors import RuleError
from rulegen.limits import MAX_RULES
from rulegen.model import ELSE, Condition, Rule, RuleBase
from rulegen.model.algebra import conjoin
from rulegen.trees.linear import without_needless_fills
from rulegen.trees.tree import Node, Tree


def tree_to_rules(tree: Tree) -> RuleBase:
    """One rule for each leaf, with the tests on a column merged; the ELSE is the root's answer.

    The rules predict as the tree does, except that a tree with fractional rows blends the
    branches for a missing value, where the rules take the heaviest one. They have no counts yet.

    >>> import rulegen
    >>> shown = rulegen.tree({"x": [1.5, 2.5, 8.5], "y": ["a", "a", "b"]}, target="y")
    >>> [rule.outcome for rule in tree_to_rules(shown.tree).rules]
    ['a', 'b']
    """
    if (leaves := tree.n_leaves) > MAX_RULES:
        raise RuleError(
            f"the tree has {leaves:,} leaves, over the limit of {MAX_RULES:,} rules; "
            "set max_leaves, min_leaf_rows or tree_pruning"
        )
    rules = tuple(
        without_needless_fills(Rule(f"R{number}", conditions, tree.outcome(leaf)))
        for number, (conditions, leaf) in enumerate(_paths(tree), 1)
    )
    default = Rule(ELSE, (), tree.outcome(tree.nodes[0]))
    return RuleBase(tree.target, tree.task, tree.inputs, rules, default, tree.classes)


def _paths(tree: Tree) -> Iterator[tuple[tuple[Condition, ...], Node]]:
    """Each leaf below the root that some row could reach, with its merged conditions."""
    pending: list[tuple[int, tuple[Condition, ...]]] = [(0, ())]
    while pending:
        index, above = pending.pop()
        node = tree.nodes[index]
        path = above if node.condition is None else _extended(above, node.condition)
        if path is None:
            continue
        if path and not node.children:
            yield path, node
        pending += [(child, path) for child in reversed(node.children)]


def _extended(path: tuple[Condition, ...], new: Condition) -> tuple[Condition, ...] | None:
    """Merge only the tests on the new one's inputs, and keep their place in the path."""
    places = [place for place, each in enumerate(path) if each.inputs == new.inputs]
    if not places:
        return (*path, new)
    merged = conjoin([*(path[place] for place in places), new])
    if merged is None:
        return None
    later = (each for each in path[places[0] :] if each.inputs != new.inputs)
    return (*path[: places[0]], *merged, *later)
