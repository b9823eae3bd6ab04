"""What the comment keeps of the logic: rules that are not in normal form, and unused named values.

A stored rule is handed back only while the SQL still means the same, so it never hides an edit.
"""

from collections import defaultdict, deque
from collections.abc import Container, Iterable, Sequence
from dataclasses import astuple, fields, is_dataclass, replace
from datetime import date, datetime
from itertools import chain
from typing import Any

from rulegen import model
from rulegen.formats.sql.normal_form import (
    Conjunction,
    normal_operand,
    normal_outcome,
    normal_rule,
)
from rulegen.model import (
    AnyOf,
    Condition,
    Formula,
    Function,
    Interval,
    Kind,
    Let,
    Member,
    Missing,
    Place,
    Points,
    Range,
    Rule,
    RuleBase,
    RuleList,
    Sum,
    Term,
)
from rulegen.model.expression_checks import Declared, condition_faults

_NODES = {
    name: getattr(model, name)
    for name in (
        *("Constant", "Negation", "Arithmetic", "Call", "Term", "Sum", "Formula", "Interval"),
        *("Range", "Member", "Missing", "Substring", "Comparison", "AnyOf", "RuleList"),
    )
}


def _meaning(conditions: Conjunction) -> object:
    """Equal for two normal forms that differ only in their order."""

    def of(test: Condition) -> object:
        match test:
            case Member(operand, values, negated, or_missing):
                return operand, frozenset(values), negated, or_missing
            case AnyOf(alternatives):
                return frozenset(map(_meaning, alternatives))
        return test

    return frozenset(map(of, conditions))


def _unusual(rules: Sequence[Rule], known: Declared) -> list[Rule]:
    """The rules that are not in normal form, and those that SQL would take for one of them."""
    forms = [normal_rule(rule, known) for rule in rules]
    pairs = list(zip(rules, forms, strict=True))
    meanings = {_meaning(form.conditions) for rule, form in pairs if form != rule}
    return [rule for rule, form in pairs if meanings and _meaning(form.conditions) in meanings]


def spellings_json(rule_base: RuleBase) -> dict[str, Any]:
    """The comment's entries. A plain list has them in the form that release 0.1.0 reads."""
    known = rule_base.declared
    if rule_base.is_plain_list:
        unusual = _unusual(rule_base.rules, known)
        return {"spellings": [list(map(_plain_json, rule.conditions)) for rule in unusual]}
    lets, whole = {}, []
    # The SQL is sure to hold only what the normal forms read.
    needed = {name for rule in rule_base.all_rules for name in normal_rule(rule, known).inputs}
    for let in reversed(rule_base.lets):
        if let.formula:
            form = replace(let, definition=Formula(normal_operand(let.formula.operand)))
        else:
            form = let.with_rules(normal_rule(rule, known) for rule in let.rules)
        needed.update(form.inputs if let.name in needed else ())
        whole += [let.name] * (let.name not in needed)
        if let.name not in needed or form != let or not (let.rules or let.formula):
            lets[let.name] = _json(let.definition)
    written = _json(tuple(_unusual(rule_base.all_rules, known)))
    return {"written_rules": written, "written_lets": lets, "unused_lets": whole}


def _plain_json(test: Condition) -> list[Any]:
    operand, *rest = astuple(test)
    return (
        ["WeightedSum", operand[0], *rest] if test.terms else [type(test).__name__, operand, *rest]
    )


def _json(node: Any) -> Any:
    match node:
        case tuple():
            return list(map(_json, node))
        case date():
            return {type(node).__name__: [node.isoformat()]}
        case Rule():
            return {"Rule": _json((node.conditions, node.outcome))}
        case Points():
            return {"Points": _json((node.start, node.rules))}
        case _ if is_dataclass(node):
            return {type(node).__name__: [_json(getattr(node, f.name)) for f in fields(node)]}
    return node


def _from_json(stored: Any) -> Any:
    if isinstance(stored, list):
        return tuple(map(_from_json, stored))
    if not isinstance(stored, dict):
        return stored
    [(name, values)] = stored.items()
    match name, [*_from_json(values)]:
        case (("date" | "datetime"), [text]):
            return (date if name == "date" else datetime).fromisoformat(text)
        case "Rule", [conditions, outcome]:
            return Rule("", conditions, outcome)
        case "Call", [function, arguments]:
            return model.Call(Function(function), arguments)
        case "Substring", [operand, place, *rest]:
            return model.Substring(operand, Place(place), *rest)
        case "Points", given:
            return Points(*given)
        case _, given:
            return _NODES[name](*map(_with_floats, given))


def _with_floats(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_with_floats, value))
    return float(value) if type(value) is int else value


def _plain_condition(inputs: Declared, shape: str, subject: Any, *rest: Any) -> Condition:
    if shape == "Missing":
        return Missing(inputs[subject].name, bool(*rest))
    detail, *flags = rest
    flags = [bool(flag) for flag in flags]
    if shape == "WeightedSum":
        terms = tuple(Term(factor, inputs[name].name, fill) for factor, name, fill in subject)
        return Range(Sum(terms), Interval(*detail), *flags)
    temporal = {Kind.DATE: date, Kind.TIMESTAMP: datetime}.get(inputs[subject].kind)
    if temporal:
        detail = [temporal.fromisoformat(v) if isinstance(v, str) else v for v in detail]
    if shape == "Range":
        return Range(subject, Interval(*detail), *flags)
    return Member(subject, tuple(detail), *flags)


class Spellings:
    """What `spellings_json` stored. `unused` has the named values that the SQL may lack."""

    def __init__(self, comment: dict[str, Any], known: Declared) -> None:
        rules = [
            Rule("", tuple(_plain_condition(known, *entry) for entry in entries), None)
            for entries in comment.get("spellings", ())
        ]
        rules += _from_json(comment.get("written_rules", []))
        self._lets = {
            name: Let(name, _from_json(definition))
            for name, definition in comment.get("written_lets", {}).items()
        }
        for rule in (*rules, *(rule for let in self._lets.values() for rule in let.rules)):
            for fault in chain.from_iterable(condition_faults(x, known) for x in rule.conditions):
                raise ValueError(fault)
        self._forms = {
            name: [(normal_rule(rule, known), rule) for rule in written]
            for name, written in [(None, rules), *((n, x.rules) for n, x in self._lets.items())]
        }
        self._formulas = {
            name: normal_operand(let.formula.operand)
            for name, let in self._lets.items()
            if let.formula
        }
        self.unused = [self._lets[name] for name in comment.get("unused_lets", ())]

    def rules(self, read: Iterable[Rule], changed: Container[str], let: str | None) -> list[Rule]:
        """The rules of a list as they were written, but for those that read a `changed` input."""
        waiting: dict[object, deque[tuple[Rule, Rule]]] = defaultdict(deque)
        for form, written in self._forms.get(let, ()):
            if not any(name in changed for name in written.inputs):
                waiting[_meaning(form.conditions)].append((form, written))
        found = []
        for rule in read:
            if waiting and (alike := waiting.get(_meaning(rule.conditions))):
                form, written = alike.popleft()
                is_same = written.formula and form.outcome == rule.outcome
                # A formula is linear only where the conditions rule out a gap in it.
                outcome = normal_outcome(rule.outcome, written.conditions)
                outcome = written.outcome if is_same else outcome
                rule = replace(rule, conditions=written.conditions, outcome=outcome)
            found.append(rule)
        return found

    def let(self, read: Let, changed: Container[str]) -> Let:
        definition, stored = read.definition, self._lets.get(read.name)
        match definition, stored:
            case Formula(operand), Let(name, written) if self._formulas.get(name) == operand:
                return replace(read, definition=written)
            case Formula(model.Constant(float() as n)), Let(_, Points(rules=())) if n.is_integer():
                return replace(read, definition=Points(int(n), ()))
            case RuleList(rules) | Points(_, rules), _:
                return read.with_rules(self.rules(rules, changed, read.name))
        return read
