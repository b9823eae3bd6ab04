"""SQL's tests as the model's conditions, on inputs for which only NULL is missing."""

from dataclasses import replace
from typing import Any

from rulegen import model
from rulegen.formats.sql.collations import equal_texts
from rulegen.formats.sql.columns import Columns, value_for
from rulegen.formats.sql.dialects import Dialect
from rulegen.formats.sql.operands import Constant, Read, Sum
from rulegen.formats.sql.predicates import Junction, Not, Test
from rulegen.model import (
    ColumnCondition,
    Input,
    Interval,
    Kind,
    Member,
    Missing,
    Range,
    Term,
    Value,
)
from rulegen.model.algebra import complement
from rulegen.model.kinds import ORDERED_KINDS

_SUM = Input("the sum", Kind.NUMBER)


class Lowering:
    """Rewrites trees so that they hold only junctions, conditions and bools."""

    def __init__(self, columns: Columns, dialect: Dialect, collation: str | None) -> None:
        self._columns, self._dialect, self._collation = columns, dialect, collation

    def tree(self, tree: Any) -> Any:
        if isinstance(tree, Junction):
            return Junction(tree.is_all, tuple(map(self.tree, tree.parts)))
        if isinstance(tree, Not):
            return _negated(self.tree(tree.part))
        if not isinstance(tree, Test):
            return tree
        if isinstance(tree.subject, Sum):
            return self._sum_test(tree, tree.subject)
        return self._column_test(tree, tree.subject)

    def terms(self, total: Sum) -> tuple[Term, ...]:
        terms = []
        for coefficient, read in total.terms:
            declared = self._columns.input_of(read)
            fill: Any = read.fill and value_for(read.fill, declared, is_double=True)
            terms.append(Term(coefficient + 0.0, declared.name, fill))
        return tuple(terms)

    def _sum_test(self, test: Test, total: Sum) -> Range:
        if total.is_bounded:
            raise test.node.refusal("a bounded sum can be a rule's outcome, but not its test")
        if total.intercept is not None or test.operator not in ("<", "<=", ">", ">="):
            raise test.node.refusal(
                "a sum can become a rule only when its terms are compared with <, <=, > or >="
                " to a constant on the other side"
            )
        bound = value_for(test.constants[0], _SUM, is_double=True)
        return Range(model.Sum(self.terms(total)), _side(test.operator, bound))

    def _column_test(self, test: Test, read: Read) -> Any:
        declared = self._columns.input_of(read)
        condition = self._condition(test, read, declared)
        if read.fill is None and not read.nulled:
            return condition
        # The column's own gaps, and the values that NULLIF adds to them, all get one answer.
        name, nulled = declared.name, self._values(read.nulled, read, declared)
        if condition.accepts(value_for(read.fill, declared) if read.fill else None):
            gaps = [Missing(name), Member(name, nulled)]
            return Junction(False, (condition, *gaps[: 1 + bool(nulled)]))
        present = Member(name, nulled, negated=True) if nulled else Missing(name, negated=True)
        return Junction(True, (condition, present))

    def _condition(self, test: Test, read: Read, declared: Input) -> ColumnCondition:
        name, sign = declared.name, test.operator
        if sign in ("null", "not null"):
            return Missing(name, negated=sign == "not null")
        if sign in ("=", "<>"):
            return Member(name, self._values(test.constants, read, declared), negated=sign == "<>")
        if declared.kind not in ORDERED_KINDS:
            raise test.node.refusal(
                f"a rule cannot order {name!r}, which is taken for a {declared.kind}; if it holds"
                f" numbers, give --types {name}=number, and write a date as '2026-01-31'"
            )
        return Range(name, _side(sign, *self._values(test.constants, read, declared)))

    def _values(
        self, given: tuple[Constant, ...], read: Read, declared: Input
    ) -> tuple[Value, ...]:
        values: list[Any] = [value_for(each, declared, read.kind is Kind.NUMBER) for each in given]
        if declared.kind is not Kind.CATEGORY or not given:
            return tuple(values)
        written = {read.collation, *(each.collation for each in given)} - {None}
        if len(written) > 1:
            raise given[0].node.refusal("this comparison has two collations")
        if self._collation == "nocase" and not written and (read.fill or read.nulled):
            raise read.node.refusal("COALESCE or NULLIF may drop nocase; add a COLLATE after it")
        for constant, value in zip(given, values, strict=True):
            if not value.endswith(read.suffix):
                raise constant.node.refusal(
                    f"this text must end in {read.suffix}, as the column does"
                )
        texts = [value.removesuffix(read.suffix) for value in values]
        collation = next(iter(written), None)
        return tuple(equal_texts(given[0].node, texts, collation, self._collation, self._dialect))


def _side(sign: str, bound: Value) -> Interval:
    if sign.startswith("<"):
        return Interval(high=bound, high_closed=sign == "<=")
    return Interval(low=bound, low_closed=sign == ">=")


def _negated(tree: Any) -> Any:
    if isinstance(tree, bool):
        return not tree
    if isinstance(tree, Junction):
        return replace(tree, is_all=not tree.is_all, parts=tuple(map(_negated, tree.parts)))
    return Junction(False, complement(tree))
