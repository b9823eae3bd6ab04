"""A tree's trace as plain text."""

from collections.abc import Iterable, Iterator

from rulegen.formats.dsl import condition_text, name_text, value_text
from rulegen.phrases import text_table
from rulegen.render.tree_drawing import rows_text
from rulegen.trees.tracing import NodeTrace

_IMPURITIES = {"gini": "Gini", "squared_error": "variance"}


def trace_text(nodes: Iterable[NodeTrace], criterion: str) -> str:
    """For each node: its test, a table of what each column would gain, and the best cuts."""
    return "\n\n".join("\n".join(_node_lines(node, criterion)) for node in nodes)


def _node_lines(node: NodeTrace, criterion: str) -> Iterator[str]:
    path = " AND ".join(map(condition_text, node.path)) or "The root"
    chosen = ", ".join(map(name_text, node.chosen))
    test = f"tests {chosen}" if chosen else "a leaf, by a stopping rule or by pruning"
    if node.weighted_sum_gain is not None:
        test = f"tests a weighted sum of {chosen}, with gain {node.weighted_sum_gain:.6f}"
    impurity = _IMPURITIES.get(criterion, "entropy")
    yield f"{path}: {rows_text(node.rows)}, {impurity} {node.impurity:.6f}; {test}"

    def figures(name: str) -> list[str]:
        values = (getattr(each, name) for each in node.columns)
        return ["too low" if value is None else f"{value:z.6f}" for value in values]

    names = ["gain", "split_information", "gain_ratio"] if impurity == "entropy" else ["gain"]
    if any(each.penalty for each in node.columns):
        names.append("penalty")
    if figures("merit") != figures("gain_ratio" if criterion == "gain_ratio" else "gain"):
        names.append("merit")
    header = ["column", *(name.replace("_", " ") for name in names)]
    cells = [name_text(each.column) for each in node.columns], *map(figures, names)
    if node.columns:
        table = text_table(header, zip(*cells, strict=True), "<")
        yield from (f"  {line}" for line in table.splitlines())
    for each in node.columns:
        if each.cuts:
            cuts = ", ".join(f"{value_text(cut)} ({gain:.6f})" for cut, gain in each.cuts)
            yield f"  best cuts of {name_text(each.column)}: {cuts}"
