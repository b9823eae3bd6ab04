"""Which way a rule leans, and the order that this asks of a list's figures.

A test leans up if it can only turn true as its input moves the way that raises the figure, and
down if it can only turn false. A list is monotone if each rule that leans up has a figure at
least as high as every later rule's, and each that leans down one at least as low.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from rulegen.model import Condition, Evidence, Input, Kind, Member, Missing, Range, Rule, RuleBase
from rulegen.model.algebra import conjoin
from rulegen.model.conditions import tests_in
from rulegen.model.evidence import first_stale, with_evidence

UP, DOWN = 1, -1
_IDLE_ROWS = 1e-9  # A rule with no rows takes the figure of any that it is pooled with.


def levels(declared: Input) -> tuple[str, ...] | tuple[bool, ...]:
    """The values of a category or a boolean, from the lowest."""
    return (False, True) if declared.kind is Kind.BOOLEAN else declared.categories


def leanings(test: Condition, declared: Input, with_gaps: bool) -> set[int]:
    """The ways that a test which reads a monotone input leans: none, one or, if unclear, both."""
    direction = declared.monotone
    assert direction
    gaps = set()  # Whether each value that counts as missing passes.
    match test:
        case Range(declared.name, span):
            passes = [span.low is None, True, span.high is None]
        case Missing(declared.name, negated):
            passes = [negated]
        case Member(declared.name, values, negated):
            passes = [*map(test.accepts, levels(declared))] or [False, True, False]
            if declared.kind is Kind.CATEGORY:
                gaps = {negated, *map(test.accepts, set(values) - {*levels(declared)})}
        case _:
            return {UP, DOWN}
    found = {(after - before) * direction.rising for before, after in pairwise(passes)}
    if with_gaps:
        gaps.add(test.accepts(None))
        found |= {(gap - known) * direction.missing for gap in gaps for known in passes}
    return found - {0}


def rule_leanings(rule: Rule, declared: Input, with_gaps: bool = True) -> set[int]:
    tests = (test for test in tests_in(rule.conditions) if declared.name in test.inputs)
    return {way for test in tests for way in leanings(test, declared, with_gaps)}


def pooled(rule_base: RuleBase, figures: Sequence[float], rows: Sequence[float]) -> list[float]:
    """The rules' figures, with those that stand against a direction replaced by their mean.

    This is the pooling of adjacent violators, on a partial order: the worst pair goes first.
    """
    pairs, means = list(_ordered_pairs(rule_base)), list(figures)
    pools = [[index] for index in range(len(figures))]
    while broken := [(high, low) for high, low in pairs if means[high] < means[low]]:
        high, low = min(broken, key=lambda pair: means[pair[0]] - means[pair[1]])
        pool = pools[high] + pools[low]
        weights = {index: rows[index] or _IDLE_ROWS for index in pool}
        mean = sum(figures[index] * weights[index] for index in pool) / sum(weights.values())
        for index in pool:
            pools[index], means[index] = pool, mean
    return means


def _ordered_pairs(rule_base: RuleBase) -> Iterator[tuple[int, int]]:
    """The indices of a rule and of one whose figure it must not be below."""
    rules = rule_base.all_rules
    for declared in filter(lambda each: each.monotone, rule_base.inputs):
        others = [[c for c in rule.conditions if declared.name not in c.inputs] for rule in rules]
        for index, rule in enumerate(rules):
            # A rule need not speak of gaps that an earlier one has taken.
            ways = rule_leanings(rule, declared, with_gaps=False) or rule_leanings(rule, declared)
            for later in range(index + 1, len(rules)) if len(ways) == 1 else ():
                if conjoin(others[index] + others[later]) is not None:
                    yield (index, later) if UP in ways else (later, index)


def with_monotone_risks(rule_base: RuleBase) -> RuleBase:
    """A counted list whose probabilities keep its inputs' directions. The counts stay true."""
    is_directed = any(declared.monotone for declared in rule_base.inputs)
    if not is_directed or rule_base.positive is None or rule_base.scorecard:
        return rule_base
    if first_stale(rule_base) is not None:
        return rule_base
    at = rule_base.classes.index(rule_base.positive)
    evidence = [rule.evidence for rule in rule_base.all_rules if rule.evidence]
    own = [found.probabilities[at] for found in evidence]
    risks = pooled(rule_base, own, [found.rows for found in evidence])
    digits = max(len(f"{risk:.9f}".rstrip("0")) - 2 for risk in own)
    shown = (with_risk(e, at, round(r, digits)) for e, r in zip(evidence, risks, strict=True))
    return with_evidence(rule_base, list(shown))


def with_risk(found: Evidence, positive: int, risk: float) -> Evidence:
    """Evidence with another probability for one class; the other classes make up the change."""
    shares = list(found.probabilities)
    if risk == shares[positive]:
        return found
    # In proportion, so that classes with no rows keep one shared figure.
    rest = 1 - shares[positive]
    shares = [share / rest if rest else 1 / (len(shares) - 1) for share in shares]
    shares = [round(share * (1 - risk), 9) for share in shares]
    shares[positive] = risk
    return replace(found, probabilities=tuple(shares))
