"""Risk: the chance of a rule base's positive class."""

from collections.abc import Iterable
from dataclasses import replace

from rulegen.model import Origin, Rule, RuleBase
from rulegen.model.evidence import first_stale


def printed_risks(rule_base: RuleBase) -> list[float | None]:
    """The risk that stands beside each rule, the ELSE last, be it stale or not."""
    if rule_base.positive is None:
        return [None] * len(rule_base.all_rules)
    at = rule_base.classes.index(rule_base.positive)
    found = (rule.evidence for rule in rule_base.all_rules)
    return [None if each is None else float(each.probabilities[at]) for each in found]


def risk_fault(rule_base: RuleBase) -> str | None:
    """Why rules that are there to give a risk cannot, if that is so."""
    if rule_base.positive is None or rule_base.scorecard:
        return None
    if (stale := first_stale(rule_base)) is None:
        return None
    rule = rule_base.all_rules[stale]
    fault = "has no counts" if rule.evidence is None else "has counts from before an edit"
    return f"{rule.name} {fault}; run `rulegen refit` to recount"


def are_risk_tiers(origin: Origin | None) -> bool:
    return origin is not None and origin.options.get("objective") == "risk"


def with_positive_from_origin(rule_base: RuleBase) -> RuleBase:
    """Format 1 has no POSITIVE: only its ORIGIN says that the rules are tiers of risk."""
    options = rule_base.origin.options if rule_base.origin else {}
    classes = rule_base.classes
    if rule_base.positive is not None or not are_risk_tiers(rule_base.origin) or not classes:
        return rule_base
    given = options.get("positive")
    for label in classes if given is not None else ():
        spellings = [str(label)]
        if not isinstance(label, str):
            spellings.append(str(label).lower().removesuffix(".0"))
        if str(given) in spellings:
            return replace(rule_base, positive=label)
    return replace(rule_base, positive=classes[_rarest(rule_base, bool(options.get("weights")))])


def _rarest(rule_base: RuleBase, is_weighted: bool) -> int:
    """The class that the learner took by default."""
    classes = rule_base.classes

    def rows(rules: Iterable[Rule], at: int) -> int:
        return sum(rule.evidence.counts[at] for rule in rules if rule.evidence)

    def order(at: int) -> tuple[bool, bool, int, bool]:
        total, falls = rows(rule_base.all_rules, at), True
        if is_weighted:  # The counts are not, but the class's chance falls down the tiers.
            tiers = (rule for rule in rule_base.all_rules if not rule.pinned)
            shares = [rule.evidence.probabilities[at] for rule in tiers if rule.evidence]
            falls = bool(shares) and shares[0] > shares[-1]
        return not total, not falls, total, not total and classes[at] == rule_base.default.outcome

    return min(range(len(classes)), key=order)
