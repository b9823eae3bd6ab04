"""How names, values, conditions and outcomes are spelt in the rule language."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from typing import Any

from rulegen.model import (
    ELSE,
    Condition,
    Formula,
    Interval,
    Member,
    Missing,
    Outcome,
    Range,
    Rule,
    Term,
    Value,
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

    >>> outcome_text(Formula(3.0, (Term(-0.5, "age", fill=40.0),)))
    '3 - 0.5 * FILL(age, 40)'
    >>> outcome_text(Formula(3.0, (Term(2.0, "age"),), low=40.0, high=150.0))
    'MIN(MAX(3 + 2 * age, 40), 150)'
    """
    if isinstance(outcome, Formula):
        text = sum_text(outcome.terms, _operand_text, outcome.intercept, space)
        for function, bound in outcome.bounds:
            text = f"{function}({text}, {number_text(bound)})"
        return text
    return str(outcome) if type(outcome) is int else value_text(outcome)


def _operand_text(term: Term) -> str:
    name = name_text(term.input)
    return name if term.fill is None else f"FILL({name}, {number_text(term.fill)})"


def sum_text(
    terms: Sequence[Term],
    operand: Callable[[Term], str],
    constant: float = 0.0,
    space: str = " ",
    spell: Callable[[float], str] = number_text,
) -> str:
    """A constant and terms joined by their signs; `operand` spells a term's input."""
    text = spell(constant) if constant else ""
    # Without its coefficient a lone input would read as a range, not as a sum.
    is_lone = len(terms) == 1 and not constant
    for term in terms:
        size = abs(term.coefficient)
        product = operand(term)
        if size != 1 or is_lone:
            product = f"{spell(size)} * {product}"
        sign = "-" if term.coefficient < 0 else "+"
        text += f"{space}{sign} {product}" if text else f"{sign.strip('+')}{product}"
    return text


def interval_text(subject: str, interval: Interval, spell: Callable[[Any], str]) -> str:
    """A subject compared with one bound, or between two."""
    if interval.high is None:
        return f"{subject} {'>=' if interval.low_closed else '>'} {spell(interval.low)}"
    upper = f"{subject} {'<=' if interval.high_closed else '<'} {spell(interval.high)}"
    if interval.low is None:
        return upper
    return f"{spell(interval.low)} {'<=' if interval.low_closed else '<'} {upper}"


def list_text(texts: Iterable[str], space: str = " ") -> str:
    return f"({f',{space}'.join(texts)})"


def condition_text(condition: Condition, space: str = " ") -> str:
    """One condition. `space` goes where a long line may be broken.

    >>> condition_text(Range("score", Interval(high=600.0, high_closed=False), or_missing=True))
    '(score < 600 OR score IS MISSING)'
    """
    if isinstance(condition, Missing):
        return f"{name_text(condition.input)} IS {'NOT ' if condition.negated else ''}MISSING"
    if isinstance(condition, Member):
        subject = name_text(condition.input)
        test = f"{subject} {_membership_text(condition, space)}"
    else:
        if isinstance(condition, Range):
            subject = name_text(condition.input)
        else:
            subject = sum_text(condition.terms, _operand_text, space=space)
        test = interval_text(subject, condition.interval, value_text)
    if not condition.or_missing:
        return test
    again = subject.replace(space, " ") if len(subject) <= _SHORT_SUM else subject
    return f"({test}{space}OR {again} IS MISSING)"


def _membership_text(member: Member, space: str) -> str:
    if len(member.values) == 1:
        return f"{'!=' if member.negated else '='} {value_text(member.values[0])}"
    values = list_text(map(value_text, member.values), space)
    return f"{'NOT IN' if member.negated else 'IN'} {values}"


def rule_clauses(rule: Rule, outcome: str, space: str = " ") -> list[str]:
    """A rule's IF, each AND, and its THEN, given the text of its outcome."""
    if rule.name == ELSE:
        return [f"ELSE {outcome}"]
    first, *others = [condition_text(each, space) for each in rule.conditions] or ["TRUE"]
    opening = f"{name_text(rule.name, KEYWORDS)}: IF {first}"
    return [opening, *(f"AND {other}" for other in others), f"THEN {outcome}"]


def rule_text(rule: Rule) -> str:
    """A rule's name, conditions and outcome on one line.

    >>> rule_text(Rule("R1", (Member("job", ("none",)), Missing("age")), "refer"))
    'R1: IF job = "none" AND age IS MISSING THEN "refer"'
    """
    return " ".join(rule_clauses(rule, outcome_text(rule.outcome)))
