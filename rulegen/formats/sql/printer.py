"""Conditions, expressions and named values as SQL, each exact for the engine.

A name stands for a value that is NULL where it is missing, and never NaN. A number is a double.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, assert_never

from rulegen.errors import OptionError, RuleError, suggestion
from rulegen.formats.printer import COMMON_SPELLINGS, SOFT_SPACE, Printer
from rulegen.formats.sql.dialect import Dialect, spell
from rulegen.formats.sql.guards import (
    AND,
    OR,
    Column,
    among,
    either,
    for_stored,
    text_suffix,
    within,
)
from rulegen.formats.sql.literals import number_sql, quote_name, result_sql, string_sql, value_sql
from rulegen.formats.sql.normal_form import plain
from rulegen.model import (
    AnyOf,
    Arithmetic,
    Call,
    Comparison,
    Condition,
    Constant,
    Formula,
    Function,
    Kind,
    Member,
    Missing,
    Negation,
    Operand,
    Outcome,
    Range,
    Rule,
    RuleBase,
    Scale,
    Substring,
    Sum,
    Term,
    Value,
    tests_in,
)
from rulegen.model.operands import without_bounds
from rulegen.model.program import MOST_DOUBLINGS, operand_kind
from rulegen.model.rules import kind_of

ALWAYS, NEVER = "1 = 1", "1 = 0"
_LONGEST_CHAIN = 100  # Of ANDs, ORs or sums; SQLite refuses an expression that is 1,000 deep.
_SPELLINGS = COMMON_SPELLINGS | {"/": "{} / {}", "=": "{} = {}", "!=": "{} <> {}"}


class SqlPrinter(Printer):
    """Spells a rule base's conditions and outcomes, with soft spaces where lines may break.

    A subclass says what a name stands for, and what becomes of text that must be repeated.
    `columns` maps inputs to other column names, and `stored` gives the columns' types.
    """

    def __init__(
        self,
        rule_base: RuleBase,
        dialect: Dialect,
        columns: Mapping[str, str],
        stored: Mapping[str, str],
    ) -> None:
        spellings = _SPELLINGS | dict(dialect.functions)
        super().__init__(spellings, self.value, partial(value_sql, dialect=dialect))
        self.rule_base, self.dialect, self.inputs = rule_base, dialect, rule_base.inputs_by_name
        for name in columns:
            if name not in self.inputs:
                raise OptionError(
                    f"the rules have no input {name!r}{suggestion(name, self.inputs)}"
                )
        self.names = {
            each.name: columns.get(each.name, each.name) for each in rule_base.used_inputs
        }
        refuse_same_names(self.names.values(), dialect, 'map one with columns={"INPUT": "COLUMN"}')
        key = str if dialect.names_keep_case else str.lower
        types = {key(column): kind for column, kind in stored.items()}
        self.stored = {
            name: types[key(own)] for name, own in self.names.items() if key(own) in types
        }
        self.computed, self.constants = uses_of_names(rule_base)
        self.columns = {name: self._column(name) for name in self.names}

    def _column(self, name: str) -> Column:
        declared = self.inputs[name]
        numbers = [*self.constants.get(name, ()), *declared.markers]
        needs_double = name in self.computed or any(
            isinstance(each, float | int) and abs(each) >= 2**53 for each in numbers
        )
        dialect = for_stored(self.dialect, declared.kind, self.stored.get(name), needs_double)
        return Column(declared, dialect, self.column_sql(self.names[name]))

    def column_sql(self, column: str) -> str:
        return quote_name(column, self.dialect)

    def value(self, name: str) -> str:
        raise NotImplementedError

    def repeatable(self, sql: str, times: int) -> str:
        """What to write for an expression that will stand so many times."""
        raise NotImplementedError

    def raw_column(self, operand: Operand) -> Column | None:
        """The column, if the operand is an input that each test must guard for itself."""
        return None

    def tests(self, rule: Rule) -> list[str]:
        """The tests to join with AND."""
        return grouped([self.condition(each) for each in rule.conditions]) or [ALWAYS]

    def condition(self, condition: Condition) -> str:
        test = plain(condition, self.inputs)
        if isinstance(test, bool):
            return ALWAYS if test else NEVER
        return super().condition(test)

    def any_of(self, test: AnyOf) -> str:
        texts = []
        for tests in test.alternatives:
            text = AND.join(grouped([*map(self.condition, tests)]))
            texts.append(f"({text})" if len(tests) > 1 else text)
        return OR.join(grouped(texts))

    def range(self, test: Range) -> str:
        if test.terms:
            return self._weighted_sum(test)
        if column := self.raw_column(test.operand):
            return column.passes(test)
        times = len(test.interval.bounds) + test.or_missing
        subject = self.repeatable(self.operand(test.operand), times)
        tests = [within(subject, test.interval, self.dialect)]
        return either(tests + [f"{subject} IS NULL"] * test.or_missing)

    def member(self, test: Member) -> str:
        if column := self.raw_column(test.operand):
            return column.passes(test)
        subject = self.repeatable(self.operand(test.operand), 1 + test.or_missing)
        compared = subject + self._suffix(test.operand)
        tests = [among(compared, test.values, test.negated, self.dialect)]
        return either(tests + [f"{subject} IS NULL"] * test.or_missing)

    def missing(self, test: Missing) -> str:
        if column := self.raw_column(test.operand):
            return column.is_present() if test.negated else either(column.is_missing())
        return f"{self.operand(test.operand)} IS {'NOT ' * test.negated}NULL"

    def substring(self, test: Substring) -> str:
        text, length = string_sql(test.text, self.dialect), str(len(test.text))
        sql = self.spell(test.place, self.operand(test.operand), text, length)
        return f"NOT ({sql})" if test.negated else sql

    def comparison(self, test: Comparison) -> str:
        sides = (self.operand(side) + self._suffix(side) for side in test.operands)
        return self.spell(test.operator, *sides)

    def _kind(self, operand: Operand) -> Kind | None:
        return operand_kind(operand, self.rule_base.declared)

    def _suffix(self, operand: Operand) -> str:
        return text_suffix(self.dialect) if self._kind(operand) is Kind.CATEGORY else ""

    def outcome(self, outcome: Outcome) -> str:
        if not isinstance(outcome, Formula):
            return result_sql(outcome, self.dialect)
        if self.rule_base.is_plain_list:
            may_be_nan = len(outcome.terms) > 1 or not outcome.terms[0].coefficient
            sql = self._linear(outcome, may_be_nan)
            return spell(self.dialect.nan_guard, sql) if may_be_nan else sql
        return self.operand(outcome.operand)

    def operand(self, operand: Operand) -> str:
        """A value, which is NULL where arithmetic gives NaN."""
        sql, guard = self._number_or_nan(operand), self.dialect.nan_guard
        if _may_be_nan(operand):
            return spell(guard, self.repeatable(sql, guard.count("{}")))
        return sql

    def _number_or_nan(self, operand: Operand) -> str:
        """NaN passes through every operation but MIN, MAX and FILL, so it needs only one guard."""
        match operand:
            case Constant(value):
                return self.constant(value)
            case Call(Function.ABS, (inner,)):
                return f"ABS({self._number_or_nan(inner)})"
            case Call(Function.FLOOR, (inner,)):
                times = self.spellings["FLOOR"].count("{0}")
                return self.spell("FLOOR", self.repeatable(self._number_or_nan(inner), times))
            case Negation(inner):
                sql = self._number_or_nan(inner)
                return f"-{sql}" if isinstance(inner, str) else f"-({sql})"
            case Sum():
                return self._number_or_nan(operand.expanded())
        return super().operand(operand)

    def constant(self, value: Value) -> str:
        """A constant with the type of its kind."""
        if isinstance(value, str | bool):
            return result_sql(value, self.dialect)
        if isinstance(value, int | float):
            return result_sql(float(value), self.dialect)
        text = value_sql(value, self.dialect)
        text = text[text.index("'") : text.rindex("'")].removesuffix(self.dialect.zone) + "'"
        return spell(self.dialect.typed[kind_of(value) or Kind.DATE], text)

    def _short(self, operand: Operand, beside: Sequence[Operand]) -> str | None:
        """A number with no type of its own, if it takes that of a double beside it."""
        if all(isinstance(each, Constant) for each in beside):
            return None
        match operand:
            case Constant(float() | int() as number) if not isinstance(number, bool):
                return self._real(number)
        return None

    def arithmetic(self, chain: Arithmetic) -> str:
        sql = ""
        for at, part in enumerate(chain.operands):
            sign = chain.operators[at - 1] if at else ""
            text = self._short(part, [""] if at else chain.operands[:2])
            text = text or self._number_or_nan(part)
            inner = part.expanded() if isinstance(part, Sum) else part
            if sign == "/" and not (isinstance(part, Constant) and part.value):
                text = f"NULLIF({self.repeatable(text, 1)}, 0)"
            elif isinstance(inner, Arithmetic) and (chain.is_product or not inner.is_product):
                text = f"({text})"
            sql = self.spell(sign, sql, text) if at else text
        return sql

    def call(self, call: Call) -> str:
        given = call.arguments
        texts = [self._short(each, given) or self.operand(each) for each in given]
        match call.function:
            case Function.FILL:
                return f"COALESCE({', '.join(texts)})"
            case Function.DAYS:
                days = (
                    self.spell("DATE", text) if self._kind(each) is Kind.TIMESTAMP else text
                    for each, text in zip(given, texts, strict=True)
                )
                return self.spell("DAYS", *days)
            case Function.MIN | Function.MAX:
                return self._extreme(call, texts)
            case Function.ABS | Function.FLOOR:
                return self._number_or_nan(call)
            case _:
                assert_never(call.function)

    def _extreme(self, call: Call, texts: list[str]) -> str:
        present = []
        for at, argument in enumerate(call.arguments):
            if self.dialect.extremes_skip_null and not isinstance(argument, Constant):
                texts[at] = self.repeatable(texts[at], 2)
                present.append(f"{texts[at]} IS NOT NULL")
        sql = f"{self.dialect.extremes[call.function == Function.MAX]}({', '.join(texts)})"
        return f"CASE WHEN {AND.join(present)}{SOFT_SPACE}THEN {sql} END" if present else sql

    def chance(self, name: str, scale: Scale) -> str:
        """The positive class's probability by a scorecard's points."""
        least, greatest = self.dialect.extremes
        odds, at, doubling, most = map(
            self._real, (scale.odds, scale.at, scale.doubling, MOST_DOUBLINGS)
        )
        exponent = f"{greatest}({least}(({at} - {self.value(name)}) / {doubling}, {most}), -{most})"
        return f"{odds} / ({odds} + POWER({self.constant(2.0)},{SOFT_SPACE}{exponent}))"

    def _real(self, number: float) -> str:
        # SQLite would hand back an integer for a bound or a fill written as one, and divide by it.
        return (result_sql if self.dialect.mixes_types else number_sql)(number + 0.0, self.dialect)

    def _linear(self, formula: Formula, may_be_nan: bool) -> str:
        """A learned formula, whose rule has made sure of each input that it does not fill."""
        total, low, high = without_bounds(formula.operand)
        assert isinstance(total, Sum)
        text = self._sum(total.terms, self._real(total.intercept))
        least, greatest = self.dialect.extremes
        if low is not None:
            text = f"{greatest}({text}, {self._real(low)})"
        if high is None:
            return text
        if may_be_nan and self.dialect.nan_is_greatest:
            # LEAST would turn the NaN of infinities that cancel into the bound.
            negated = f"-({text})" if low is None else f"-{text}"
            return f"-{greatest}({negated}, {self._real(-high)})"
        return f"{least}({text}, {self._real(high)})"

    def _weighted_sum(self, test: Range) -> str:
        total = self.repeatable(self._sum(test.terms), len(test.interval.bounds))
        if test.interval.high is None and self.dialect.nan_is_greatest:
            total = spell(self.dialect.nan_guard, total)
        tests = [within(total, test.interval, self.dialect)]
        unfilled = dict.fromkeys(term.input for term in test.terms if term.fill is None)
        for name in unfilled if test.or_missing else ():
            column = self.raw_column(name)
            tests += column.is_missing() if column else [self.missing(Missing(name))]
        return either(tests)

    def _sum(self, terms: Sequence[Term], intercept: str = "") -> str:
        text = intercept
        for term in terms:
            operand = self._term(term, is_present=bool(intercept))
            size = abs(term.coefficient) if text else term.coefficient
            is_bare = size == 1 and (intercept or len(terms) > 1)  # Else it would be no sum.
            product = operand if is_bare else f"{number_sql(size, self.dialect)} * {operand}"
            sign = "-" if term.coefficient < 0 else "+"
            text = f"{text}{SOFT_SPACE}{sign} {product}" if text else product
        return text

    def _term(self, term: Term, is_present: bool) -> str:
        if term.fill is not None:
            return f"COALESCE({self.value(term.input)}, {number_sql(term.fill, self.dialect)})"
        if (column := self.raw_column(term.input)) is None:
            return self.value(term.input)
        double = spell(column.dialect.double, column.name)
        if is_present:
            return double
        # A NaN needs no guard here, as it makes the whole sum NaN.
        return column.without_markers(column.read if self.dialect.nan_guard == "{}" else double)


def grouped(parts: list[str]) -> list[str]:
    """The parts of a chain whose order is free, with brackets round each run if it is long."""
    for start in range(0, len(parts), _LONGEST_CHAIN) if len(parts) > _LONGEST_CHAIN else ():
        parts[start] = "(" + parts[start]
        parts[min(start + _LONGEST_CHAIN, len(parts)) - 1] += ")"
    return parts


def _may_be_nan(operand: Operand) -> bool:
    match operand:
        case Sum():
            return _may_be_nan(operand.expanded())
        case Negation(inner) | Call(Function.ABS | Function.FLOOR, (inner,)):
            return _may_be_nan(inner)
        case Arithmetic(parts):
            # Constants other than zero leave an infinity an infinity, one at a time.
            others = [each for each in parts if not (isinstance(each, Constant) and each.value)]
            return len(others) != 1 or others[0] not in parts[:2] or _may_be_nan(others[0])
    return False


def uses_of_names(rule_base: RuleBase) -> tuple[set[str], dict[str, list[Any]]]:
    """The names that are more than tested, and the constants that each name is tested against."""
    lets = rule_base.used_lets
    rules = [*(rule for let in lets for rule in let.rules), *rule_base.all_rules]
    computed = {name for rule in rules for name in rule.outcome_inputs}
    computed.update(name for let in lets if not let.rules for name in let.inputs)
    constants: dict[str, list[Any]] = {}
    for test in tests_in(test for rule in rules for test in rule.conditions):
        if test.column is None:
            computed.update(test.inputs)
        elif test.constants:
            constants.setdefault(test.column, []).extend(test.constants)
    return computed, constants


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
