"""Conditions and formulas as SQL: the plainest spelling that is exact for the engine."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from rulegen.errors import OptionError, RuleError, suggestion
from rulegen.formats.printer import COMMON_SPELLINGS, SOFT_SPACE, Printer, unwrapped
from rulegen.formats.sql.dialects import Dialect, Shortcut, spell
from rulegen.formats.sql.literals import (
    may_be_misread,
    number_sql,
    quote_name,
    result_sql,
    value_sql,
)
from rulegen.formats.sql.normal_form import plain
from rulegen.model import (
    Condition,
    Formula,
    Input,
    Interval,
    Kind,
    Member,
    Missing,
    Outcome,
    Range,
    RuleBase,
    Sum,
    Term,
    Value,
)
from rulegen.model.operands import without_bounds
from rulegen.model.pending import require_plain_list

ALWAYS, NEVER = "1 = 1", "1 = 0"
_COMMA, _AND, _OR = f",{SOFT_SPACE}", f"{SOFT_SPACE}AND ", f"{SOFT_SPACE}OR "
_LIKE_A_NUMBER = re.compile(r"\s*[-+]?(\.?\d|inf)", re.IGNORECASE)


def exact_read(declared: Input, dialect: Dialect, column: str | None = None) -> str:
    """An expression for an input as the rules see it: NULL wherever it is missing.

    Numbers are doubles. SQLite gives booleans as 0 and 1, and dates and timestamps as ISO text.

    >>> from rulegen.formats.sql.dialects import DIALECTS
    >>> print(exact_read(Input("age", Kind.NUMBER, missing=(-1.0,)), DIALECTS["duckdb"]))
    NULLIF(NULLIF("age"::DOUBLE, 'NaN'), -1)
    """
    reader = _Column(declared, dialect, declared.name if column is None else column)
    return unwrapped(reader.without_markers(reader.read))


class _Column:
    """The tests on one input."""

    def __init__(self, declared: Input, dialect: Dialect, column: str) -> None:
        self.declared, self.dialect = declared, dialect
        self.name = quote_name(column, dialect)
        self.markers = declared.markers
        self.read = spell(dialect.reads[declared.kind], self.name)
        self.is_lax = declared.kind in dialect.lax_kinds
        # SQLite casts a marker such as "99+" to the number that it starts with.
        self.casts_safely = not dialect.mixes_types or not any(
            isinstance(marker, str) and _LIKE_A_NUMBER.match(marker) for marker in declared.missing
        )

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
                tests[0] += _AND + self._among(read, wrong, True, way.literal)
        if way in self.dialect.shortcuts:
            if self.dialect.number_test and not (strays_agree or test.or_missing):
                tests[0] += _AND + spell(self.dialect.number_test, self.name)
            strays_pass = strays_agree and test.or_missing
            for infinity, spelling in self.dialect.infinity_tests.items():
                if strays_pass and not test.accepts(infinity):
                    tests = [f"{either(tests)}{_AND}NOT ({spell(spelling, self.name)})"]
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
        values: list[Any] = [*(test.interval.bounds if isinstance(test, Range) else test.values)]
        values += self.markers
        if misread := [value for value in values if may_be_misread(value, self.dialect)]:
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
        listed = [value_sql(value, self.dialect) for value in values]
        listed[0] = spell(first, listed[0])
        if len(listed) == 1:
            return f"{read} {'<>' if negated else '='} {listed[0]}"
        if isinstance(values[0], datetime) and not self.dialect.lists_timestamps:
            tests = [self._among(read, [value], negated) for value in values]
            return " AND ".join(tests) if negated else either(tests)
        return f"{read} {'NOT IN' if negated else 'IN'} ({_COMMA.join(listed)})"


def either(tests: Sequence[str]) -> str:
    return tests[0] if len(tests) == 1 else f"({_OR.join(tests)})"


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
    return _AND.join(tests)


class SqlPrinter(Printer):
    """Spells a rule base's conditions and outcomes, with soft spaces where lines may break."""

    def __init__(self, rule_base: RuleBase, dialect: Dialect, columns: Mapping[str, str]) -> None:
        require_plain_list(rule_base, "SQL")
        super().__init__(COMMON_SPELLINGS, self._exact, partial(value_sql, dialect=dialect))
        self.dialect, self.inputs = dialect, rule_base.inputs_by_name
        for name in columns:
            if name not in self.inputs:
                raise OptionError(
                    f"the rules have no input {name!r}{suggestion(name, self.inputs)}"
                )
        self.names = {
            each.name: columns.get(each.name, each.name) for each in rule_base.used_inputs
        }
        refuse_same_names(self.names.values(), dialect, "map one with --columns INPUT=COLUMN")
        self._columns = {
            name: _Column(self.inputs[name], dialect, column) for name, column in self.names.items()
        }

    def _exact(self, name: str) -> str:
        return self._columns[name].without_markers(self._columns[name].read)

    def condition(self, condition: Condition) -> str:
        test = plain(condition, self.inputs)
        if isinstance(test, bool):
            return ALWAYS if test else NEVER
        return super().condition(test)

    def range(self, test: Range) -> str:
        return self._weighted_sum(test) if test.terms else self._columns[test.input].passes(test)

    def member(self, test: Member) -> str:
        return self._columns[test.input].passes(test)

    def missing(self, test: Missing) -> str:
        column = self._columns[test.input]
        return column.is_present() if test.negated else either(column.is_missing())

    def outcome(self, outcome: Outcome) -> str:
        if not isinstance(outcome, Formula):
            return result_sql(outcome, self.dialect)
        total, low, high = without_bounds(outcome.operand)
        if not isinstance(total, Sum):
            return super().outcome(outcome)
        text = self._sum(total.terms, self._real(total.intercept))
        least, greatest = self.dialect.extremes
        if low is not None:
            text = f"{greatest}({text}, {self._real(low)})"
        if high is None:
            return text
        may_be_nan = len(outcome.terms) > 1 or not outcome.terms[0].coefficient
        if may_be_nan and self.dialect.nan_is_greatest:
            # LEAST would turn the NaN of infinities that cancel into the bound.
            negated = f"-({text})" if low is None else f"-{text}"
            return f"-{greatest}({negated}, {self._real(-high)})"
        return f"{least}({text}, {self._real(high)})"

    def _real(self, number: float) -> str:
        # SQLite would hand back an integer for a bound, or a sum of fills, written as one.
        return (result_sql if self.dialect.mixes_types else number_sql)(number + 0.0, self.dialect)

    def _weighted_sum(self, test: Range) -> str:
        total = self._sum(test.terms)
        if test.interval.high is None and any(way.acts_as > 0 for way in self.dialect.shortcuts):
            total = spell(self.dialect.nan_guard, total)
        tests = [within(total, test.interval, self.dialect)]
        if test.or_missing:
            unfilled = dict.fromkeys(term.input for term in test.terms if term.fill is None)
            tests += [each for name in unfilled for each in self._columns[name].is_missing()]
        return either(tests)

    def _sum(self, terms: Sequence[Term], intercept: str = "") -> str:
        text = intercept
        for term in terms:
            operand = self._operand(term, is_present=bool(intercept))
            size = abs(term.coefficient) if text else term.coefficient
            is_bare = size == 1 and (intercept or len(terms) > 1)  # Else it would be no sum.
            product = operand if is_bare else f"{number_sql(size, self.dialect)} * {operand}"
            sign = "-" if term.coefficient < 0 else "+"
            text = f"{text}{SOFT_SPACE}{sign} {product}" if text else product
        return text

    def _operand(self, term: Term, is_present: bool) -> str:
        column = self._columns[term.input]
        if term.fill is not None:
            fill = number_sql(term.fill, self.dialect)
            return f"COALESCE({self.name(term.input)}, {fill})"
        double = spell(self.dialect.double, column.name)
        if is_present:
            return double
        # A NaN needs no guard here, as it makes the whole sum NaN.
        return column.without_markers(column.read if self.dialect.nan_guard == "{}" else double)


def refuse_same_names(names: Iterable[str], dialect: Dialect, remedy: str) -> None:
    """Refuse two names that the engine would take for one column."""
    seen: dict[str, str] = {}
    for name in names:
        key = name if dialect.names_keep_case else name.lower()
        if key in seen:
            raise RuleError(
                f"{seen[key]!r} and {name!r} are one column to {dialect.title}; {remedy}"
            )
        seen[key] = name
