"""Proving each MONOTONE input's direction, or finding two rows that break it.

The rules are encoded twice in one graph, with the input at a lower and at a higher value, and
the prover looks for other inputs under which the figure goes the wrong way.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from math import inf, nextafter
from typing import Any, Literal

from rulegen.analysis.findings import Finding, about
from rulegen.analysis.phrases import answer_text, row_text, value_or_missing
from rulegen.analysis.prover.encoding import Encoding
from rulegen.analysis.prover.graph import Graph
from rulegen.analysis.prover.rows import rows_of
from rulegen.analysis.prover.search import Undecided
from rulegen.analysis.prover.space import Space
from rulegen.formats.dsl import name_text
from rulegen.model import (
    Arithmetic,
    Constant,
    Direction,
    Input,
    Kind,
    Member,
    Operand,
    RuleBase,
    Task,
    Value,
    of_type,
)
from rulegen.model.monotone import levels
from rulegen.model.risk import printed_risks
from rulegen.model.rules import TICKS
from rulegen.model.scalar import Row, as_read, holds, score

_ROWS_TRIED = 20
_ANY = object()  # In place of a value: the prover may choose it.


@dataclass(frozen=True)
class Verdict:
    """If the direction is broken, the second of the `rows` should not get less, but does."""

    input: str
    status: Literal["proven", "broken", "undecided"]
    message: str
    rows: tuple[Row, ...] = ()

    def __str__(self) -> str:
        return self.message


def monotonicity(rule_base: RuleBase) -> list[Verdict]:
    """A verdict for each input that has a direction."""
    verdicts = []
    for declared in filter(lambda each: each.monotone, rule_base.inputs):
        figures = [] if rule_base.task is Task.REGRESSION else _figures(rule_base)
        if rule_base.scorecard and _follows_score(rule_base, declared, figures):
            figures = []
        verdicts.append(_Proof(rule_base, declared, figures).verdict())
    return verdicts


def monotonicity_findings(rule_base: RuleBase) -> Iterator[Finding]:
    """A promise that is not proven fails the check. Those that are share one note."""
    verdicts, inputs = monotonicity(rule_base), rule_base.inputs_by_name
    for each in verdicts:
        if each.status != "proven":
            yield about(inputs[each.input], rule_base, "not-monotone", each.message)
    if proven := [each.input for each in verdicts if each.status == "proven"]:
        message = f"proven for every possible row: {', '.join(map(name_text, proven))}"
        yield about(inputs[proven[0]], rule_base, "monotone", message, is_note=True)


def _figures(rule_base: RuleBase) -> list[Sequence[Any]]:
    """What must keep the direction, by rule: the printed risk, and how strict the outcome is.

    None is no figure. Actions rank by the chances that they were learned for, or by their rates.
    """
    rules = rule_base.all_rules
    ranks: dict[Any, float] = {
        each: float(each == rule_base.positive) for each in rule_base.classes
    }
    if rule_base.actions:
        at, ranks = rule_base.classes.index(rule_base.positive), {}
        stated = rule_base.origin.options.get("actions") if rule_base.origin else None
        for action in rule_base.labels:
            counts = [r.evidence for r in rules if r.outcome == action and r.evidence]
            if isinstance(stated, dict):
                if isinstance(chance := stated.get(action), int | float):
                    ranks[action] = float(chance)
            elif rows := sum(each.rows for each in counts):
                ranks[action] = sum(each.counts[at] for each in counts) / rows
    found = [[ranks.get(rule.outcome) for rule in rules]]
    found += [] if rule_base.scorecard else [printed_risks(rule_base)]
    return [each for each in found if any(figure is not None for figure in each)]


def _follows_score(rule_base: RuleBase, declared: Input, figures: list[Sequence[Any]]) -> bool:
    """Whether the outcome keeps the direction if the score does.

    That is far easier to prove with the score as an input than through all its sums.
    """
    assert rule_base.scorecard
    name, scale = rule_base.scorecard
    points = Input(name, Kind.NUMBER, monotone=Direction(1 if scale.doubling > 0 else -1, 0))
    lets = tuple(let for let in rule_base.lets if let.name != name)
    decision = replace(rule_base, inputs=(*rule_base.inputs, points), lets=lets)
    proofs = (_Proof(decision, each, figures) for each in (points, declared))
    return all(proof.verdict().status == "proven" for proof in proofs)


class _Proof:
    def __init__(self, rule_base: RuleBase, declared: Input, figures: list[Sequence[Any]]) -> None:
        assert declared.monotone
        self.rule_base, self.declared, self.direction = rule_base, declared, declared.monotone
        self.is_regression = rule_base.task is Task.REGRESSION
        self.figures = figures
        self.tests = [test for test in rule_base.every_test if declared.name in test.inputs]
        self.own_tests = [t for t in self.tests if t.is_plain and t.column == declared.name]
        self.doubt: str | None = None

    def verdict(self) -> Verdict:
        rule_base, name = self.rule_base, self.declared.name
        claim = f"{name_text(name)} {self.direction}"
        if not self.is_regression and rule_base.positive is None:
            self.doubt = "PREDICT must name the POSITIVE class whose chance it speaks of"
        elif not (self.is_regression or self.figures or rule_base.scorecard):
            self.doubt = "the rules have no counts; run `rulegen refit`"
        elif self.declared in rule_base.used_inputs:
            for pair in self._pairs():
                try:
                    if rows := self._breaking(*pair):
                        return Verdict(
                            name, "broken", f"{claim} is broken: {self._told(rows)}", rows
                        )
                except Undecided as limit:
                    self.doubt = str(limit)
        if self.doubt:
            return Verdict(name, "undecided", f"{claim} is not proven: {self.doubt}")
        return Verdict(name, "proven", f"{claim} holds for every possible row")

    def _pairs(self) -> Iterator[tuple[Any, ...]]:
        """Values of which the second must get no less than the first."""
        declared, direction = self.declared, self.direction
        is_tested_only = self._is_only_tested()
        known = self._known_values()[:: direction.rising]
        if is_tested_only:  # Values that pass the same tests need no telling apart.
            yield from (pair for pair in pairwise(known) if self._differ(*pair))
        else:
            yield from pairwise(known)
        gaps: list[Any] = [None]
        if declared.kind is Kind.CATEGORY:
            named = [v for test in of_type(Member, self.tests).values() for v in test.values]
            other = "other"
            while other in (*named, *known, *declared.markers):
                other += "?"
            gaps += [each for each in dict.fromkeys([*named, other]) if each not in known]
        # Once the known values are in order, the last of them stands for all.
        if direction.missing and known:
            extreme = known[-1] if direction.missing > 0 else known[0]
            yield from ((extreme, gap)[:: direction.missing] for gap in gaps)
        if not is_tested_only and not levels(declared):
            yield _ANY, _ANY
            yield from [(_ANY, None)[:: direction.missing]] if direction.missing else ()
        elif not is_tested_only and direction.missing and declared.kind is Kind.CATEGORY:
            self.doubt = "a category that is not listed could be any text"

    def _is_only_tested(self) -> bool:
        """Whether the input is only ever set against constants."""
        is_computed_with = self.declared.name in self.rule_base.formula_inputs
        return not is_computed_with and self.own_tests == self.tests

    def _differ(self, one: Value, other: Value) -> bool:
        rows = [{self.declared.name: value} for value in (one, other)]
        return any(holds(test, rows[0]) != holds(test, rows[1]) for test in self.own_tests)

    def _known_values(self) -> list[Any]:
        """In rising order, a value from each stretch that the tests tell apart."""
        declared = self.declared
        values: list[Any] = [*levels(declared)]
        if not values:
            bounds = (value for test in self.own_tests for value in test.constants)
            marks: list[Any] = sorted({*bounds, *declared.markers})
            values = sorted({*marks, *_beside(marks, declared.kind)})
        return [value for value in values if value not in declared.markers]

    def _breaking(self, *pair: Any) -> tuple[Row, ...]:
        """Two rows that are alike but for these values, of which the second gets less."""
        graph, rule_base, declared = Graph(), self.rule_base, self.declared
        names = [declared.name, f"{declared.name}\0"]  # No input can have the second.
        nodes = [
            graph.reading(replace(declared, name=name)) if value is _ANY else graph.fixed(value)
            for name, value in zip(names, pair, strict=True)
        ]
        low, high = (Encoding(graph, rule_base, {declared.name: node}) for node in nodes)
        high.revises(low)
        given = [~graph.missing(n) for n, value in zip(nodes, pair, strict=True) if value is _ANY]
        if len(given) == len(pair):
            first, second = nodes[:: self.direction.rising]
            given.append(graph.comparison(first, "<", second))
        falls = [graph.comparison(one, ">", other) for one, other in self._nodes(low, high)]
        space = Space(low, also=[*given, *falls])
        for fall in falls:
            box = space.box([*given, fall])
            for found in islice(rows_of(space, box), _ROWS_TRIED):
                rest = {each.name: found.get(each.name) for each in rule_base.used_inputs}
                rows = tuple(
                    rest | {declared.name: found[name] if value is _ANY else value}
                    for name, value in zip(names, pair, strict=True)
                )
                if self._falls(rows, is_free=len(given) > len(pair)):
                    return rows
            if space.find(box) is not None:
                self.doubt = "it depends on arithmetic, and no two rows were found that break it"
        return ()

    def _nodes(self, low: Encoding, high: Encoding) -> Iterator[tuple[int, int]]:
        """Pairs of nodes of which the first must not be the greater."""
        rules, scorecard = self.rule_base.all_rules, self.rule_base.scorecard
        if self.is_regression and len(rules) == 1 and rules[0].formula:
            core = _unscaled(rules[0].formula.operand)
            yield low.node(core), high.node(core)
        elif self.is_regression:
            yield low.value_of(rules), high.value_of(rules)
        if scorecard:
            before, after = low.names[scorecard[0]], high.names[scorecard[0]]
            yield (before, after) if scorecard[1].doubling > 0 else (after, before)
        for figures in self.figures:
            yield low.value_of(rules, figures), high.value_of(rules, figures)

    def _answer(self, row: Row) -> tuple[Any, float | None, list[Any]]:
        """A row's outcome, its risk, and all that must keep the direction."""
        rule_base = self.rule_base
        index, outcome = score(rule_base, row)
        risk = printed_risks(rule_base)[index]
        if rule_base.scorecard:
            points: Any = as_read(rule_base, row)[rule_base.scorecard[0]]
            risk = rule_base.scorecard[1].chance(points)
        figures = [outcome] if self.is_regression else [risk, *(f[index] for f in self.figures)]
        return outcome, risk, figures

    def _falls(self, rows: Sequence[Row], is_free: bool) -> bool:
        values: list[Any] = [row[self.declared.name] for row in rows][:: self.direction.rising]
        if is_free and (None in values or values[0] >= values[1]):
            return False
        sides = zip(*(self._answer(row)[2] for row in rows), strict=True)
        return any(None not in pair and pair[0] > pair[1] for pair in sides)

    def _told(self, rows: Sequence[Row]) -> str:
        name, parts = self.declared.name, []
        for row in rows:
            outcome, risk, _ = self._answer(row)
            shown = risk if risk is None else float(f"{risk:.4g}")
            parts.append(f"{value_or_missing(row[name])} gives {answer_text(outcome, shown)}")
        rest = {other: value for other, value in rows[0].items() if other != name}
        return " but ".join(parts) + (f", where {row_text(rest)}" if rest else "")


def _unscaled(operand: Operand) -> Operand:
    """Less the arithmetic that changes no order, such as turns points into a target's unit."""
    match operand:
        case Arithmetic((inner, Constant(float(factor))), "*" | "/") if factor > 0:
            return _unscaled(inner)
        case Arithmetic((Constant(), inner) | (inner, Constant()), "+"):
            return _unscaled(inner)
    return operand


def _beside(marks: Sequence[Any], kind: Kind) -> Iterator[Any]:
    """Values on either side of each mark, and nearer to it than the next one."""
    if kind is not Kind.NUMBER:
        for mark in marks:
            for tick in (-TICKS[kind], TICKS[kind]):
                with suppress(OverflowError):
                    yield mark + tick
        return
    for low, high in pairwise([-inf, *marks, inf]) if marks else [(-1.0, 2.0)]:
        near = [each for each in (low + 1, high - 1) if low < each < high]
        middle = low / 2 + high / 2
        yield from near or [middle if low < middle < high else nextafter(low, high)]
