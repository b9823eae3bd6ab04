"""A rule's counts and probabilities, and whether they are stale."""

from collections.abc import Sequence
from dataclasses import replace

from rulegen.errors import RuleError
from rulegen.model import Evidence, RuleBase, Task
from rulegen.model.fingerprints import fingerprint, logic_so_far

SMOOTHING_ROWS = 2.0


def class_evidence(
    counts: Sequence[Sequence[int]], weighted: Sequence[Sequence[float]] | None = None
) -> list[Evidence]:
    """Evidence for each rule from its rows of each class, shape (rules + ELSE, classes).

    `weighted` holds the same cells summed by row weight, and sets the probabilities if given.

    >>> class_evidence([[8, 0], [2, 10]])[0].probabilities
    (0.9, 0.1)
    """
    mass = counts if weighted is None else weighted
    totals = [sum(cells) for cells in zip(*mass, strict=True)]
    whole = sum(totals) or 1
    prior = [total / whole for total in totals]
    return [
        Evidence(sum(rows), tuple(rows), _probabilities(rows, cells, prior))
        for rows, cells in zip(counts, mass, strict=True)
    ]


def _probabilities(
    rows: Sequence[int], mass: Sequence[float], prior: Sequence[float]
) -> tuple[float, ...]:
    """Class shares drawn towards the prior, as short decimals that add up to one."""
    absent = [share for count, share in zip(rows, prior, strict=True) if not count]
    pooled = sum(absent) / max(len(absent), 1)
    seen = sum(rows) if sum(mass) else 0
    per_weight = seen / (sum(mass) or 1)
    shares = [
        (weight * per_weight + SMOOTHING_ROWS * (share if count else pooled))
        / (seen + SMOOTHING_ROWS)
        for count, weight, share in zip(rows, mass, prior, strict=True)
    ]
    # Only a class that no rule has rows of has no share, and that needs no digits.
    digits, least = 3, min(filter(None, shares), default=1.0)
    while digits < 6 and least * 10**digits < 5:
        digits += 1
    units = [max(1, round(share * 10**digits)) if share else 0 for share in shares]
    largest = max(range(len(units)), key=lambda index: (rows[index] > 0, units[index]))
    if any(rows):  # With no rows every class keeps the one shared figure.
        units[largest] += 10**digits - sum(units)
        return tuple(unit / 10**digits for unit in units)
    return (1 / len(units),) * len(units)


def with_evidence(rule_base: RuleBase, evidence: Sequence[Evidence]) -> RuleBase:
    """The rule base with fresh, fingerprinted evidence on each rule and on the ELSE."""
    *rules, default = (
        replace(rule, evidence=replace(found, fingerprint=fingerprint(logic, found, rule_base)))
        for rule, found, logic in zip(
            rule_base.all_rules, evidence, logic_so_far(rule_base), strict=True
        )
    )
    return replace(rule_base, rules=tuple(rules), default=default)


def split_by_rows(found: Evidence) -> tuple[list[int], float | None]:
    """The classes that a file lists for a rule, and the probability that the others share.

    >>> split_by_rows(Evidence(9, (0, 9, 0), (0.05, 0.9, 0.05)))
    ([1], 0.05)
    """
    listed = [index for index, count in enumerate(found.counts) if count]
    shared = {p for count, p in zip(found.counts, found.probabilities, strict=True) if not count}
    if len(shared) == 1 and len(found.counts) - len(listed) > 1:
        return listed, shared.pop()
    return list(range(len(found.counts))), None


def first_stale(rule_base: RuleBase) -> int | None:
    """The index in `all_rules` of the first rule whose evidence is absent or out of date."""
    cached = vars(rule_base)  # Where a cached property would keep it: it hashes every rule.
    if "first_stale" not in cached:
        cached["first_stale"] = _first_stale(rule_base)
    return cached["first_stale"]


def _first_stale(rule_base: RuleBase) -> int | None:
    logics = logic_so_far(rule_base)
    for index, (rule, logic) in enumerate(zip(rule_base.all_rules, logics, strict=True)):
        found = rule.evidence
        if found is None or found.fingerprint != fingerprint(logic, found, rule_base):
            return index
    return None


def probability_table(rule_base: RuleBase) -> list[tuple[float, ...]]:
    """Each rule's class probabilities, the ELSE's last. Refuses stale or absent ones."""
    if rule_base.task is Task.REGRESSION:
        raise RuleError("a regression has no class probabilities")
    stale = first_stale(rule_base)
    if stale is not None:
        rule = rule_base.all_rules[stale]
        fault = "has no counts" if rule.evidence is None else "has counts from before an edit"
        raise RuleError(f"no probabilities: {rule.name} {fault}; run `rulegen refit` to recount")
    return [rule.evidence.probabilities for rule in rule_base.all_rules if rule.evidence]
