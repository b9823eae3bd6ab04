"""Rows made from the rules, and written as a query of constants so that no engine stores them.

They lie on and beside each boundary, and have missing values and unseen ones.
"""

import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from itertools import islice
from typing import Any

from rulegen.analysis.boundaries import boundary_cases
from rulegen.analysis.prover.rows import around_bounds
from rulegen.database.relations import Relation
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.literals import quote_name, string_sql, value_sql
from rulegen.formats.sql.printer import uses_of_names
from rulegen.model import (
    Input,
    Kind,
    Rule,
    RuleBase,
    tests_in,
)
from rulegen.model.rules import TICKS
from rulegen.model.scalar import Row, as_read, holds

MAX_MADE_ROWS = 10_000
MAX_MADE_CELLS = 1_000_000

_MOST_LISTED = 30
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
    """The prover's row for each rule and bound of every list, and those with inputs changed.

    >>> from rulegen.formats import parse
    >>> rows = made_rows(parse('PREDICT y INPUT x NUMBER IF x <= 5 THEN "a" ELSE "b"'))
    >>> {None, 4.999999999999999, 5.0, 5.000000000000001} <= {row["x"] for row in rows}
    True
    """
    inputs, chance = {each.name: each for each in rule_base.used_inputs}, random.Random(0)
    most_rows = min(MAX_MADE_ROWS, MAX_MADE_CELLS // max(len(inputs), 1))
    computed, constants = uses_of_names(rule_base)
    odd = {name: _odd(each, name in computed) for name, each in inputs.items()}
    by_rule: dict[Rule, Row] = {}
    starts: list[Row] = []
    for case in islice(boundary_cases(rule_base, of_inputs=False), most_rows - 1):
        starts.append({name: case.row[name] for name in inputs})
        by_rule.setdefault(case.statement.rule, starts[-1])
    changed: list[Row] = []
    for row in starts:  # Rounding decides on which side of an expression's bound these fall.
        numbers = [name for name in inputs if name in computed and isinstance(row[name], float)]
        for name in chance.sample(numbers, min(len(numbers), 2)):
            changed += ({**row, name: near} for near in _beside(row[name], Kind.NUMBER))
    for rule in (*rule_base.all_rules, *(r for let in rule_base.used_lets for r in let.rules)):
        if rule not in by_rule:
            starts.append(by_rule.setdefault(rule, _passing(rule, inputs)))
        row = by_rule[rule]
        changed += ({**row, name: value} for name, value in _changes(rule, row, rule_base, odd))
    choices = {name: [*_near(constants.get(name, ()), inputs[name]), *odd[name]] for name in inputs}
    for _ in range(_MIXED_ROWS):
        names = chance.sample([*inputs], chance.randint(0, len(inputs)))
        changed.append({**chance.choice(starts), **{n: chance.choice(choices[n]) for n in names}})
    rows = [dict.fromkeys(inputs), *starts][:most_rows]
    room = most_rows - len(rows)
    rows += changed if len(changed) <= room else chance.sample(changed, room)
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


def _passing(rule: Rule, inputs: Mapping[str, Input]) -> Row:
    """For a rule that the prover finds no row for, one that passes what it can."""
    row: dict[str, Any] = {name: _ODD[each.kind][0] for name, each in inputs.items()}
    for test in rule.conditions:
        if test.is_plain and (declared := inputs.get(test.column or "")):
            values = (*_near(test.constants, declared), *_odd(declared, False))
            row[declared.name] = next((v for v in values if holds(test, {declared.name: v})), None)
    return row


def _changes(
    rule: Rule, row: Row, rule_base: RuleBase, odd: Mapping[str, list[Any]]
) -> Iterator[tuple[str, Any]]:
    """Other values for each input that a rule depends on."""
    for test in tests_in(rule.conditions):
        if test.column in odd:
            named = test.constants[:: math.ceil(len(test.constants) / _MOST_LISTED) or 1]
            yield from ((test.input, each) for each in _near(named, rule_base.declared[test.input]))
    for name in sorted(rule_base.needed_for(rule.inputs) & odd.keys()):
        yield from ((name, value) for value in odd[name])
    if rule.terms:
        read = as_read(rule_base, row)
        yield from (change for change in around_bounds(rule, read) if change[0] in odd)


def _near(values: Iterable[Any], declared: Input) -> list[Any]:
    """The values, and those that are most easily mistaken for them."""
    return [near for value in values for near in _beside(value, declared.kind)]


def _odd(declared: Input, is_computed: bool) -> list[Any]:
    awkward = _AWKWARD.get(declared.kind, ()) if is_computed else ()
    return [None, *_ODD[declared.kind], *_near(declared.markers, declared), *awkward]


def _beside(value: Any, kind: Kind) -> Iterator[Any]:
    yield value
    if kind is Kind.NUMBER:
        yield from (math.nextafter(value, -math.inf), math.nextafter(value, math.inf))
    elif kind is Kind.CATEGORY:
        yield from (value.swapcase(), value + " ")
    elif kind in TICKS:
        for direction in (-1, 1):
            with suppress(OverflowError):
                yield value + direction * TICKS[kind]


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
