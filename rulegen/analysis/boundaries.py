"""Rows that reach each rule, and rows on and beside each of its bounds."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from rulegen.analysis.prover.encoding import Encoding
from rulegen.analysis.prover.graph import Graph
from rulegen.analysis.prover.lists import below
from rulegen.analysis.prover.nodes import Literal, Total
from rulegen.analysis.prover.rows import rows_of
from rulegen.analysis.prover.search import Undecided
from rulegen.analysis.prover.space import Space
from rulegen.analysis.statements import Statement, statements
from rulegen.formats.dsl import operand_text, value_text
from rulegen.model import AnyOf, Comparison, Condition, Interval, Range, RuleBase
from rulegen.model.scalar import Row

_NEAR_SCORES = (1, 5, 25)  # Points come in steps, so the next score may be some way off.


class Case(NamedTuple):
    """A value for every input, named after the rule and the bound that it is for."""

    name: str
    row: Row
    statement: Statement


class _Side(NamedTuple):
    """Ways to be on one side of a bound, the nearest first."""

    name: str
    ways: list[Literal]


class _Boundary(NamedTuple):
    """`at` goes with the `alike` side. The `context` makes the bound decide its rule."""

    context: list[Literal]
    at: _Side
    alike: _Side
    unlike: _Side


def boundary_cases(rule_base: RuleBase, of_inputs: bool = True) -> Iterator[Case]:
    """A row for each rule of every list that can fire, then a row at and one past each bound.

    What the prover cannot find is left out, and without `of_inputs` so are bounds on a bare input.

    >>> from rulegen import parse
    >>> cases = boundary_cases(parse('PREDICT y INPUT x NUMBER IF x * 2 > 9 THEN "a" ELSE "b"'))
    >>> [(case.name, case.row["x"]) for case in cases][2:]
    [('R1, 2 * x at 9', 4.5), ('R1, 2 * x above 9', 4.51)]
    """
    every = statements(rule_base)
    try:
        encoding = Encoding(Graph(), rule_base, everything=True)
        left_out = () if of_inputs else rule_base.inputs_by_name
        bounds = [[*_boundaries(encoding, each.rule.conditions, [], left_out)] for each in every]
        also = (
            literal
            for context, *sides in (boundary for own in bounds for boundary in own)
            for literal in (*context, *(way for side in sides for way in side.ways))
        )
        inner = [encoding.literals(each.rule.conditions) for each in every if each.let]
        space = Space(encoding, more=inner, also=also)
    except Undecided:
        return
    blank = dict.fromkeys(rule_base.inputs_by_name)

    def row_for(index: int, literals: Sequence[Literal], near: Row | None = None) -> Row | None:
        with suppress(Undecided):
            earlier = every[index].rivals & below(index)
            for row in rows_of(space, space.box(literals), earlier, near):
                return {**blank, **row}
        return None

    for index, each in enumerate(every):
        if row := row_for(index, encoding.literals(each.rule.conditions)):
            yield Case(each.title, row, each)
    for index, each in enumerate(every):
        for context, at, alike, unlike in bounds[index]:
            if near := row_for(index, [*context, *at.ways]):
                yield Case(f"{each.title}, {at.name}", near, each)
            for side in (unlike,) if near else (alike, unlike):
                rows = (row_for(index, [*context, way], near) for way in side.ways)
                if row := next(filter(None, rows), None):
                    yield Case(f"{each.title}, {side.name}", row, each)


def _boundaries(
    encoding: Encoding,
    conditions: Sequence[Condition],
    outer: list[Literal],
    left_out: Container[Any],
) -> Iterator[_Boundary]:
    graph, literals = encoding.graph, encoding.literals(conditions)
    for index, condition in enumerate(conditions):
        if condition.column in left_out:
            continue
        context = [*outer, *literals[:index], *literals[index + 1 :]]
        match condition:
            case AnyOf(alternatives):
                fails = [~graph.all_of(encoding.literals(each)) for each in alternatives]
                for at, tests in enumerate(alternatives):
                    others = [*context, *fails[:at], *fails[at + 1 :]]
                    yield from _boundaries(encoding, tests, others, ())
            case Range(operand, Interval(low, high, low_closed, high_closed)):
                for bound, goes_up in ((low, low_closed), (high, not high_closed)):
                    if bound is not None:
                        words = f"{operand_text(operand)} {{}} {value_text(bound)}"
                        at_bound, *sides = _sides(graph, encoding.node(operand), bound, words)
                        yield _Boundary(context, at_bound, *sides[:: -1 if goes_up else 1])
            case Comparison(left, "<" | "<=" | ">" | ">=" as operator, right):
                at_bound, *sides = (
                    _Side(
                        f"{operand_text(left)} {word} {operand_text(right)}",
                        [encoding.literal(Comparison(left, sign, right))],
                    )
                    for word, sign in (("at", "="), ("below", "<"), ("above", ">"))
                )
                yield _Boundary(context, at_bound, *sides[:: -1 if operator in ("<", ">=") else 1])


def _sides(graph: Graph, node: int, bound: Any, words: str) -> list[_Side]:
    """At a bound, below it and above it."""
    widths = _NEAR_SCORES if isinstance(graph.nodes[node], Total) else ()
    under = [Interval(bound - width, bound, True, False) for width in widths]
    over = [Interval(bound, bound + width) for width in widths]
    spans = {
        "at": [Interval(bound, bound, low_closed=True)],
        "below": [*under, Interval(high=bound, high_closed=False)],
        "above": [*over, Interval(low=bound)],
    }
    return [
        _Side(words.replace("{}", word), [graph.test(node, Range("", span)) for span in own])
        for word, own in spans.items()
    ]
