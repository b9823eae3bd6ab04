"""The one printer of conditions and expressions. A language is a table of spellings for it.

A spelling is a format string, keyed by the rule language's own word:

    + - * /  < <= > >= = !=  AND  OR     two operands; a longer chain is folded from the left
    NEGATIVE  ABS  FLOOR                 one operand
    FILL  DAYS                           two operands
    MIN  MAX                             all operands, joined with the spelling of ","
    IS MISSING  IS NOT MISSING           one operand
    IN  NOT IN                           an operand, and its values joined likewise
    STARTS WITH  ENDS WITH  CONTAINS     an operand and a text; each also with NOT before it
    BETWEEN                              a bound, < or <=, an operand, < or <=, a bound

The table alone serves a language in which a test on a missing value is false. Another overrides
the method for each test that needs a guard. A long line may break at a SOFT_SPACE.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any, assert_never

from rulegen.model import (
    AnyOf,
    Arithmetic,
    Call,
    Comparison,
    Condition,
    Constant,
    Formula,
    Function,
    Interval,
    Member,
    Missing,
    Negation,
    Operand,
    Outcome,
    Range,
    Substring,
    Sum,
)

WIDTH = 100
SOFT_SPACE = "\0"
"""A space at which `wrap` may break a line. Quoted text never holds it unescaped."""

COMMON_SPELLINGS = {
    **{sign: f"{{}} {sign} {{}}" for sign in ("*", "<", "<=", ">", ">=")},
    **{sign: f"{{}}{SOFT_SPACE}{sign} {{}}" for sign in ("+", "-", "AND", "OR")},
    ",": f"{{}},{SOFT_SPACE}{{}}",
    "NEGATIVE": "-{}",
}


class Printer:
    """Spells logic, given the table and how to write a name and a constant."""

    def __init__(
        self,
        spellings: Mapping[str, str],
        name: Callable[[str], str],
        literal: Callable[[Any], str],
    ) -> None:
        self.spellings, self.name, self.literal = spellings, name, literal

    def spell(self, word: str, *parts: str) -> str:
        return self.spellings[word].format(*parts)

    def joined(self, word: str, parts: Iterable[str]) -> str:
        """Parts with the infix spelling of a word between them."""
        return self.spell(word, "", "").join(parts)

    def outcome(self, outcome: Outcome) -> str:
        if isinstance(outcome, Formula):
            return self.operand(outcome.operand)
        return self.literal(outcome)

    def operand(self, operand: Operand) -> str:
        match operand:
            case str():
                return self.name(operand)
            case Constant(value):
                return self.literal(value)
            case Negation(inner):
                is_simple = isinstance(inner, str | Call)
                return self.spell("NEGATIVE", self._bracketed(inner, not is_simple))
            case Arithmetic():
                return self.arithmetic(operand)
            case Call():
                return self.call(operand)
            case Sum():
                return self.sum(operand)
            case _:
                assert_never(operand)

    def arithmetic(self, chain: Arithmetic) -> str:
        """Brackets keep the order of the operations, on which rounding depends."""

        def part(operand: Operand) -> str:
            if isinstance(operand, Arithmetic):
                return self._bracketed(operand, chain.is_product or not operand.is_product)
            return self._bracketed(operand, isinstance(operand, Sum))

        first, *others = map(part, chain.operands)
        steps = zip(chain.operators, others, strict=True)
        return reduce(lambda text, step: self.spell(step[0], text, step[1]), steps, first)

    def call(self, call: Call) -> str:
        arguments = [self.operand(argument) for argument in call.arguments]
        if call.function in (Function.MIN, Function.MAX):
            arguments = [unwrapped(self.spell(",", "", "")).join(arguments)]
        return self.spell(call.function, *arguments)

    def sum(self, total: Sum) -> str:
        return self.operand(total.expanded())

    def _bracketed(self, operand: Operand, is_needed: bool) -> str:
        return f"({self.operand(operand)})" if is_needed else self.operand(operand)

    def condition(self, condition: Condition) -> str:
        """Text that holds just where the condition does, and is safe to join with AND."""
        match condition:
            case Range():
                return self.range(condition)
            case Member():
                return self.member(condition)
            case Missing():
                return self.missing(condition)
            case Substring():
                return self.substring(condition)
            case Comparison():
                return self.comparison(condition)
            case AnyOf():
                return f"({self.any_of(condition)})"
            case _:
                assert_never(condition)

    def range(self, test: Range) -> str:
        return self.or_missing(self.within(self.operand(test.operand), test.interval), test)

    def within(self, subject: str, span: Interval) -> str:
        """A subject compared with one bound, or between two."""
        if span.high is None:
            return self.spell(">=" if span.low_closed else ">", subject, self.literal(span.low))
        upper, high = "<=" if span.high_closed else "<", self.literal(span.high)
        if span.low is None:
            return self.spell(upper, subject, high)
        lower = "<=" if span.low_closed else "<"
        return self.spell("BETWEEN", self.literal(span.low), lower, subject, upper, high)

    def member(self, test: Member) -> str:
        words = ("=", "!=") if len(test.values) == 1 else ("IN", "NOT IN")
        values = self.joined(",", map(self.literal, test.values))
        text = self.spell(words[test.negated], self.operand(test.operand), values)
        return self.or_missing(text, test)

    def or_missing(self, text: str, test: Range | Member) -> str:
        """A test's text, widened to missing values if it passes them."""
        if not test.or_missing:
            return text
        absent = test.operand.unfilled if isinstance(test.operand, Sum) else [test.operand]
        return f"({self.joined('OR', [text, *(self.missing(Missing(each)) for each in absent)])})"

    def missing(self, test: Missing) -> str:
        word = "IS NOT MISSING" if test.negated else "IS MISSING"
        return self.spell(word, self.operand(test.operand))

    def substring(self, test: Substring) -> str:
        word = f"NOT {test.place}" if test.negated else test.place
        return self.spell(word, self.operand(test.operand), self.literal(test.text))

    def comparison(self, test: Comparison) -> str:
        return self.spell(test.operator, self.operand(test.left), self.operand(test.right))

    def any_of(self, test: AnyOf) -> str:
        """The alternatives, with no brackets round the whole."""
        texts = []
        for tests in test.alternatives:
            text = self.joined("AND", map(self.condition, tests))
            texts.append(f"({text})" if len(tests) > 1 else text)
        return self.joined("OR", texts)


def wrap(text: str, indent: str) -> str:
    """Break `text` at soft spaces to fit the width; `indent` starts each further line."""
    first, *pieces = text.split(SOFT_SPACE)
    lines = [first]
    for piece in pieces:
        if len(lines[-1]) + 1 + len(piece) <= WIDTH:
            lines[-1] += f" {piece}"
        else:
            lines.append(indent + piece)
    return "\n".join(lines)


def unwrapped(text: str) -> str:
    """`text` on one line."""
    return text.replace(SOFT_SPACE, " ")
