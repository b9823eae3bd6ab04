"""How names, values, conditions and outcomes are spelt in the rule language."""

import re
from collections.abc import Iterable
from datetime import date, datetime
from typing import assert_never

from rulegen.formats.printer import COMMON_SPELLINGS, SOFT_SPACE, Printer, unwrapped
from rulegen.model import (
    ELSE,
    Condition,
    Formula,
    Function,
    Let,
    Member,
    Missing,
    Operand,
    Outcome,
    Place,
    Points,
    Range,
    Rule,
    RuleList,
    Scale,
    Value,
    alternatives_in,
)

RESERVED = frozenset(
    {"AND", "BECAUSE", "BETWEEN", "ELSE", "FALSE", "IF", "IN", "INPUT", "IS", "MISSING", "NOT"}
    | {"NULL", "OR", "PINNED", "PREDICT", "THEN", "TRUE"}
)
"""Keywords that can name nothing unless in backticks."""

KEYWORDS = RESERVED | {
    *("BLANK", "BOOLEAN", "CATEGORY", "CLASSES", "COST", "DATE", "FILL", "FORMAT", "KEEP"),
    *("NUMBER", "ORIGIN", "TIMESTAMP"),
}
"""All keywords. Those that are not reserved can name an input, though not a rule."""

ESCAPES = {"\n": "n", "\r": "r", "\t": "t", "\\": "\\"}

_SHORT_SUM = 70
_BARE_NAME = re.compile(r"[^\W\d]\w*(?:[-.][^\W\d]\w*)*")


def quoted(text: str, quote: str = '"') -> str:
    """Text in quotes, with escapes that the rule language and Python read alike."""
    if not text.isprintable() or "\\" in text or quote in text:
        text = "".join(_escaped(character, quote) for character in text)
    return f"{quote}{text}{quote}"


def _escaped(character: str, quote: str) -> str:
    if character == quote or character in ESCAPES:
        return "\\" + ESCAPES.get(character, quote)
    if character.isprintable():
        return character
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def name_text(name: str, keywords: frozenset[str] = RESERVED) -> str:
    """A name, in backticks unless it is a plain word.

    >>> name_text("capital-gain"), name_text("loan amount"), name_text("then")
    ('capital-gain', '`loan amount`', '`then`')
    """
    # Matching without case folds a few letters, such as the dotted I, that upper() leaves.
    is_keyword = name.replace("\u0130", "I").replace("\u212a", "K").upper() in keywords
    return name if _BARE_NAME.fullmatch(name) and not is_keyword else quoted(name, "`")


def number_text(number: float) -> str:
    """The shortest decimal that reads back as the same double.

    >>> number_text(30.0), number_text(0.00002), number_text(1.5e300)
    ('30', '0.00002', '1.5e300')
    """
    digits, _, exponent = repr(float(number) + 0.0).partition("e")
    if not exponent:
        return digits.removesuffix(".0")
    if -8 <= int(exponent) < 0:
        sign = "-" if number < 0 else ""
        return f"{sign}0.{'0' * (-int(exponent) - 1)}{digits.lstrip('-').replace('.', '')}"
    return f"{digits}e{int(exponent)}"


def value_text(value: Value | None) -> str:
    """A value of an input.

    >>> value_text("O'Neil"), value_text(True), value_text(date(2026, 1, 31))
    ('"O\\'Neil"', 'TRUE', '2026-01-31')
    """
    if isinstance(value, str):
        return quoted(value)
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return value.isoformat() if isinstance(value, date) else number_text(value)


def label_text(label: Outcome) -> str:
    """An outcome of a classification, where 2 and 2.0 are told apart."""
    text = outcome_text(label)
    return f"{text}.0" if isinstance(label, float) and text.lstrip("-").isdigit() else text


def outcome_text(outcome: Outcome, space: str = " ") -> str:
    """What follows THEN. `space` goes where a long line may be broken.

    >>> from rulegen.model import Term
    >>> outcome_text(Formula.linear(3.0, (Term(-0.5, "age", fill=40.0),)))
    '3 - 0.5 * FILL(age, 40)'
    >>> outcome_text(Formula.linear(3.0, (Term(2.0, "age"),), low=40.0, high=150.0))
    'MIN(MAX(3 + 2 * age, 40), 150)'
    """
    if isinstance(outcome, Formula):
        return operand_text(outcome.operand, space)
    return str(outcome) if type(outcome) is int else value_text(outcome)


class _DslPrinter(Printer):
    def or_missing(self, text: str, test: Range | Member) -> str:
        """Here a sum is named whole."""
        if not test.or_missing:
            return text
        absent = self.missing(Missing(test.operand))
        is_short = len(self.operand(test.operand)) <= _SHORT_SUM
        return f"({self.spell('OR', text, unwrapped(absent) if is_short else absent)})"


_SPELLINGS = {
    **COMMON_SPELLINGS,
    **{word: f"{{}} {word} {{}}" for word in ("/", "=", "!=", *Place)},
    **{f"NOT {place}": f"{{}} NOT {place} {{}}" for place in Place},
    **{word: f"{word}({{}})" for word in Function},
    **{word: f"{word}({{}}, {{}})" for word in ("FILL", "DAYS")},
    "IN": "{} IN ({})",
    "NOT IN": "{} NOT IN ({})",
    "IS MISSING": "{} IS MISSING",
    "IS NOT MISSING": "{} IS NOT MISSING",
    "BETWEEN": "{} {} {} {} {}",
}
_PRINTER = _DslPrinter(_SPELLINGS, name_text, value_text)


def operand_text(operand: Operand, space: str = " ") -> str:
    """A name or an expression. `space` goes where a long line may be broken."""
    return _PRINTER.operand(operand).replace(SOFT_SPACE, space)


def scale_text(scale: Scale) -> str:
    """What follows the start of a scorecard's POINTS.

    >>> scale_text(Scale(0.02, 600.0, -20.0))
    'ODDS 0.02 AT 600 HALVE EVERY 20'
    """
    odds, at, every = map(number_text, (scale.odds, scale.at, abs(scale.doubling)))
    return f"ODDS {odds} AT {at} {'DOUBLE' if scale.doubling > 0 else 'HALVE'} EVERY {every}"


def let_opening(let: Let, space: str = " ") -> str:
    """All of a LET but its rules and its END."""
    text = f"LET {name_text(let.name)} ="
    match let.definition:
        case Formula(operand):
            return f"{text} {operand_text(operand, space)}"
        case RuleList():
            return text
        case Points(start, _, scale):
            return f"{text} POINTS {start}" + (f" {scale_text(scale)}" if scale else "")
        case _:
            assert_never(let.definition)


def list_text(texts: Iterable[str], space: str = " ") -> str:
    return f"({f',{space}'.join(texts)})"


def condition_text(condition: Condition, space: str = " ") -> str:
    """One condition. `space` goes where a long line may be broken.

    >>> from rulegen.model import Interval
    >>> condition_text(Range("score", Interval(high=600.0, high_closed=False), or_missing=True))
    '(score < 600 OR score IS MISSING)'
    """
    return _PRINTER.condition(condition).replace(SOFT_SPACE, space)


def rule_clauses(rule: Rule, outcome: str, space: str = " ") -> list[str]:
    """A rule's IF, each AND or OR, and its THEN, given the text of its outcome."""
    if rule.name == ELSE:
        return [f"ELSE {outcome}"]
    first, *others = [condition_text(each, space) for each in rule.conditions] or ["TRUE"]
    joint = "AND"
    if len(alternatives := alternatives_in(rule.conditions)) > 1:
        # Alone, an OR needs no brackets.
        first, *others = (_alternative(each, space) for each in alternatives)
        joint = "OR"
    opening = f"{name_text(rule.name, KEYWORDS)}: IF {first}" if rule.name else f"IF {first}"
    return [opening, *(f"{joint} {other}" for other in others), f"THEN {outcome}"]


def _alternative(tests: tuple[Condition, ...], space: str) -> str:
    text = f"{space}AND ".join(condition_text(test, space) for test in tests)
    return f"({text})" if len(tests) > 1 else text


def rule_text(rule: Rule) -> str:
    """A rule's name, conditions and outcome on one line.

    >>> rule_text(Rule("R1", (Member("job", ("none",)), Missing("age")), "refer"))
    'R1: IF job = "none" AND age IS MISSING THEN "refer"'
    """
    return " ".join(rule_clauses(rule, outcome_text(rule.outcome)))
