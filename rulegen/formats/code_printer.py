"""What the exports to programming languages share.

In them a missing number is NaN, which arithmetic hands on and which fails every comparison but
!=. Anything else missing is the language's null. Their tables of spellings have these words too:

    IS NAN  IS NOT NAN     one operand: IS MISSING, for a number
    IS  IS NOT             = and !=, for a boolean
    DIVISOR                one operand, made NaN where it is zero
    NAN                    no operand
    OR NULL                one operand, made null where it is NaN
"""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, assert_never

from rulegen.formats.printer import Printer
from rulegen.model import (
    AnyOf,
    Call,
    Comparison,
    Condition,
    Constant,
    Formula,
    Function,
    Input,
    Kind,
    Let,
    Member,
    Missing,
    Operand,
    Outcome,
    Range,
    RuleBase,
    Substring,
    alternatives_in,
)
from rulegen.model.expression_checks import Declared
from rulegen.model.program import operand_kind


def variable_names(names: Iterable[str], reserved: Container[str]) -> dict[str, str]:
    """A distinct local variable for each name. None starts with an underscore.

    >>> variable_names(["a b", "a_b", "class", "1st"], {"class"})
    {'a b': 'a_b', 'a_b': 'a_b_2', 'class': 'class_', '1st': 'x_1st'}
    """
    variables, taken = {}, set()
    suffixes = count(2)
    for name in names:
        # Python reads names in this normal form, so two that differ only by it would be one.
        letters = re.findall(r"\w+", unicodedata.normalize("NFKC", name))
        word = "_".join(part for part in letters if f"x{part}".isidentifier()).strip("_")[:60]
        if not word.isidentifier():
            word = f"x_{word}".rstrip("_")
        if word in reserved:
            word += "_"
        variable = word
        while variable in taken:
            variable = f"{word.rstrip('_')}_{next(suffixes)}"
        taken.add(variable)
        variables[name] = variable
    return variables


def guarded_operands(test: Condition, known: Declared) -> list[Operand]:
    """What must be seen not to be missing before a test, which would otherwise pass or raise."""
    match test:
        case Member() | Missing() | AnyOf():
            return []
        case Range(operand):
            # It always has its guard, which tells it from one that passes a missing value.
            return [] if operand_kind(operand, known) is Kind.NUMBER else [operand]
        case Comparison(left, operator, _) if (
            operator != "!=" and operand_kind(left, known) is Kind.NUMBER
        ):
            return []
        case Comparison() | Substring():
            return [each for each in test.operands if not _is_filled(each)]
        case _:
            assert_never(test)


def _is_filled(operand: Operand) -> bool:
    match operand:
        case Call(Function.FILL, (_, Constant())):
            return True
    return False


class CodePrinter(Printer):
    """Spells the logic of one rule base, with a variable for each input and named value."""

    def __init__(
        self,
        rule_base: RuleBase,
        spellings: Mapping[str, str],
        literal: Callable[[Any], str],
        reserved: Container[str],
    ) -> None:
        self.known, for_values = rule_base.declared, rule_base.needed_for(rule_base.lets_by_name)
        used = {each.name for each in rule_base.used_inputs}
        self.spare_inputs = for_values.difference(used, rule_base.lets_by_name)
        """The inputs that only named values read, on which no outcome depends."""
        self.inputs: list[Input] = [
            each for each in rule_base.inputs if each.name in used or each.name in for_values
        ]
        names = [*(each.name for each in self.inputs), *rule_base.lets_by_name]
        super().__init__(spellings, variable_names(names, reserved).__getitem__, literal)

    def is_number(self, operand: Operand) -> bool:
        return operand_kind(operand, self.known) is Kind.NUMBER

    def spell(self, word: str, *parts: str) -> str:
        if word == "/" and not re.fullmatch(r"-?[0.]*[1-9][\d.e-]*", divisor := parts[1]):
            bare = divisor[1:-1] if divisor.startswith("(") else divisor
            parts = (parts[0], self.spell("DIVISOR", bare))
        return super().spell(word, *parts)

    def result(self, outcome: Outcome) -> str:
        """An outcome as the caller gets it, with null for any that is missing."""
        is_computed = isinstance(outcome, Formula) and self.is_number(outcome.operand)
        return (
            self.spell("OR NULL", self.outcome(outcome)) if is_computed else self.outcome(outcome)
        )

    def value(self, outcome: Outcome, let: Let) -> str:
        """An outcome as a named value's variable holds it."""
        is_nan = outcome is None and self.is_number(let.name)
        return self.spell("NAN") if is_nan else self.outcome(outcome)

    def tests(self, conditions: Sequence[Condition]) -> list[str]:
        """What an `if` joins with AND."""
        if len(alternatives := alternatives_in(conditions)) > 1:
            return [self.any_of(AnyOf(alternatives))]
        return [*map(self.condition, conditions)] or [self.literal(True)]

    def missing(self, test: Missing) -> str:
        word = f"IS {'NOT ' * test.negated}{'NAN' if self.is_number(test.operand) else 'MISSING'}"
        return self.spell(word, self.operand(test.operand))

    def member(self, test: Member) -> str:
        kind = operand_kind(test.operand, self.known)
        # Left alone, a missing value fails IN and passes NOT IN.
        names_missing = test.negated != test.or_missing
        values = [*test.values, *[None] * (names_missing and kind is not Kind.NUMBER)]
        words = ("IS", "IS NOT") if kind is Kind.BOOLEAN else ("=", "!=")
        word = (("IN", "NOT IN") if len(values) > 1 else words)[test.negated]
        listed = self.joined(",", map(self.literal, values))
        text = self.spell(word, self.operand(test.operand), listed)
        if names_missing and kind is Kind.NUMBER:
            guard = self.missing(Missing(test.operand, test.negated))
            return f"({self.spell('AND' if test.negated else 'OR', text, guard)})"
        return text

    def range(self, test: Range) -> str:
        if self.is_number(test.operand):
            return super().range(test)
        text = self.within(self.operand(test.operand), test.interval)
        if test.or_missing:
            return f"({self.spell('OR', self.missing(Missing(test.operand)), text)})"
        return self._guarded(text, test)

    def substring(self, test: Substring) -> str:
        return self._guarded(super().substring(test), test)

    def comparison(self, test: Comparison) -> str:
        return self._guarded(super().comparison(test), test)

    def _guarded(self, text: str, test: Condition) -> str:
        guards = [self.missing(Missing(each, True)) for each in guarded_operands(test, self.known)]
        return f"({self.joined('AND', [*guards, text])})" if guards else text
