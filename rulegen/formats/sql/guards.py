"""Reading one input from its column, with the fewest guards that are exact for the engine."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from rulegen.formats.printer import SOFT_SPACE, unwrapped
from rulegen.formats.sql.dialect import Dialect, Shortcut, spell
from rulegen.formats.sql.literals import may_be_misread, number_sql, quote_name, value_sql
from rulegen.model import Input, Interval, Kind, Member, Range, Value

_COMMA, AND, OR = f",{SOFT_SPACE}", f"{SOFT_SPACE}AND ", f"{SOFT_SPACE}OR "
_BREAK = re.compile(r"(?<!CASE) (?=WHEN|THEN|ELSE|\|\|)")
_LIKE_A_NUMBER = re.compile(r"\s*[-+]?(\.?\d|inf)", re.IGNORECASE)


def exact_read(declared: Input, dialect: Dialect, column: str | None = None) -> str:
    """An expression for an input as the rules see it: NULL wherever it is missing.

    Numbers are doubles. SQLite gives booleans as 0 and 1, and dates and timestamps as ISO text.

    >>> from rulegen.formats.sql.dialects import DIALECTS
    >>> print(exact_read(Input("age", Kind.NUMBER, missing=(-1.0,)), DIALECTS["duckdb"]))
    NULLIF(NULLIF("age"::DOUBLE, 'NaN'), -1)
    """
    name = quote_name(declared.name if column is None else column, dialect)
    reader = Column(declared, dialect, name)
    return unwrapped(reader.without_markers(reader.read))


def for_stored(dialect: Dialect, kind: Kind, stored: str | None, needs_double: bool) -> Dialect:
    """The dialect less the guards that a column of this type makes needless.

    Whole numbers compare exactly as they are, so they are cast only if a double is needed.
    """
    bare = replace(dialect, reads={kind: "{}"}, shortcuts=(), lax_kinds=frozenset())
    match kind, stored:
        case Kind.NUMBER, "integer" | "decimal":
            if stored == "decimal" and dialect.nan_in_decimals:
                return dialect
            is_cast = needs_double or stored == "decimal"
            return replace(bare, reads={kind: dialect.double}) if is_cast else bare
        case Kind.NUMBER, "double" if dialect.nan_guard == "{}":
            return replace(bare, double="{}")
        case Kind.NUMBER, "double":
            shortcuts = tuple(replace(way, column="{}") for way in dialect.shortcuts)
            return replace(
                dialect, reads={kind: dialect.nan_guard}, double="{}", shortcuts=shortcuts
            )
        case Kind.CATEGORY, "text" if not dialect.text_suffix:
            return replace(bare, word_read=None, lent_read=None)
        case (Kind.DATE, "date") | (Kind.TIMESTAMP, "timestamp") if not dialect.mixes_types:
            return replace(bare, instant=None)
    return dialect


def exact_text(sql: str, dialect: Dialect) -> str:
    """Text in a collation that compares exactly, less the suffix that comparing adds."""
    return spell(dialect.reads[Kind.CATEGORY].removesuffix(text_suffix(dialect)), sql)


def text_suffix(dialect: Dialect) -> str:
    return f" {dialect.concatenation} {value_sql('', dialect)}" if dialect.text_suffix else ""


class Column:
    """The value of one input, and the tests on it. `name` is its column in SQL."""

    def __init__(self, declared: Input, dialect: Dialect, name: str) -> None:
        self.declared, self.dialect, self.name = declared, dialect, name
        self.markers = declared.markers
        self.read = spell(dialect.reads[declared.kind], self.name)
        self.is_lax = declared.kind in dialect.lax_kinds
        # SQLite casts a marker such as "99+" to the number that it starts with.
        self.casts_safely = not dialect.mixes_types or not any(
            isinstance(marker, str) and _LIKE_A_NUMBER.match(marker) for marker in declared.missing
        )

    def value(self, is_computed_with: bool, compared_with: Sequence[Any] = ()) -> str:
        """The input as the rules see it, to use in an expression or compare with constants."""
        kind, dialect = self.declared.kind, self.dialect
        read = dialect.reads[kind]
        if kind is Kind.CATEGORY and dialect.text_suffix:
            text = exact_text(self.name, dialect)
            return f"CASE WHEN {self.is_present()} THEN {text} END" if self.markers else text
        if kind is Kind.TIMESTAMP and is_computed_with and dialect.instant:
            read = dialect.instant
        elif kind is Kind.NUMBER and (misread := self._misread([*compared_with, *self.markers])):
            read = self._correcting(misread)
        return self.without_markers(spell(_BREAK.sub(SOFT_SPACE, read), self.name))

    def _misread(self, numbers: Sequence[Any]) -> list[float]:
        found = (each for each in numbers if self.is_lax and may_be_misread(each, self.dialect))
        return [*dict.fromkeys(found)]

    def without_markers(self, read: str) -> str:
        if len(self.markers) > 1:
            return f"CASE WHEN {self._among(read, self.markers, True)} THEN {read} END"
        if self.markers:
            return f"NULLIF({read}, {value_sql(self.markers[0], self.dialect)})"
        return read

    def is_present(self) -> str:
        if self.markers:
            return self._listed(self.markers, True)
        return f"{self.read if self.is_lax else self.name} IS NOT NULL"

    def is_missing(self) -> list[str]:
        """Tests of which one holds just where the input is missing."""
        tests = [f"{self.read if self.is_lax else self.name} IS NULL"]
        if self.markers:
            tests.append(self._listed(self.markers, False))
        return tests

    def passes(self, test: Range | Member) -> str:
        way, strays_agree = self._way_to_compare(test)
        read = spell(way.column, self.name)
        wrong = [marker for marker in self.markers if test.accepts(marker) != test.or_missing]
        if isinstance(test, Member):
            tests = [self._member(test, way, wrong)]
        else:
            tests = [within(read, test.interval, self.dialect, way.literal)]
            if wrong and test.or_missing:
                tests.append(self._among(read, wrong, False, way.literal))
            elif wrong:
                tests[0] += AND + self._among(read, wrong, True, way.literal)
        if way in self.dialect.shortcuts:
            if self.dialect.number_test and not (strays_agree or test.or_missing):
                tests[0] += AND + spell(self.dialect.number_test, self.name)
            strays_pass = strays_agree and test.or_missing
            for infinity, spelling in self.dialect.infinity_tests.items():
                if strays_pass and not test.accepts(infinity):
                    tests = [f"{either(tests)}{AND}NOT ({spell(spelling, self.name)})"]
                elif test.accepts(infinity) and not strays_pass:
                    tests.append(spell(spelling, self.name))
        if test.or_missing:
            tests.append(f"{self.name if strays_agree else self.read} IS NULL")
        return either(tests)

    def _member(self, test: Member, way: Shortcut, wrong: list[Value]) -> str:
        values = [*test.values, *wrong]
        if self.declared.kind is Kind.BOOLEAN and self.dialect.truth_tests:
            return " OR ".join(spell(self.dialect.truth_tests[bool(v)], self.name) for v in values)
        if self.declared.kind is Kind.CATEGORY:
            return self._listed(values, test.negated)
        return self._among(spell(way.column, self.name), values, test.negated, way.literal)

    def _way_to_compare(self, test: Range | Member) -> tuple[Shortcut, bool]:
        """How to spell the comparison, and whether it gives NaN or stray text the right answer."""
        exact = Shortcut(self.dialect.reads[self.declared.kind], 0.0)
        if self.declared.kind is not Kind.NUMBER or not self.casts_safely:
            return exact, not self.is_lax
        values: list[Any] = [*test.constants, *self.markers]
        if misread := self._misread(values):
            return replace(exact, column=self._correcting(misread)), False
        # A cast on the literal's side does not reach into a list, nor round a huge integer.
        longest_list = len(self.markers if isinstance(test, Range) else values)
        fits_literal = longest_list <= 1 and max(map(abs, values)) < 2**53
        usable = [way for way in self.dialect.shortcuts if way.literal == "{}" or fits_literal]
        for way in usable:
            if way.acts_as in self.markers or test.accepts(way.acts_as) == test.or_missing:
                return way, True
        can_be_mended = test.or_missing or self.dialect.number_test
        return usable[0] if usable and can_be_mended else exact, not self.is_lax

    def _correcting(self, numbers: Sequence[float]) -> str:
        """A read that gives these numbers exactly, even from text that SQLite would misread."""
        whens = [f"WHEN '''{each!r}''' THEN {number_sql(each, self.dialect)}" for each in numbers]
        return f"CASE quote({{}}) {' '.join(whens)} ELSE {self.dialect.reads[Kind.NUMBER]} END"

    def _listed(self, values: Sequence[Value], negated: bool) -> str:
        """A test against a list, with the cheapest read that is exact for these values."""
        dialect, is_text = self.dialect, self.declared.kind is Kind.CATEGORY
        if is_text and dialect.lent_read:
            exact = dialect.reads[Kind.CATEGORY]
            return self._among(spell(dialect.lent_read, self.name), values, negated, exact)
        if is_text and dialect.word_read and not any(_LIKE_A_NUMBER.match(str(v)) for v in values):
            return self._among(spell(dialect.word_read, self.name), values, negated)
        return self._among(self.read, values, negated)

    def _among(self, read: str, values: Sequence[Value], negated: bool, first: str = "{}") -> str:
        return among(read, values, negated, self.dialect, first)


def among(
    read: str, values: Sequence[Value], negated: bool, dialect: Dialect, first: str = "{}"
) -> str:
    """A test against a list. `first` spells the first constant."""
    listed = [value_sql(value, dialect) for value in values]
    listed[0] = spell(first, listed[0])
    if len(listed) == 1:
        return f"{read} {'<>' if negated else '='} {listed[0]}"
    if isinstance(values[0], datetime) and not dialect.lists_timestamps:
        tests = [among(read, [value], negated, dialect) for value in values]
        return " AND ".join(tests) if negated else either(tests)
    return f"{read} {'NOT IN' if negated else 'IN'} ({_COMMA.join(listed)})"


def either(tests: Sequence[str]) -> str:
    return tests[0] if len(tests) == 1 else f"({OR.join(tests)})"


def within(read: str, span: Interval, dialect: Dialect, literal: str = "{}") -> str:
    """A test that `read` lies in an interval."""
    bounds = [spell(literal, value_sql(bound, dialect)) for bound in span.bounds]
    if len(bounds) == 2 and span.low_closed and span.high_closed:
        return f"{read} BETWEEN {bounds[0]} AND {bounds[1]}"
    tests = []
    if span.low is not None:
        tests.append(f"{read} {'>=' if span.low_closed else '>'} {bounds[0]}")
    if span.high is not None:
        tests.append(f"{read} {'<=' if span.high_closed else '<'} {bounds[-1]}")
    return AND.join(tests)
