"""Rows made from the rules, and written as a query of constants so that no engine stores them.

They lie on and beside each boundary, and have missing values and unseen ones.
"""

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import islice
from typing import Any

from rulegen.analysis.boundaries import boundary_cases
from rulegen.analysis.prover.lists import below
from rulegen.analysis.prover.rows import around_bounds, rows_in
from rulegen.analysis.prover.search import Undecided
from rulegen.analysis.prover.space import Space
from rulegen.database.relations import Relation
from rulegen.formats.sql.dialects import Dialect
from rulegen.formats.sql.literals import quote_name, string_sql, value_sql
from rulegen.formats.sql.printer import uses_of_names
from rulegen.model import (
    ColumnCondition,
    Condition,
    Input,
    Kind,
    Member,
    Range,
    Rule,
    RuleBase,
    Term,
)
from rulegen.model.scalar import Row, as_read, total

MAX_MADE_ROWS = 10_000
MAX_MADE_CELLS = 1_000_000

_MOST_LISTED = 30
_TINY = 1e-100
_TICKS = {Kind.DATE: timedelta(days=1), Kind.TIMESTAMP: timedelta(microseconds=1)}
_ODD: dict[Kind, tuple[Any, ...]] = {
    Kind.NUMBER: (0.0, math.nan, math.inf, -math.inf),
    Kind.CATEGORY: ("", "(unseen)"),
    Kind.BOOLEAN: (False, True),
    Kind.DATE: (date(2000, 1, 1),),
    Kind.TIMESTAMP: (datetime(2000, 1, 1),),
}
# Numbers that must be rounded, and the end of a day.
_AWKWARD: dict[Kind, tuple[Any, ...]] = {
    Kind.NUMBER: (1.0, 3.0, 1 / 3, -1e6 / 7),
    Kind.DATE: (date(2024, 2, 29),),
    Kind.TIMESTAMP: (datetime(2024, 2, 28, 23, 59, 59, 999_999),),
}
_MIXED_ROWS = 300  # Enough to pair the odd values of a few inputs.
_MODEST = 1e30  # Ten such factors stay within a double.
_CELLS_PER_QUERY = 10_000
_USUAL = {
    Kind.NUMBER: "DOUBLE",
    Kind.CATEGORY: "TEXT",
    Kind.BOOLEAN: "BOOLEAN",
    Kind.DATE: "DATE",
    Kind.TIMESTAMP: "TIMESTAMP",
}
_MYSQL = {Kind.CATEGORY: "", Kind.BOOLEAN: "SIGNED", Kind.TIMESTAMP: "DATETIME(6)"}
_TYPES = {
    "sqlite": {Kind.NUMBER: "REAL", Kind.DATE: "TEXT", Kind.TIMESTAMP: "TEXT"},
    "postgresql": {Kind.NUMBER: "float8"},
    "mariadb": _MYSQL,
    "mysql": _MYSQL,
    "spark": {Kind.CATEGORY: "STRING", Kind.TIMESTAMP: "TIMESTAMP_NTZ"},
}


def made_rows(rule_base: RuleBase) -> list[Row]:
    """For each rule a row that reaches it, and that row with one input changed at a time.

    >>> from rulegen.formats import parse
    >>> rows = made_rows(parse('PREDICT y INPUT x NUMBER IF x <= 5 THEN "a" ELSE "b"'))
    >>> [row["x"] for row in rows][:6]
    [5.0, 4.999999999999999, 5.000000000000001, None, 0.0, nan]
    """
    rules = rule_base.all_rules
    most_rows = min(MAX_MADE_ROWS, MAX_MADE_CELLS // max(len(rule_base.used_inputs), 1))
    if not rule_base.is_plain_list:
        return _program_rows(rule_base, most_rows)
    share = max(most_rows // len(rules), 2)
    summed = {term.input for rule in rules for term in _terms(rule)}
    rows: dict[str, Row] = {}
    for rule, start in zip(rules, _starts(rule_base), strict=True):
        changes = list(_changes(rule, rule_base, start))
        step = max(math.ceil(len(changes) / (share - 1)), 1)
        for change in ({}, *changes[::step]):
            # A product that underflows is an error in PostgreSQL.
            row = {n: _not_tiny(v) if n in summed else v for n, v in {**start, **change}.items()}
            rows.setdefault(repr([*row.values()]), row)
    nothing = {each.name: None for each in rule_base.used_inputs}
    return [*{**rows, repr([*nothing.values()]): nothing}.values()]


def _program_rows(rule_base: RuleBase, most_rows: int) -> list[Row]:
    """Rows for each rule and bound of every list, and those with one or several inputs changed."""
    computed, constants = uses_of_names(rule_base)
    choices = {}
    for each in rule_base.used_inputs:
        named = constants.get(each.name, [])
        values = [near for value in named for near in _beside(value, each.kind)] + _odd(each)
        if each.name in computed:
            values += _AWKWARD.get(each.kind, ())
        choices[each.name] = values
    cases = islice(boundary_cases(rule_base), most_rows // 2)
    starts = [{name: case.row[name] for name in choices} for case in cases]
    starts = starts or [{name: values[0] for name, values in choices.items()}]
    chance, rows = random.Random(0), list[dict[str, Any]]()
    for row in starts:  # Rounding decides on which side of an expression's bound these fall.
        numbers = [name for name in choices if name in computed and isinstance(row[name], float)]
        for name in chance.sample(numbers, min(len(numbers), 2)):
            rows += (row | {name: near} for near in _beside(row[name], Kind.NUMBER))
    for name, values in choices.items():
        rows += (chance.choice(starts) | {name: value} for value in values)
    for _ in range(_MIXED_ROWS):
        changed = chance.sample([*choices], chance.randint(0, len(choices)))
        rows.append(
            chance.choice(starts) | {name: chance.choice(choices[name]) for name in changed}
        )
    rows = [dict.fromkeys(choices), *starts, *rows[:: math.ceil(2 * len(rows) / most_rows)]]
    modest = ({n: _modest(v) if n in computed else v for n, v in row.items()} for row in rows)
    return [*{repr([*row.values()]): row for row in modest}.values()]


def _modest(value: Any) -> Any:
    """Products and quotients of the extremes are errors in some engines."""
    if not (isinstance(value, float) and math.isfinite(value) and value):
        return value
    return math.copysign(min(max(abs(value), 1 / _MODEST), _MODEST), value)


def without_nan(rule_base: RuleBase, rows: Sequence[Row]) -> list[Row]:
    """The rows to try hand-written SQL on, since no rule can take NaN for a number as it does.

    Arithmetic can make NaN of an infinity.
    """
    rules = rule_base.every_rule
    tested = (each for rule in rules for test in rule.conditions for each in test.operands)
    computes = rule_base.lets or rule_base.computes_outcomes or {*map(type, tested)} - {str}
    barred = (math.inf, -math.inf) if computes else ()
    return [row for row in rows if all(x == x and x not in barred for x in row.values())]


def _terms(rule: Rule) -> list[Term]:
    sums = [test.terms for test in rule.conditions if test.terms]
    return [term for terms in (rule.terms, *sums) for term in terms]


def _not_tiny(value: Any) -> Any:
    return math.copysign(_TINY, value) if value and abs(value) < _TINY else value


def _starts(rule_base: RuleBase) -> Iterator[Row]:
    """For each rule a row that it decides or, if none is found, one that passes what it can."""
    space = None
    with suppress(Undecided):
        space = Space(rule_base)
    for index, rule in enumerate(rule_base.all_rules):
        found = None
        with suppress(Undecided):
            if space is not None:
                box, above = space.boxes[index], below(index)
                region = space.usual_part(box, above)
                region = space.find(box, above) if region is None else region
                found = None if region is None else next(rows_in(space, region), None)
        yield _passing(rule, rule_base) if found is None else found


def _passing(rule: Rule, rule_base: RuleBase) -> Row:
    row: dict[str, Any] = {each.name: _ODD[each.kind][0] for each in rule_base.used_inputs}
    for test in rule.conditions:
        if isinstance(test, ColumnCondition) and not test.terms:
            declared = rule_base.inputs_by_name[test.input]
            values = (*_named(test, declared), *_odd(declared))
            row[test.input] = next(filter(test.accepts, values), None)
    return row


def _changes(rule: Rule, rule_base: RuleBase, start: Row) -> Iterator[Row]:
    inputs = rule_base.inputs_by_name
    for test in rule.conditions:
        if isinstance(test, Range) and test.terms:
            yield from _onto_bounds(test, as_read(rule_base, start))
        else:
            yield from ({test.input: value} for value in _named(test, inputs[test.input]))
    for name in rule.inputs:
        yield from ({name: value} for value in _odd(inputs[name]))
    for term in rule.terms:  # Products of these must be rounded.
        yield from ({term.input: value} for value in (1 / 3, -1e6 / 7))
    yield from ({name: value} for name, value in around_bounds(rule, as_read(rule_base, start)))


def _named(test: Condition, declared: Input) -> list[Any]:
    """The values that a test names, and those that are most easily mistaken for them."""
    named: Sequence[Any] = ()
    if isinstance(test, Range):
        named = test.interval.bounds
    elif isinstance(test, Member):
        named = test.values[:: math.ceil(len(test.values) / _MOST_LISTED)]
    return [near for value in named for near in _beside(value, declared.kind)]


def _odd(declared: Input) -> list[Any]:
    markers = [near for marker in declared.markers for near in _beside(marker, declared.kind)]
    return [None, *_ODD[declared.kind], *markers]


def _beside(value: Any, kind: Kind) -> Iterator[Any]:
    yield value
    if kind is Kind.NUMBER:
        yield from (math.nextafter(value, -math.inf), math.nextafter(value, math.inf))
    elif kind is Kind.CATEGORY:
        yield from (value.swapcase(), value + " ")
    elif kind in _TICKS:
        for direction in (-1, 1):
            with suppress(OverflowError):
                yield value + direction * _TICKS[kind]


def _onto_bounds(test: Range, row: Row) -> Iterator[Row]:
    """Changes of one input that bring the sum to a bound, or as near as rounding allows."""
    for term in test.terms:
        rest = total(test.terms, {**row, term.input: 0.0})
        for bound in test.interval.bounds if rest is not None and term.coefficient else ():
            value = (bound - rest) / term.coefficient
            if math.isfinite(value):
                yield from ({term.input: near} for near in _beside(value, Kind.NUMBER))


def type_for(kind: Kind, dialect: Dialect) -> str:
    """The engine's usual type for a kind of input; "" where a constant needs none."""
    return _TYPES.get(dialect.name, {}).get(kind, _USUAL[kind])


def as_relations(
    rows: Sequence[Row],
    columns: Sequence[tuple[Input, str, str | None]],
    beside: Relation,
) -> Iterator[Relation]:
    """The rows, a few thousand values at a time, in the engine of another relation.

    Each input comes with its column's name, and perhaps an expression over that relation whose
    collation it should have.
    """
    dialect = beside.dialect
    names = ", ".join(f"value{at}" for at in range(len(columns) + 1))
    row_word = "ROW" if dialect.name == "mysql" else ""
    selected, like = ["value0"], ["0 AS rulegen_row"]
    for at, (declared, name, lender) in enumerate(columns, 1):
        quoted = quote_name(name, dialect)
        selected.append(f"{_cast(f'value{at}', declared.kind, dialect)} AS {quoted}")
        like.append(f"{lender or _cast('NULL', declared.kind, dialect)} AS {quoted}")
    is_lent = any(lender for _, _, lender in columns)
    size = max(_CELLS_PER_QUERY // len(selected), 1)
    for start in range(0, len(rows), size):
        listed = ",\n".join(
            f"{row_word}({_constants(row, [each for each, _, _ in columns], dialect)})"
            for row in rows[start : start + size]
        )
        values = f"(WITH made ({names}) AS (VALUES {listed}) SELECT * FROM made) AS rulegen_made"
        yield beside.sibling(f"SELECT {', '.join(selected)} FROM {values}", like * is_lent)


def _constants(row: Row, inputs: Sequence[Input], dialect: Dialect) -> str:
    cells = (_cast(_constant(row[each.name], dialect), each.kind, dialect) for each in inputs)
    return ", ".join(["0", *cells])


def _cast(sql: str, kind: Kind, dialect: Dialect) -> str:
    return f"CAST({sql} AS {name})" if (name := type_for(kind, dialect)) else sql


def _constant(value: Any, dialect: Dialect) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, date):
        return string_sql(str(value), dialect)
    if isinstance(value, float) and not math.isfinite(value):
        infinity = "9e999" if dialect.name == "sqlite" else "Infinity"
        return f"'{repr(value).replace('inf', infinity).replace('nan', 'NaN')}'"
    return value_sql(value, dialect)
