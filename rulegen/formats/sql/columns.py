"""The inputs that an expression reads: their names and types, and its constants as their values."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time
from typing import Any

from rulegen.formats.parsing import shortened, too_many_digits
from rulegen.formats.sql.dialects import Dialect
from rulegen.formats.sql.operands import NUMBER_TEXT, Constant, Operand, Read, Sum
from rulegen.formats.sql.predicates import Test
from rulegen.model import Input, Kind, Value

log = logging.getLogger("rulegen")

_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_MOMENT = re.compile(
    rf"({_DAY}(?:[ T][0-9]{{2}}:[0-9:]{{2,5}}(?:\.[0-9]{{1,6}})?)?)(?:Z|\+00(?::00)?)?"
)


class Columns:
    """The inputs behind the columns that tests and results read.

    `known` maps columns to the inputs that a comment declares; `types` settles others' kinds.
    """

    def __init__(
        self,
        dialect: Dialect,
        tests: Iterable[Test],
        results: Iterable[Operand],
        known: Mapping[str, Input],
        types: Mapping[str, Kind],
    ) -> None:
        self._dialect = dialect
        self._by_key = {self._key(column): declared for column, declared in known.items()}
        uses: dict[str, list[Test]] = defaultdict(list)
        for test in (
            *tests,
            *(Test(each.node, each, "") for each in results if isinstance(each, Sum)),
        ):
            if isinstance(test.subject, Read):
                uses[self._key_of(test.subject)].append(test)
                continue
            for _, read in test.subject.terms:
                uses[self._key_of(read)].append(Test(test.node, read, "term"))
        self.inputs = {declared.name: declared for declared in known.values()}
        for key, found in uses.items():
            reads = [test.subject for test in found if isinstance(test.subject, Read)]
            _refuse_two_tables(reads)
            if key not in self._by_key:
                name = reads[0].node.detail[0]
                if name in self.inputs:
                    raise reads[0].node.refusal(f"the input {name!r} is read from another column")
                kind = types.get(name.lower()) or _infer_kind(found, reads, dialect)
                self._by_key[key] = self.inputs[name] = _undeclared(name, kind, found)

    def _key(self, column: str) -> str:
        return column if self._dialect.names_keep_case else column.lower()

    def _key_of(self, read: Read) -> str:
        return self._key(read.node.detail[0])

    def input_of(self, read: Read) -> Input:
        declared = self._by_key[self._key_of(read)]
        if read.kind not in (None, declared.kind):
            raise read.node.refusal(
                f"{declared.name!r} is read as a {read.kind} here, but is a {declared.kind}"
            )
        return declared


def _refuse_two_tables(reads: Sequence[Read]) -> None:
    qualified = [read.node for read in reads if read.node.detail[1]]
    for node in qualified:
        (name, table), first = node.detail, qualified[0].detail[1]
        if table != first:
            raise node.refusal(f"both {first} and {table} have a column {name!r}; rename one")


def _undeclared(name: str, kind: Kind, uses: Sequence[Test]) -> Input:
    """An input on which only NULL is missing, unless a sum takes other values out."""
    terms = [t.subject for t in uses if t.operator == "term" and isinstance(t.subject, Read)]
    nulled = next((read.nulled for read in terms if read.nulled), ())
    markers = tuple(float(each.value) for each in nulled if each.is_number and kind is Kind.NUMBER)
    return Input(name, kind, markers, keeps_blank=kind is Kind.CATEGORY)


def _infer_kind(uses: Sequence[Test], reads: Sequence[Read], dialect: Dialect) -> Kind:
    constants = [each for test in uses for each in test.constants]
    constants += [each for read in reads for each in (*read.nulled, read.fill) if each]
    types = {type(each.value) for each in constants}
    # Only these give a timestamp the answer that its date gets.
    needs_time = [
        test
        for test in uses
        if isinstance(test.subject, Read)
        and test.subject.kind is None
        and test.operator not in (">=", "<", "null", "not null")
    ]
    if cast := next((read.kind for read in reads if read.kind), None):
        if cast is Kind.DATE and needs_time:
            name = reads[0].node.detail[0]
            raise needs_time[0].node.refusal(
                f"this depends on whether {name!r} has a time of day, which is cut off elsewhere;"
                f" if it has none, give --types {name}=date"
            )
        return cast
    if types & {bool, int, float}:
        is_ordered = any(test.operator in ("<", "<=", ">", ">=") for test in uses)
        is_count = is_ordered or any(
            each.is_number and each.value not in (0, 1) for each in constants
        )
        return Kind.BOOLEAN if bool in types and not is_count else Kind.NUMBER
    moments = [each for each in constants if each.kind is not Kind.CATEGORY and _moment(each.value)]
    is_typed = any(each.kind in (Kind.DATE, Kind.TIMESTAMP) for each in constants)
    if not is_typed and len(moments) < max(len(constants), 1):
        return Kind.CATEGORY
    are_days = all(re.fullmatch(_DAY, each.value) for each in moments)
    if are_days and needs_time and dialect.mixes_types:
        log.warning(
            f"line {needs_time[0].node.token.line}: {dialect.title} compares dates as text, so it"
            f" differs from the rules where {reads[0].node.detail[0]!r} is stored with 00:00:00"
        )
    return Kind.DATE if are_days and not needs_time else Kind.TIMESTAMP


def _moment(text: Any) -> datetime | None:
    if isinstance(text, str) and (found := _MOMENT.fullmatch(text)):
        with suppress(ValueError):
            return datetime.fromisoformat(found[1])
    return None


def value_for(constant: Constant, declared: Input, is_double: bool = False) -> Value:
    """A constant as a value of the input that it is compared with."""
    given, kind = constant.value, declared.kind
    is_long = kind is Kind.NUMBER and type(given) is int and abs(given) >= 2**53
    if is_long and (not is_double or given != float(given)):
        raise constant.node.refusal(too_many_digits(given))
    value = _converted(given, kind)
    if value is not None and kind is Kind.TIMESTAMP and constant.kind is Kind.DATE:
        value = value if _converted(given, Kind.DATE) else None
    if value is None:
        shown = shortened(given) if isinstance(given, str) else str(given).upper()
        hint = "" if kind in (Kind.NUMBER, Kind.CATEGORY, Kind.BOOLEAN) else " in ISO form and UTC"
        raise constant.node.refusal(f"{declared.name!r} is a {kind}, and {shown} is not one{hint}")
    return value


def _converted(given: Any, kind: Kind) -> Value | None:
    if kind is Kind.NUMBER:
        is_number = isinstance(given, int | float) or NUMBER_TEXT.fullmatch(given)
        return float(given) + 0.0 if is_number else None
    if kind is Kind.CATEGORY:
        return given if isinstance(given, str) else None
    if kind is Kind.BOOLEAN:
        return bool(given) if given in (0, 1) else None
    moment = _moment(given)
    if kind is Kind.DATE:
        return moment.date() if moment and moment.time() == time() else None
    return moment
