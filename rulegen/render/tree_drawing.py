"""A tree as text, as DOT and as SVG, and the trace of how it grew."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from textwrap import TextWrapper
from typing import Any

from rulegen.formats.dsl import condition_text, label_text, name_text, outcome_text, value_text
from rulegen.model import Condition, Task
from rulegen.phrases import text_table
from rulegen.render.charts import CHARACTER_WIDTH, colour, render
from rulegen.trees.trace import NodeTrace
from rulegen.trees.tree import Node, Tree

_LONGEST_LINE, _MOST_LINES = 44, 4
_PADDING, _GAP, _LINE_HEIGHT, _LEVEL_GAP = 9, 12, 16, 30
_IMPURITIES = {"gini": "Gini", "squared_error": "variance"}


def rows_text(rows: float) -> str:
    """A count of rows, which may hold fractions.

    >>> rows_text(1200.0), rows_text(2.3846), rows_text(1.0)
    ('1200 rows', '2.38 rows', '1 row')
    """
    count = f"{rows:.2f}".rstrip("0").rstrip(".")
    return f"{count} row{'' if count == '1' else 's'}"


def answer_text(tree: Tree, node: Node) -> str:
    spell = label_text if tree.task is Task.CLASSIFICATION else outcome_text
    return spell(tree.outcome(node))


def branch_text(tree: Tree, condition: Condition) -> str:
    """A condition, less the OR MISSING that only the rules of a fractional tree follow."""
    if not condition.or_missing:
        return condition_text(condition)
    plain = condition_text(condition.with_or_missing(False))
    return plain if tree.options.missing_method == "fractional" else f"{plain} or missing"


def evidence_text(tree: Tree, node: Node) -> str:
    """A node's rows and, unless it is exact, its accuracy or its error."""
    text = rows_text(node.rows)
    if not node.weight or node.loss < 1e-12 * node.weight:
        return text
    if tree.task is Task.REGRESSION:
        return f"{text}, RMSE {(node.loss / node.weight) ** 0.5:.3g}"
    return f"{text}, {min(1 - node.loss / node.weight, 0.999):.1%}"


def tree_text(tree: Tree) -> str:
    """One line for each branch, indented by depth."""
    lines = []
    for index, depth in tree.walk():
        node = tree.nodes[index]
        answer = f"{answer_text(tree, node)} ({evidence_text(tree, node)})"
        if node.condition:
            line = "|   " * (depth - 1) + branch_text(tree, node.condition)
            lines.append(line if node.children else f"{line}: {answer}")
        elif not node.children:
            lines.append(answer)
    return "\n".join(lines)


def tree_values(tree: Tree) -> dict[str, Any]:
    """The tree as JSON values. Nodes name their children by place, so depth is no limit."""
    nodes = [
        {
            "condition": node.condition and condition_text(node.condition),
            "children": node.children,
            "rows": node.rows,
            "outcome": answer_text(tree, node) if node.formula else tree.outcome(node),
        }
        | (
            {"proportions": node.estimate.tolist()}
            if tree.classes
            else {"mean": node.estimate.item()}
        )
        for node in tree.nodes
    ]
    return {"target": tree.target, "classes": tree.classes, "nodes": nodes}


@dataclass
class _Box:
    """A node as it is drawn: the branch that leads to it, its answer and its evidence."""

    branch: str
    answer: str
    evidence: str
    colour: str | None
    children: list[int]
    x: float = 0.0
    y: float = _GAP

    @cached_property
    def lines(self) -> list[tuple[str, str]]:
        """Each line of text, and the part that it belongs to."""
        parts = {"branch": self.branch, "answer": self.answer, "evidence": self.evidence}
        return [
            (line, part)
            for part, text in parts.items()
            if self.colour or part != "answer"
            for line in _wrapped(text)
        ]

    @property
    def width(self) -> int:
        return round(max(len(line) for line, _ in self.lines) * CHARACTER_WIDTH) + 2 * _PADDING

    @property
    def height(self) -> int:
        return len(self.lines) * _LINE_HEIGHT + _PADDING


def _wrapped(text: str) -> list[str]:
    """A sum gets a line for each term, unless it is short."""
    pieces = re.split(r" (?=[+-] \d)", text) if len(text) > _LONGEST_LINE else [text]
    wrapper = TextWrapper(_LONGEST_LINE, max_lines=_MOST_LINES, placeholder=" …")
    return [line for piece in pieces for line in wrapper.wrap(piece)]


def _boxes(tree: Tree) -> list[_Box]:
    return [
        _Box(
            branch_text(tree, node.condition) if node.condition else name_text(tree.target),
            answer_text(tree, node),
            rows_text(node.rows) if node.children else evidence_text(tree, node),
            None if node.children else colour(int(node.estimate.argmax())),
            node.children,
        )
        for node in tree.nodes
    ]


def tree_dot(tree: Tree) -> str:
    """For Graphviz: tests in the nodes, and conditions on the edges."""

    def quoted(*lines: str) -> str:
        plain = (
            line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
        )
        return '"' + "\\n".join(plain) + '"'

    def tested(node: Node) -> str:
        condition = tree.nodes[node.children[0]].condition
        return ", ".join(map(name_text, condition.inputs if condition else ()))

    boxes = _boxes(tree)
    labels = [
        quoted(tested(node) if node.children else box.answer, box.evidence)
        for node, box in zip(tree.nodes, boxes, strict=True)
    ]
    return render(
        "tree.dot.j2", boxes=boxes, labels=labels, edges=[quoted(b.branch) for b in boxes]
    )


def tree_svg(tree: Tree) -> str:
    """Boxes in levels. Each subtree has a strip of its own, so that no two boxes overlap."""
    boxes, order = _boxes(tree), list(tree.walk())
    strips = [float(box.width + _GAP) for box in boxes]
    for index, _ in reversed(order):
        strips[index] = max(strips[index], sum(strips[child] for child in boxes[index].children))
    starts = [float(_GAP)] * len(boxes)
    for index, _ in order:
        box = boxes[index]
        box.x = starts[index] + strips[index] / 2
        start = box.x - sum(strips[child] for child in box.children) / 2
        for child in box.children:
            starts[child], start = start, start + strips[child]
            boxes[child].y = box.y + box.height + _LEVEL_GAP
    for index, _ in reversed(order):
        if (box := boxes[index]).children:
            middle = median(boxes[child].x for child in box.children)
            slack = (strips[index] - box.width - _GAP) / 2
            box.x = min(max(middle, box.x - slack), box.x + slack)
    height = max(box.y + box.height for box in boxes) + _GAP
    return render(
        "tree.svg.j2", boxes=boxes, width=strips[0] + 2 * _GAP, height=height, line=_LINE_HEIGHT
    )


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
