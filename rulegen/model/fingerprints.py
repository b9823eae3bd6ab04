"""Hashes of rules' logic. Stored files hold them, so every byte here is part of the format."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2s
from typing import assert_never

from rulegen.model import (
    AnyOf,
    Arithmetic,
    Call,
    Comparison,
    Condition,
    Constant,
    Evidence,
    Formula,
    Let,
    Member,
    Missing,
    Negation,
    Operand,
    Outcome,
    Points,
    Range,
    Rule,
    RuleBase,
    RuleList,
    Substring,
    Sum,
)


def logic_digest(rule: Rule) -> str:
    """A short hash of one rule's conditions and outcome, by which it is known when moved."""
    return logic_digests([rule])[0]


def logic_digests(rules: Sequence[Rule]) -> list[str]:
    """That of each rule. A condition that several share is spelt once."""
    tests = {id(test): test for rule in rules for test in rule.conditions}
    spelt = {key: ascii(_condition_key(test)) for key, test in tests.items()}
    keys = (
        (sorted(spelt[id(test)] for test in rule.conditions), _outcome_key(rule.outcome))
        for rule in rules
    )
    return [blake2s(ascii(key).encode(), digest_size=3).hexdigest() for key in keys]


def fingerprint(logic: bytes, found: Evidence, rule_base: RuleBase) -> str:
    """What ties a rule's figures to its entry in `logic_so_far`."""
    cells = zip(rule_base.classes, found.counts, found.probabilities, strict=False)
    figures = [_plain(found.rows), _plain(found.mean), _plain(found.rmse)]
    figures += sorted(ascii([_plain(part) for part in cell]) for cell in cells if cell[1])
    # Classes with no rows go unnamed, so that a label added further down leaves this rule fresh.
    shares = zip(found.counts, found.probabilities, strict=False)
    figures += sorted({_plain(share) for count, share in shares if share and not count})
    return blake2s(logic + ascii(figures).encode(), digest_size=3).hexdigest()


def logic_so_far(rule_base: RuleBase) -> Iterator[bytes]:
    """For each rule, a digest of its logic, of every rule's above it, and of all that they read."""
    readings: dict[str, object] = {
        each.name: (str(each.kind), sorted(map(_plain, each.missing)), each.keeps_blank)
        + (each.unit,) * bool(each.unit)
        for each in rule_base.used_inputs
    }
    for let in rule_base.used_lets:
        whole = (_let_key(let), [readings[name] for name in sorted(let.inputs)])
        readings[let.name] = blake2s(ascii(whole).encode()).hexdigest()
    running = blake2s()
    for rule in rule_base.all_rules:
        reading = [readings[name] for name in sorted(rule.inputs)]
        running.update(ascii((_rule_key(rule), reading)).encode())
        yield running.digest()


def _let_key(let: Let) -> object:
    match let.definition:
        case Formula() as formula:
            return _outcome_key(formula)
        case RuleList(rules):
            return ("list", [_rule_key(rule) for rule in rules])
        case Points(start, rules):  # Neither their order nor the scale changes which rule fires.
            return ("points", _plain(start), sorted(ascii(_rule_key(rule)) for rule in rules))
        case _:
            assert_never(let.definition)


def _rule_key(rule: Rule) -> tuple[object, ...]:
    return _conditions_key(rule.conditions), _outcome_key(rule.outcome)


def _conditions_key(conditions: Iterable[Condition]) -> list[str]:
    return sorted(ascii(_condition_key(condition)) for condition in conditions)


def _condition_key(condition: Condition) -> tuple[object, ...]:
    match condition:
        case Missing(operand, negated):
            return ("missing", _operand_key(operand), negated)
        case Member(operand, values, negated, or_missing):
            return ("in", _operand_key(operand), sorted(map(_plain, values)), negated, or_missing)
        case Range(operand, span, or_missing):
            bounds = (_plain(span.low), span.low_closed, _plain(span.high), span.high_closed)
            return ("within", _operand_key(operand), bounds, or_missing)
        case Substring(operand, place, text, negated):
            return (str(place), _operand_key(operand), text, negated)
        case Comparison(left, operator, right):
            return (operator, _operand_key(left), _operand_key(right))
        case AnyOf(alternatives):
            # Hashed, since quoting the quotes again at each level would double the length.
            keys = sorted(map(_conditions_key, alternatives))
            return ("or", blake2s(ascii(keys).encode()).hexdigest())
        case _:
            assert_never(condition)


def _outcome_key(outcome: Outcome) -> object:
    if not isinstance(outcome, Formula):
        return _plain(outcome)
    if (total := outcome.sum) is None:
        return ("formula", _operand_key(outcome.operand))
    bounds = [(str(function), _plain(bound)) for function, bound in outcome.bounds]
    return (_plain(total.intercept), _operand_key(Sum(total.terms)), *bounds)


def _operand_key(operand: Operand) -> object:
    match operand:
        case str():
            return operand
        case Constant(value):
            return (_plain(value),)
        case Negation(inner):
            return ("-", _operand_key(inner))
        case Arithmetic(operands, operators):
            return (operators, *map(_operand_key, operands))
        case Call(function, arguments):
            return (str(function), *map(_operand_key, arguments))
        case Sum(terms, intercept):
            keys = [(_plain(term.coefficient), term.input, _plain(term.fill)) for term in terms]
            return (_plain(intercept), keys) if intercept else keys
        case _:
            assert_never(operand)


def _plain(value: object) -> str:
    """One spelling for a value, whichever of Python's number types holds it."""
    if isinstance(value, str):
        return f"'{value}"
    if isinstance(value, (float, int)) and not isinstance(value, bool):
        return repr(float(value) + 0.0)
    return str(value)
