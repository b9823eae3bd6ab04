"""A CASE as ordered rules that give its answer on every row, and what it reads as named values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import reduce
from typing import Any

from rulegen.formats.sql.arithmetic import Number, common_type
from rulegen.formats.sql.collations import Collations
from rulegen.formats.sql.conjunctions import Conjunctions
from rulegen.formats.sql.definitions import bare_text
from rulegen.formats.sql.inference import MOMENTS, TESTS, Kinds
from rulegen.formats.sql.inputs import Names
from rulegen.formats.sql.literals import mixed_results
from rulegen.formats.sql.nodes import Literal, Node
from rulegen.formats.sql.normal_form import (
    NEVER,
    Conjunction,
    Logic,
    all_of,
    negation,
    normal_operand,
    normal_outcome,
)
from rulegen.formats.sql.operands import Operands, Term
from rulegen.formats.sql.predicates import Predicates
from rulegen.formats.sql.rewrites import Definition, with_else
from rulegen.formats.sql.syntax import MOST_BANDS
from rulegen.formats.sql.tokens import Refusal
from rulegen.limits import MAX_POINTS
from rulegen.model import (
    ELSE,
    Comments,
    Constant,
    Formula,
    Kind,
    Let,
    Outcome,
    Points,
    Rule,
    RuleList,
    tests_in,
)
from rulegen.model.conditions import present_operands
from rulegen.model.rules import NO_COMMENTS

MAX_REPEATED_CONDITIONS = 200_000


class Conversion:
    """`comments` are those on each WHEN and ELSE by its place, and on each named expression."""

    def __init__(
        self,
        kinds: Kinds,
        names: Names,
        collations: Collations,
        stated: Mapping[str, str],
        comments: Mapping[int | Node, Comments],
    ) -> None:
        self._kinds, self._names, self._comments = kinds, names, dict(comments)
        self._dialect = dialect = collations.dialect
        self._operands = Operands(collations, kinds, names, stated, self._defined)
        self._tests = Conjunctions(Predicates(dialect, self._operands, names, collations), names)
        self._terms: dict[Node | Definition, Term] = {}
        self._repeated = 0

    def main_list(self, node: Node, kind: Kind | None, name: str) -> list[Rule]:
        """The rules, the ELSE last. One that never holds has the conditions NEVER."""
        if (points := self._points(node)) is not None:
            return [Rule(ELSE, (), Formula(self._named(name, points, Kind.NUMBER, node)))]
        results = [*_results(node)]
        if kind is None and any(each.kind != "constant" for each in results):
            kind = self._kinds.of(node)
        values = [each.detail.value for each in results if each.kind == "constant"]
        if kind is None and (mixed := mixed_results(values, self._dialect)):
            odd = next(each for each in results if each.detail.value is mixed[1])
            raise odd.refusal(
                f"the results {mixed[0]!r} and {mixed[1]!r} differ in type, and"
                f" {self._dialect.title} would convert one; write them alike"
            )
        return self._list(node, kind, [])

    def _list(self, node: Node, kind: Kind | None, numbers: list[Number]) -> list[Rule]:
        present, self._operands.present = self._operands.present, ()
        try:
            *rules, default = self._rules(node, (), kind, numbers)
        finally:
            self._operands.present = present
        return [*rules, replace(default, name=ELSE)]

    def _rules(
        self, node: Node, around: Conjunction, kind: Kind | None, numbers: list[Number]
    ) -> Iterator[Rule]:
        node = _as_case(node)
        if node.kind != "case":
            yield Rule("", around, self._outcome(node, around, kind, numbers), line=node.token.line)
            return
        width = _width(around)
        for when in with_else(node):
            test, result = when.parts
            self._repeated += width
            if self._repeated > MAX_REPEATED_CONDITIONS:
                limit = f"the limit of {MAX_REPEATED_CONDITIONS:,}"
                raise when.refusal(f"nested CASEs would repeat more conditions than {limit}")
            conditions = self._tests.conditions(test, around)
            first, *others = self._rules(result, conditions, kind, numbers)
            name = when.detail.value if isinstance(when.detail, Literal) else ""
            name = name if isinstance(name, str) and name != ELSE else ""
            comments = _joined(self._comments_on(when), first.comments)
            line = when.token.line
            yield Rule(name, first.conditions, first.outcome, comments=comments, line=line)
            yield from others if conditions != NEVER else ()

    def _comments_on(self, when: Node) -> Comments:
        return self._comments.pop(when.token.start_pos, NO_COMMENTS)

    def _outcome(
        self, node: Node, conditions: Conjunction, kind: Kind | None, numbers: list[Number]
    ) -> Outcome:
        operands = self._operands
        if node.kind == "constant":
            literal, term = node.detail, operands.term(node)
            if literal.value is None:
                return None
            numbers.append(term.number)
            if kind is None and literal.type not in MOMENTS:
                return literal.value
            like = replace(term, kind=kind or term.kind, number=Number.DOUBLE)
            value = operands.value(term, like)
            return Formula(Constant(value)) if isinstance(value, date) else value
        is_never = conditions == NEVER
        operands.present = self._names.declared if is_never else present_operands(conditions)
        try:
            term = operands.term(node)
            like = replace(term, kind=kind or term.kind, suffix="")
            try:
                operand = operands.operand(term, like)
            except Refusal as why:
                operand = operands.operand(term := operands.supplied(node, why), like)
        finally:
            operands.present = ()
        numbers.append(term.number)
        return normal_outcome(Formula(operand), conditions)

    def _defined(self, node: Node) -> Term | None:
        """The named value that a node needs, if it needs one."""
        if node.kind == "named":
            return replace(self.define(node.detail), node=node)
        if node not in self._terms:
            if _as_case(node).kind != "case" and not _summands(node):
                return None
            self._terms[node] = self._let(node, None, self._kinds.of(node))
        return self._terms[node]

    def define(self, definition: Definition) -> Term:
        if definition not in self._terms:
            node, kind = definition.node, definition.kind
            try:
                if kind is None:
                    found = self._let(node, definition.name, self._kinds.of(node))
                else:
                    found = self._declared(bare_text(node), definition.name, kind)
            except Refusal as why:
                if kind:
                    raise
                found = self._operands.supplied(node, why, definition.name)
            self._terms[definition] = found
        return self._terms[definition]

    def _declared(self, node: Node, name: str, kind: Kind) -> Term:
        """A named value of rulegen's comment, which says whether it was a list."""
        definition, number = self._definition(node, kind)
        let = Let(name, definition, line=node.token.line)
        if let.formula and name in self._names.lists:
            default = Rule(ELSE, (), normal_outcome(let.formula, ()), line=let.line)
            let = replace(let, definition=RuleList((default,)))
        self._names.define(let, kind)
        return Term(node, name, kind, number, collation="binary" if kind is Kind.CATEGORY else None)

    def _let(self, node: Node, name: str | None, kind: Kind) -> Term:
        definition, number = self._definition(node, kind)
        let = Let("", definition)
        if let.formula:
            # The caller is likelier to have such a column than one of its parts.
            for why in filter(None, map(self._names.supplied.get, let.inputs)):
                raise why
        elif not let.points:
            outcomes = {rule.outcome for rule in let.rules if rule.conditions != NEVER}
            if "" in outcomes or outcomes == {None}:
                raise node.refusal("a named value cannot be the empty string, or only NULL")
        noun = "points" if kind is Kind.NUMBER else "case"
        wanted = "score" if let.points else "_".join([*let.inputs[:1], noun])
        return Term(node, self._named(name or wanted, definition, kind, node), kind, number)

    def _named(self, wanted: str, definition: Any, kind: Kind, node: Node) -> str:
        name, comments = self._names.new(wanted), self._comments.pop(node, Comments())
        self._names.define(Let(name, definition, comments, line=node.token.line), kind)
        return name

    def _definition(self, node: Node, kind: Kind) -> tuple[Formula | RuleList | Points, Number]:
        if (points := self._points(node)) is not None:
            types = (each.detail.type for _, x in _summands(node) for each in _results(x))
            return points, Number.DOUBLE if "double" in types else Number.INTEGER
        if _as_case(node).kind == "case":
            numbers: list[Number] = []
            rules = tuple(self._list(node, kind, numbers))
            return RuleList(rules), common_type(numbers, self._dialect)
        term = self._operands.computed_term(node)
        operand = self._operands.operand(term, replace(term, kind=kind, suffix=""))
        return Formula(normal_operand(operand)), term.number

    def _points(self, node: Node) -> Points | None:
        """CASEs that are added up, unless their WHENs would need more conditions as points."""
        start, found = 0, list[tuple[list[Node], Conjunction, int]]()
        for sign, part in _summands(node):
            case = part if part.kind == "case" else part.as_case((None, part))
            *whens, default = case.parts
            base = int(default.parts[1].detail.value)
            start += sign * base
            earlier: list[Logic] = []
            clauses: list[Node] = []  # Those that add nothing hand their comments on.
            for when in whens:
                logic = self._tests.logic(when.parts[0])
                points = int(when.parts[1].detail.value) - base
                clauses.append(when)
                if points or len(whens) == 1:
                    conditions = self._tests.normal(all_of(logic, *map(negation, earlier)))
                    if earlier and _width(conditions) > _width(self._tests.normal(logic)):
                        return None
                    found.append((clauses, conditions, sign * points))
                    clauses = []
                earlier.append(logic)
            if found:
                found[-1][0].extend([*clauses, default])
        if not found or max(abs(start), *(abs(points) for *_, points in found)) > MAX_POINTS:
            return None
        rules = []
        for clauses, conditions, points in found:
            comments = reduce(_joined, map(self._comments_on, clauses))
            rules.append(
                Rule("", conditions, points, comments=comments, line=clauses[0].token.line)
            )
        return Points(start, tuple(rules))


def _width(conditions: Conjunction) -> int:
    return sum(1 for _ in tests_in(conditions))


def _joined(outer: Comments, inner: Comments) -> Comments:
    if inner == NO_COMMENTS:
        return outer
    return Comments((*outer.above, *filter(None, [outer.beside]), *inner.above), inner.beside)


def _as_case(node: Node) -> Node:
    """A test that is used as a value as a CASE, and any other node as it is."""
    if node.kind not in TESTS:
        return node
    true, false = (node.constant(truth, "boolean") for truth in (True, False))
    return node.as_case((node, true), (node.becomes("negated", "NOT", node), false))


def _results(node: Node) -> Iterator[Node]:
    node = _as_case(node)
    if node.kind != "case":
        yield node
        return
    for when in node.parts:
        yield from _results(when.parts[1])


def _summands(node: Node) -> Sequence[tuple[int, Node]]:
    """The signs and parts of a sum of whole numbers, and of CASEs that give only those."""
    if node.kind != "sum":
        return []
    found = [*_signed(node, 1)]
    cases = [part for _, part in found if part.kind == "case"]
    numbers = [part for _, part in found if part.kind != "case"]
    numbers += [when.parts[1] for case in cases for when in with_else(case)]
    is_whole = all(
        each.kind == "constant" and each.detail.type in ("integer", "double") for each in numbers
    ) and not any(each.detail.value % 1 for each in numbers)
    is_short = all(len(case.parts) <= MOST_BANDS for case in cases)
    return found if cases and is_whole and is_short else []


def _signed(node: Node, sign: int) -> Iterable[tuple[int, Node]]:
    if node.kind != "sum" or not {*node.detail} <= {"+", "-"}:
        return [(sign, node)]
    pairs = zip(("+", *node.detail), node.parts, strict=True)
    return [x for joint, part in pairs for x in _signed(part, -sign if joint == "-" else sign)]
