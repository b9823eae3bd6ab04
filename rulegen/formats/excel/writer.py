"""A rule base as the sheets of a decision table."""

import json
from collections.abc import Iterable, Iterator
from itertools import batched

from rulegen.formats.dsl.printer import (
    condition_text,
    label_text,
    let_opening,
    name_text,
    number_text,
)
from rulegen.formats.dsl.writer import counts_text
from rulegen.formats.excel import layout
from rulegen.formats.excel.cells import Column, prose_cell
from rulegen.formats.excel.layout import ABOUT, EXPECT, INPUTS, NAMED_VALUES, RULES, TESTS, heading
from rulegen.formats.excel.workbook import Sheet, workbook_bytes
from rulegen.formats.metadata import origin_json
from rulegen.model import (
    ELSE,
    Comments,
    Input,
    Kind,
    Rule,
    RuleBase,
    Task,
)
from rulegen.model.evidence import first_stale

type Row = dict[str, str]

_FEW_INPUTS = 10  # So many fit across a page, and get a column even where nothing tests them.
_VALUES_IN_A_ROW = 50  # A longer list goes on below, since a cell holds only so much.
_HELP = (
    "Rules are tried from the top, and the first whose cells all hold decides. "
    "An empty cell holds for anything.\n"
    "Numbers:   > 2     >= 18 and < 65     1, 2, 3     < 600 or missing\n"
    "Categories:   own, rent     not own     starts with E1     missing     not missing\n"
    'Text with a comma goes in "quotes". Under Also, put one test on each line: debt > 2 * income\n'
    "Insert, move and delete rows freely, but keep ELSE last. To test another input, insert a "
    "column and head it with the input's name. The grey figures are from before your edits."
)


def emit_excel(rule_base: RuleBase) -> bytes:
    """A workbook that reads back to an equal rule base."""
    return workbook_bytes(_Writer(rule_base).sheets())


class _Writer:
    def __init__(self, rule_base: RuleBase) -> None:
        self._base = rule_base
        self._columns = {
            name: Column(name, each.kind, each.categories, each.unit)
            for name, each in rule_base.declared.items()
        }
        is_regression = rule_base.task is Task.REGRESSION
        self._target = layout.target_column(rule_base.target, is_regression, rule_base.classes)

    def sheets(self) -> list[Sheet]:
        kinds = {"Kind": [kind.value for kind in Kind]}
        rules = self._sheet(RULES, self._rules(), ["Rule"], ["Also", "Then", "Reason"])
        rules.choices["Then"] = [*map(self._target.value_cell, self._base.labels)]
        first = ["Name", "Kind", "Definition", "Rule"]
        lets = self._sheet(NAMED_VALUES, self._lets(), first, ["Also", "Then", "Reason"])
        lets.choices |= kinds
        names = [self._base.target, *(n for test in self._base.tests for n, _ in test.expected)]
        expected = [EXPECT + prose_cell(name) for name in dict.fromkeys(names)]
        tests = self._sheet(TESTS, self._tests(), ["Test"], expected)
        tests.choices[expected[0]] = rules.choices["Then"]
        inputs = [row for each in self._base.inputs for row in self._input(each)]
        return [
            rules,
            lets,
            tests,
            Sheet(
                INPUTS, list(layout.HEADINGS[INPUTS][:-1]) + _used(["Note"], inputs), inputs, kinds
            ),
            Sheet(ABOUT, list(layout.HEADINGS[ABOUT]), self._about(), {}),
        ]

    def _sheet(self, title: str, found: Iterable[Row], first: list[str], last: list[str]) -> Sheet:
        rows, inputs = list(found), self._base.inputs_by_name
        filled = {key for row in rows for key in row}
        offered = inputs if len(inputs) <= _FEW_INPUTS and not (rows and self._base.lets) else ()
        columns = {
            heading(name, title): column
            for name, column in self._columns.items()
            if name in offered or heading(name, title) in filled
        }
        optional = _used((h for h in layout.HEADINGS[title] if h not in first + last), rows)
        choices = {
            key: ["TRUE", "FALSE"]
            if each.kind is Kind.BOOLEAN
            else [*map(each.value_cell, each.known)]
            for key, each in columns.items()
        }
        return Sheet(title, [*first, *columns, *last, *optional], rows, choices)

    def _rules(self) -> Iterator[Row]:
        labels, stale = [*map(label_text, self._base.classes)], first_stale(self._base)
        for index, rule in enumerate(self._base.all_rules):
            row = self._rule(rule, self._target, RULES)
            if rule.evidence:
                row["Counts"] = " ".join(
                    map(str.strip, counts_text(rule.evidence, labels).split("\n"))
                )
            yield row | (self._figures(rule) if stale is None or index < stale else {})

    def _figures(self, rule: Rule) -> Row:
        found, base = rule.evidence, self._base
        assert found is not None
        row = {"Rows": f"{found.rows:,}"}
        key, label = ("Right", rule.outcome) if base.positive is None else ("Risk", base.positive)
        if found.rmse is not None:
            row["Error"] = number_text(found.rmse)
        elif found.rows and label in base.classes:
            row[key] = f"{found.counts[base.classes.index(label)] / found.rows:.1%}"
        return row

    def _rule(self, rule: Rule, outcomes: Column, sheet: str) -> Row:
        is_keyword = rule.name.upper() in (ELSE, "END") and rule.name != ELSE
        row = {"Rule": rule.name and prose_cell(rule.name, reserved=is_keyword)}
        order: list[str | None] = []
        others = []
        for test in rule.conditions:
            name = test.column
            if name is None or heading(name, sheet) in row:
                others.append(condition_text(test))
                order.append(None)
            else:
                row[heading(name, sheet)] = self._columns[name].test_cell(test)
                order.append(name)
        return row | {
            "Also": "\n".join(others),
            "Then": outcomes.outcome_cell(rule.outcome),
            "Reason": "" if rule.reason is None else prose_cell(rule.reason),
            "Pinned": "yes" * rule.pinned,
            "Order": json.dumps(order) if len(order) > 1 else "",
            **_comments(rule.comments),
        }

    def _lets(self) -> Iterator[Row]:
        for let in self._base.lets:
            column = self._columns[let.name]
            definition = let_opening(let).removeprefix(f"LET {name_text(let.name)} =").strip()
            yield {
                "Name": prose_cell(let.name),
                "Kind": str(column.kind),
                "Definition": definition or layout.FIRST_MATCH,
                **_comments(let.comments),
            }
            yield from (self._rule(rule, column, NAMED_VALUES) for rule in let.rules)
            if let.closing_comments != Comments():
                yield {"Rule": "END", **_comments(let.closing_comments)}

    def _tests(self) -> Iterator[Row]:
        results = self._columns | {self._base.target: self._target}
        for test in self._base.tests:
            row = {"Test": prose_cell(test.name), **_comments(test.comments)}
            for name, value in test.given:
                row[heading(name, TESTS)] = self._columns[name].outcome_cell(value)
            for name, value in test.expected:
                row[EXPECT + prose_cell(name)] = results[name].outcome_cell(value)
            order = [name for name, _ in test.given] + [EXPECT + name for name, _ in test.expected]
            yield row | {"Order": json.dumps(order)}

    def _input(self, declared: Input) -> Iterator[Row]:
        values = [*map(Column(kind=Kind.CATEGORY).value_cell, declared.categories)]
        values += ["..."] * declared.has_unlisted
        first, *others = [*map(", ".join, batched(values, _VALUES_IN_A_ROW, strict=False))] or [""]
        yield {
            "Input": prose_cell(declared.name),
            "Kind": declared.kind.value,
            "Values": first,
            "Unit": declared.unit and prose_cell(declared.unit),
            "Missing": layout.marker_column(declared.kind).values_cell(
                int(each) if isinstance(each, float) and each.is_integer() else each
                for each in declared.missing
            ),
            "Keep blank": "yes" * declared.keeps_blank,
            "Cost": "" if declared.cost is None else number_text(declared.cost),
            "Monotone": str(declared.monotone or "").removeprefix("MONOTONE ").lower(),
            "Fixed": "yes" * declared.is_fixed,
            "Reason": prose_cell(declared.reason) if declared.reason else "",
            **_comments(declared.comments),
        }
        yield from ({"Values": more} for more in others)

    def _about(self) -> list[Row]:
        base = self._base
        settings = {
            "Help": _HELP,
            "Predict": prose_cell(base.target),
            "Task": base.task.value,
            "Classes": Column().values_cell(base.classes),
            "Positive": "" if base.positive is None else self._target.value_cell(base.positive),
            **_comments(base.comments),
            "Closing comment": "\n".join(map(prose_cell, base.closing_comments)),
            "Format": str(base.format_version),
            "Origin": json.dumps(origin_json(base.origin)) if base.origin else "",
        }
        return [{"Setting": key, "Value": value} for key, value in settings.items() if value]


def _comments(comments: Comments) -> Row:
    beside = "" if comments.beside is None else prose_cell(comments.beside)
    return {"Comment": "\n".join(map(prose_cell, comments.above)), "Note": beside}


def _used(headings: Iterable[str], rows: list[Row]) -> list[str]:
    return [each for each in headings if any(row.get(each) for row in rows)]
