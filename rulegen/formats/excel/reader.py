"""A rule base from a workbook: each cell becomes a line of the rule language, which is parsed."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from rulegen.errors import RuleError, suggestion
from rulegen.formats.comments import comment_text
from rulegen.formats.dsl.printer import name_text, quoted
from rulegen.formats.dsl.reader import parse_dsl
from rulegen.formats.excel import layout
from rulegen.formats.excel.cells import Column, fragment, is_ticked, items, prose, shown
from rulegen.formats.excel.layout import ABOUT, EXPECT, INPUTS, NAMED_VALUES, RULES, TESTS
from rulegen.formats.excel.sheets import Book, Cell, Row
from rulegen.formats.parsing import ParseError
from rulegen.model import ELSE, Kind, Let, RuleBase, Task

type Piece = tuple[str | None, Cell, str]
"""A name in the row's Order, a cell, and its text in the rule language."""

_SETTINGS = (
    *("Help", "Predict", "Task", "Classes", "Positive", *layout.COMMENTS, "Closing comment"),
    *("Format", "Origin"),
)


def parse_excel(content: bytes | str, source: str | None = None) -> RuleBase:
    """A fault raises a RuleError that names the sheet and the cell."""
    if isinstance(content, str):
        raise RuleError("a workbook is not text; load it from its file")
    return _Reader(Book(content, source or "the workbook")).read(source)


class _Reader:
    def __init__(self, book: Book) -> None:
        self._book = book
        self._lines: list[str] = []
        self._cells: list[Cell] = []
        self._columns: dict[str, Column] = {}

    def read(self, source: str | None) -> RuleBase:
        rules, about = list(self._book.rows(RULES)), self._settings()
        target = self._target(about)
        self._inputs()
        self._lets()
        for row in rules:
            self._rule(row, target)
        if not any(map(_is_else, rules)):
            last = rules[-1].whole if rules else replace(about.whole, sheet=RULES)
            raise last.error("the last rule must be named ELSE, and have no tests")
        for row in self._book.rows(TESTS, is_needed=False):
            self._test(row, target)
        self._comment(about["Closing comment"])
        self._optional(about["Format"], "FORMAT {}", fragment)
        self._optional(about["Origin"], "ORIGIN {}", _one_line)
        try:
            return self._with_rows(parse_dsl("\n".join(self._lines), source))
        except ParseError as error:
            problem = re.sub(r"add a line such as INPUT.*", "add it to Inputs", error.problem)
            cell = self._cells[min(error.line, len(self._cells)) - 1]
            if error.line > 1 and problem.startswith("unexpected") and error.column == 1:
                cell, problem = self._cells[error.line - 2], "this is incomplete"
            raise cell.error(problem) from None

    def _add(self, cell: Cell, line: str) -> None:
        self._lines.append(line)
        self._cells.append(cell)

    def _optional(self, cell: Cell, form: str, meaning: Callable[[Any], Any]) -> None:
        if cell.value is not None and (text := cell.read(meaning)):
            self._add(cell, form.format(text))

    def _comment(self, cell: Cell) -> None:
        for line in cell.read(_comment_lines):
            self._add(cell, comment_text(line))

    def _note(self, row: Row) -> None:
        if lines := row["Note"].read(_comment_lines):
            self._lines[-1] += "  " + comment_text(" ".join(lines))

    def _settings(self) -> Row:
        rows = list(self._book.rows(ABOUT))
        about = Row(Cell(self._book.source, ABOUT, 1), {})
        for row in rows:
            key = shown(row["Setting"].value).capitalize()
            if key not in _SETTINGS or key in about.own:
                raise row["Setting"].error(f"expected one each of {', '.join(_SETTINGS)}")
            about.own[key], about.whole = row["Value"], row.whole
        if about["Predict"].value is None:
            raise about.whole.error("this sheet needs a row Predict, with the target's name")
        return about

    def _target(self, about: Row) -> Column:
        name = about["Predict"].read(prose)
        is_regression = about["Task"].read(partial(_one_of, Task)) is Task.REGRESSION
        classes = about["Classes"].read(Column().values)
        labels = about["Classes"].read(lambda _: _texts(classes))
        target = layout.target_column(name, is_regression, labels)
        self._comment(about["Comment"])
        self._add(about["Predict"], f"PREDICT {name_text(name)}")
        self._add(
            about["Classes"], "NUMBER" if is_regression else f"CLASSES ({', '.join(classes)})"
        )
        self._optional(about["Positive"], "POSITIVE {}", target.value)
        self._note(about)
        return target

    def _inputs(self) -> None:
        groups: list[list[Row]] = []
        for row in self._book.rows(INPUTS):
            for title, _ in row.named:
                raise title.error(f"the headings are {', '.join(layout.HEADINGS[INPUTS])}")
            if "Input" in row.own:
                groups.append([row])
            elif groups and set(row.own) == {"Values"}:
                groups[-1].append(row)
            else:
                raise row["Input"].error("this input needs a name")
        for rows in groups:
            self._input(rows[0], [row["Values"] for row in rows if "Values" in row.own])

    def _input(self, row: Row, listed: list[Cell]) -> None:
        name, kind = row["Input"].read(prose), row["Kind"].read(partial(_one_of, Kind))
        self._comment(row["Comment"])
        self._add(row["Input"], f"INPUT {name_text(name)} {kind.name}")
        known: list[str] = []
        for cell in listed:
            values = cell.read(_known_values)
            known += [
                text for text in cell.read(lambda v: _texts(_known_values(v))) if text is not None
            ]
            opening, closing = "(" * (cell is listed[0]), ")" if cell is listed[-1] else ","
            self._add(cell, opening + ", ".join(values) + closing)
        markers = layout.marker_column(kind)
        self._optional(row["Unit"], "UNIT {}", _quoted)
        self._optional(row["Missing"], "MISSING ({})", lambda v: ", ".join(markers.values(v)))
        self._optional(row["Keep blank"], "KEEP BLANK", is_ticked)
        self._optional(row["Cost"], "COST {}", Column(kind=Kind.NUMBER).value)
        self._optional(row["Monotone"], "MONOTONE {}", fragment)
        self._optional(row["Fixed"], "FIXED", is_ticked)
        self._optional(row["Reason"], "BECAUSE {}", _quoted)
        self._note(row)
        self._columns[name] = Column(name, kind, tuple(known), row["Unit"].read(prose))

    def _lets(self) -> None:
        groups: list[list[Row]] = []
        for row in self._book.rows(NAMED_VALUES, is_needed=False):
            name = row["Name"].read(prose)
            is_repeated = groups and name == groups[-1][0]["Name"].read(prose) and "Then" in row.own
            if "Name" in row.own and not is_repeated:
                kind = Kind.NUMBER
                if "Kind" in row.own:
                    kind = row["Kind"].read(partial(_one_of, Kind))
                self._columns.setdefault(name, Column(name, kind))
                groups.append([row])
            elif groups and (is_repeated or "Definition" not in row.own):
                groups[-1].append(row)
            else:
                raise row["Name"].error("this value needs a name")
        for first, *rules in groups:
            self._let(first, rules)

    def _let(self, row: Row, rules: list[Row]) -> None:
        if row.named or not row.own.keys().isdisjoint(("Rule", "Also", "Then", "Reason")):
            raise row.whole.error("a named value's rules go in the rows below its name")
        name, definition = row["Name"].read(prose), row["Definition"].read(fragment)
        is_list = definition.lower() in ("", layout.FIRST_MATCH)
        is_points = re.match(r"(?i)points\s+[-+]?\d+(\s+odds\b|$)", definition)
        if rules and not (is_list or is_points):
            raise row["Definition"].error(
                "above rules, expected first match, or POINTS and a number"
            )
        if is_list and not (rules and _is_else(rules[-1])):
            raise (rules or [row])[-1].whole.error(f"the rules of {name} must end with ELSE")
        self._comment(row["Comment"])
        self._add(row["Name"], f"LET {name_text(name)}")
        self._add(row["Definition"], "=" if is_list else f"= {definition}")
        self._note(row)
        has_end = is_points and rules and shown(rules[-1]["Rule"].value).upper() == "END"
        end = rules.pop() if has_end and "Then" not in rules[-1].own else Row(row.whole, {})
        for rule in rules:
            self._rule(rule, self._columns[name])
        if is_points:
            self._comment(end["Comment"])
            self._add(end.whole, "END")
            self._note(end)

    def _rule(self, row: Row, outcomes: Column) -> None:
        self._comment(row["Comment"])
        if not row.named and row.own.keys() <= {"Comment", *layout.HIDDEN}:
            return
        tests: list[Piece] = []
        for title, cell in row.named:
            column = _column(title, title.read(prose), self._columns)
            if test := cell.read(column.test):
                tests.append((column.name, cell, test))
        tests += [(None, row["Also"], test) for test in row["Also"].read(_other_tests)]
        pinned = "PINNED " * row["Pinned"].read(is_ticked)
        if _is_else(row):
            for _, cell, _ in tests:
                raise cell.error("ELSE takes every row that is left, so it has no tests")
            self._add(row["Rule"], f"{pinned}ELSE")
        else:
            name = f"{quoted(row['Rule'].read(prose), '`')}: " if "Rule" in row.own else ""
            self._add(row["Rule"], f"{pinned}{name}IF{'' if tests else ' TRUE'}")
            for index, (_, cell, test) in enumerate(_in_order(tests, row), 1):
                self._add(cell, f" ({test}){' AND' * (index < len(tests))}")
            self._add(row["Then"], "THEN")
        self._add(row["Then"], " " + row["Then"].read(outcomes.outcome))
        self._optional(row["Reason"], "BECAUSE {}", _quoted)
        self._optional(row["Counts"], "{}", _counts)
        self._note(row)

    def _test(self, row: Row, target: Column) -> None:
        self._comment(row["Comment"])
        if not row.named and "Test" not in row.own:
            return
        given: list[Piece] = []
        expected: list[Piece] = []
        for title, cell in row.named:
            is_result = shown(title.value).capitalize().startswith(EXPECT)
            name = title.read(_expected_name if is_result else prose)
            is_target = is_result and name == target.name
            column = target if is_target else _column(title, name, self._columns)
            text = f" {name_text(column.name)} = {cell.read(column.outcome)}"
            (expected if is_result else given).append((EXPECT * is_result + name, cell, text))
        if not expected:
            raise row.whole.error(f"this test needs a value under {EXPECT}{target.name}")
        name = row["Test"].read(prose) if "Test" in row.own else f"row {row.whole.row}"
        for opening, pieces in ((f"TEST {quoted(name)}:", given), ("EXPECT", expected)):
            self._add(row["Test"], opening)
            for index, (_, cell, text) in enumerate(_in_order(pieces, row), 1):
                self._add(cell, text + "," * (index < len(pieces)))
        self._note(row)

    def _with_rows(self, base: RuleBase) -> RuleBase:
        """Where a text file has line numbers, a workbook has those of its rows."""

        def placed(statement: Any) -> Any:
            if isinstance(statement, Let):
                statement = statement.with_rules(map(placed, statement.rules))
            return replace(statement, line=statement.line and self._cells[statement.line - 1].row)

        parts: dict[str, Any] = {
            key: tuple(map(placed, getattr(base, key)))
            for key in ("inputs", "lets", "rules", "tests")
        }
        return replace(base, default=placed(base.default), **parts)


def _expected_name(heading: Any) -> str:
    return prose(shown(heading)[len(EXPECT) :])


def _is_else(row: Row) -> bool:
    return shown(row["Rule"].value).upper() == ELSE


def _column(title: Cell, name: str, columns: Mapping[str, Column]) -> Column:
    if name in columns:
        return columns[name]
    hint = suggestion(name, columns) or "; add it to Inputs, or put remarks under Comment"
    raise title.error(f"{name!r} is no input or named value{hint}")


def _in_order(pieces: list[Piece], row: Row) -> list[Piece]:
    """As they were written, and then the new ones. The order changes no answer."""
    waiting: dict[str | None, list[Piece]] = {}
    for piece in pieces:
        waiting.setdefault(piece[0], []).append(piece)
    found: list[Piece] = []
    with suppress(ValueError, TypeError, RecursionError):
        for name in json.loads(row["Order"].value or "[]"):
            if waiting.get(name):
                found.append(waiting[name].pop(0))
    return found + [piece for rest in waiting.values() for piece in rest]


def _one_of[E: (Kind, Task)](choices: type[E], cell: Any) -> E:
    try:
        return choices(shown(cell).lower())
    except ValueError:
        raise RuleError(f"expected one of {', '.join(choices)}") from None


def _other_tests(cell: Any) -> list[str]:
    lines = (re.sub(r"(?i)^\s*AND\s|\sAND\s*$", "", line) for line in shown(cell).splitlines())
    return list(filter(None, map(fragment, lines)))


def _known_values(cell: Any) -> list[str]:
    text = Column(kind=Kind.CATEGORY)
    return [each if each in ("...", "\u2026") else text.value(each) for each in items(cell)]


def _texts(values: list[str]) -> list[str | None]:
    """None for each that is not text."""
    return [prose(each) if each[0] == '"' else None for each in values]


def _comment_lines(cell: Any) -> list[str]:
    lines = map(prose, shown(cell).splitlines())
    return [part for line in lines for part in re.split(r"\r\n?|\n", line)]


def _counts(cell: Any) -> str:
    if not re.fullmatch(r"\[\d.*\]", text := _one_line(cell)):
        raise RuleError("rulegen writes the counts; empty this cell")
    return text


def _one_line(cell: Any) -> str:
    return " ".join(shown(cell).splitlines())


def _quoted(cell: Any) -> str:
    return quoted(prose(cell))
