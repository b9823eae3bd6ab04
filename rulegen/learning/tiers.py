"""Rules as tiers of risk, the highest first."""

from dataclasses import replace

import numpy as np

from rulegen.data.table import Examples
from rulegen.learning.objective import Aim
from rulegen.learning.postprocess import within_budget
from rulegen.model import Evidence, RuleBase
from rulegen.model.evidence import with_evidence
from rulegen.scoring.counting import recount

_MOST_SORTS = 5


def in_order_of_risk(
    rule_base: RuleBase, examples: Examples, positive: int, min_rows: int
) -> RuleBase:
    """The rules sorted by risk, less those that are no riskier than the ELSE.

    Sorting moves rows between rules that overlap, so it is repeated, and it may not settle.
    """
    sorts_left = _MOST_SORTS
    while rules := rule_base.rules:
        evidence = _evidence(recount(rule_base, examples))
        risks = np.array([e.probabilities[positive] * (e.counts[positive] > 0) for e in evidence])
        order = np.argsort(-risks[:-1], kind="stable")
        if risks[order[-1]] <= risks[-1]:
            order = np.delete(np.arange(len(rules)), order[-1])
        elif sorts_left and (np.diff(risks) > 0).any():
            sorts_left -= 1
        else:
            break
        rule_base = replace(rule_base, rules=tuple(rules[index] for index in order))
        rule_base = within_budget(rule_base, examples, min_rows)
    return rule_base


def recounted(rule_base: RuleBase, examples: Examples, aim: Aim) -> RuleBase:
    """A finished list with the counts of other rows; tiers of risk still fall."""
    counted = recount(rule_base, examples)
    return counted if aim.positive is None else with_falling_risks(counted, aim.positive)


def with_falling_risks(rule_base: RuleBase, positive: int) -> RuleBase:
    """No tier's probability above that of the tier before it, where sorting left one so."""
    evidence, ceiling = _evidence(rule_base), 1.0
    for index, found in enumerate(evidence[:-1]):
        shares = list(found.probabilities)
        if (excess := shares[positive] - ceiling) > 0:
            others = [at for at in range(len(shares)) if at != positive]
            seen = [at for at in others if found.counts[at]]
            takers = seen[:1] or others  # Classes with no rows must keep one shared figure.
            shares[positive] = ceiling
            for at in takers:
                shares[at] = round(shares[at] + excess / len(takers), 9)
            evidence[index] = replace(found, probabilities=tuple(shares))
        ceiling = shares[positive]
    return with_evidence(rule_base, evidence)


def _evidence(rule_base: RuleBase) -> list[Evidence]:
    return [rule.evidence for rule in rule_base.all_rules if rule.evidence]
