"""A rule base as a DMN document, with a decision for each named value and one for the outcome."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import assert_never

from rulegen.formats.dmn.printer import FeelPrinter, literal, printable
from rulegen.formats.dsl import condition_text
from rulegen.formats.dsl.printer import operand_text
from rulegen.formats.printer import unwrapped
from rulegen.formats.templates import environment
from rulegen.limits import MAX_TABLE_COLUMNS
from rulegen.model import (
    ColumnCondition,
    Condition,
    Formula,
    Kind,
    Let,
    Points,
    Rule,
    RuleBase,
    RuleList,
)
from rulegen.model.evidence import first_stale, probability_table
from rulegen.model.program import MOST_DOUBLINGS, operand_kind

_TYPES = {
    Kind.NUMBER: "number",
    Kind.CATEGORY: "string",
    Kind.BOOLEAN: "boolean",
    Kind.DATE: "date",
    Kind.TIMESTAMP: "date and time",
    None: "Any",
}


@dataclass(frozen=True)
class _Column:
    label: str
    kind: Kind | None
    expression: str
    repeat: int = 0  # A rule that tests one operand twice needs a second column.


_ALSO = _Column("Also", Kind.BOOLEAN, "true")
_COMMON_COLUMNS = 20  # About as many as a screen shows.


@dataclass(frozen=True)
class _Row:
    tests: dict[_Column, str]
    results: list[str]
    note: str
    conditions: Sequence[Condition] = ()  # One for each of the tests, in their order.


@dataclass(frozen=True)
class _Table:
    rows: list[_Row]
    results: dict[str, Kind | None]
    adds_up: bool = False

    @property
    def columns(self) -> list[_Column]:
        return list(dict.fromkeys(column for row in self.rows for column in row.tests))


@dataclass
class _Node:
    """An input or, with its `logic`, a decision. It is drawn `level` rows above the inputs."""

    name: str
    label: str
    kind: Kind | None
    logic: _Table | str | None = None
    needs: list[_Node] = field(default_factory=list)
    level: int = 0
    place: int = 0

    @property
    def id(self) -> str:
        """Engines call a decision by this. XML allows fewer letters in it than FEEL in a name."""
        return self.name if self.name.isascii() else f"_{self.name.encode().hex()}"


def emit_dmn(rule_base: RuleBase) -> str:
    """The XML of a requirements graph whose decision named after the target gives the outcome."""
    printer, nodes = FeelPrinter(rule_base), dict[str, _Node]()
    wanted = rule_base.needed_for(rule_base.lets_by_name).union(
        each.name for each in rule_base.used_inputs
    )
    for name, declared in rule_base.declared.items():
        if name in wanted:
            nodes[name] = _Node(printer.variables[name], name, declared.kind)
            if let := rule_base.lets_by_name.get(name):
                nodes[name].logic = _named_value(let, printer)
                nodes[name].needs = [nodes[each] for each in let.inputs]
    graph = [*nodes.values(), *_results(rule_base, printer, nodes)]
    in_level = Counter[int]()
    for node in graph:
        node.level = max((each.level + 1 for each in node.needs), default=node.logic is not None)
        node.place = in_level[node.level]
        in_level[node.level] += 1
    template = _ENVIRONMENT.get_template("dmn.xml.j2")
    return template.render(target=rule_base.target, graph=graph, top=max(in_level), types=_TYPES)


def _named_value(let: Let, printer: FeelPrinter) -> _Table | str:
    result: dict[str, Kind | None] = {printer.variables[let.name]: printer.known[let.name].kind}
    match let.definition:
        case Formula(operand):
            return printer.operand(operand)
        case RuleList(rules):
            return _Table(_narrowed([_row(rule, printer) for rule in rules], printer), result)
        case Points(start, rules):
            rows = [_Row({}, [literal(start)], "To start with"), *(_row(r, printer) for r in rules)]
            return _Table(_narrowed(rows, printer), result, adds_up=True)
        case _:
            assert_never(let.definition)


def _results(rule_base: RuleBase, printer: FeelPrinter, nodes: dict[str, _Node]) -> list[_Node]:
    """The main list, with what else each rule gives; and the chance that a scorecard gives."""
    rules, positive = rule_base.all_rules, rule_base.positive
    name, chance = printer.further_names([rule_base.target, f"probability {positive}"])
    further: dict[str, Sequence[object]] = {"rule": [rule.name for rule in rules]}
    if any(rule.reason for rule in rules):
        further["reason"] = [rule.reason for rule in rules]
    if positive is not None and not rule_base.scorecard and first_stale(rule_base) is None:
        place = rule_base.classes.index(positive)
        further[chance] = [shares[place] for shares in probability_table(rule_base)]
    kinds = rule_base.outcome_kinds
    results = {"outcome": kinds[0] if len(kinds) == 1 else None}
    results |= {key: Kind.NUMBER if key == chance else Kind.CATEGORY for key in further}
    rows = [_row(rule, printer, more) for rule, *more in zip(rules, *further.values(), strict=True)]
    needs = [nodes[each] for each in dict.fromkeys(n for rule in rules for n in rule.inputs)]
    found = [_Node(name, rule_base.target, None, _Table(_narrowed(rows, printer), results), needs)]
    if rule_base.scorecard:
        points, scale = rule_base.scorecard
        odds, at, step, most = map(literal, (scale.odds, scale.at, scale.doubling, MOST_DOUBLINGS))
        halvings = f"max(-{most}, min(({at} - {nodes[points].name}) / {step}, {most}))"
        logic = f"{odds} / ({odds} + 2 ** {halvings})"
        found.append(
            _Node(chance, f"The chance of {positive}", Kind.NUMBER, logic, [nodes[points]])
        )
    return found


def _row(rule: Rule, printer: FeelPrinter, further: Iterable[object] = ()) -> _Row:
    tests: dict[_Column, str] = {}
    seen = Counter[str]()
    for test in rule.conditions:
        if isinstance(test, ColumnCondition):
            label, kind = operand_text(test.operand), operand_kind(test.operand, printer.known)
            expression, cell = printer.operand(test.operand), printer.cell(test)
        else:
            label, kind = condition_text(test), Kind.BOOLEAN
            expression, cell = printer.condition(test), "true"
        tests[_Column(label, kind, expression, seen[expression])] = cell
        seen[expression] += 1
    note = ": ".join(filter(None, (rule.name, rule.reason)))
    return _Row(
        tests, [printer.outcome(rule.outcome), *map(literal, further)], note, rule.conditions
    )


def _narrowed(rows: list[_Row], printer: FeelPrinter) -> list[_Row]:
    """Each row has an entry in each column, so in a very wide table the rarer tests share one."""
    uses = Counter(column for row in rows for column in row.tests)
    if len(uses) <= MAX_TABLE_COLUMNS:
        return rows
    common = {column for column, _ in uses.most_common(_COMMON_COLUMNS)}
    narrow = []
    for row in rows:
        tests = {column: cell for column, cell in row.tests.items() if column in common}
        pairs = zip(row.tests, row.conditions, strict=True)
        if others := [printer.condition(test) for column, test in pairs if column not in common]:
            tests[_ALSO] = unwrapped(f"({printer.joined('AND', others)})")
        narrow.append(replace(row, tests=tests))
    return narrow


_ENVIRONMENT = environment(printable=printable, unwrapped=unwrapped)
