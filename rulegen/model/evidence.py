"""A rule's counts and probabilities, and the fingerprints that tell when they are stale."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import blake2s

from rulegen.errors import RuleError
from rulegen.model.conditions import Condition, Member, Missing, Range, Term
from rulegen.model.rules import Evidence, Formula, Rule, RuleBase, Task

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
        replace(rule, evidence=replace(found, fingerprint=_fingerprint(logic, found, rule_base)))
        for rule, found, logic in zip(
            rule_base.all_rules, evidence, _logic_so_far(rule_base), strict=True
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
    logics = _logic_so_far(rule_base)
    for index, (rule, logic) in enumerate(zip(rule_base.all_rules, logics, strict=True)):
        found = rule.evidence
        if found is None or found.fingerprint != _fingerprint(logic, found, rule_base):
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


# Stored files hold these hashes, so what follows is part of the file format.


def logic_digest(rule: Rule) -> str:
    """A short hash of one rule's conditions and outcome, by which it is known when moved."""
    return blake2s(ascii(_rule_key(rule)).encode(), digest_size=3).hexdigest()


def _fingerprint(logic: bytes, found: Evidence, rule_base: RuleBase) -> str:
    cells = zip(rule_base.classes, found.counts, found.probabilities, strict=False)
    figures = [_plain(found.rows), _plain(found.mean), _plain(found.rmse)]
    figures += sorted(ascii([_plain(part) for part in cell]) for cell in cells if cell[1])
    # Classes with no rows go unnamed, so that a label added further down leaves this rule fresh.
    shares = zip(found.counts, found.probabilities, strict=False)
    figures += sorted({_plain(share) for count, share in shares if share and not count})
    return blake2s(logic + ascii(figures).encode(), digest_size=3).hexdigest()


def _logic_so_far(rule_base: RuleBase) -> Iterator[bytes]:
    """For each rule, a digest of its logic and of every rule's above it."""
    running = blake2s()
    for rule in rule_base.all_rules:
        declared = [rule_base.inputs_by_name[name] for name in sorted(rule.inputs)]
        reading = [
            (str(each.kind), sorted(map(_plain, each.missing)), each.keeps_blank)
            for each in declared
        ]
        running.update(ascii((_rule_key(rule), reading)).encode())
        yield running.digest()


def _rule_key(rule: Rule) -> tuple[object, ...]:
    tests = sorted(ascii(_condition_key(condition)) for condition in rule.conditions)
    return tests, _outcome_key(rule)


def _condition_key(condition: Condition) -> tuple[object, ...]:
    if isinstance(condition, Missing):
        return ("missing", condition.input, condition.negated)
    if isinstance(condition, Member):
        values = sorted(map(_plain, condition.values))
        return ("in", condition.input, values, condition.negated, condition.or_missing)
    subject = condition.input if isinstance(condition, Range) else _terms_key(condition.terms)
    span = condition.interval
    bounds = (_plain(span.low), span.low_closed, _plain(span.high), span.high_closed)
    return ("within", subject, bounds, condition.or_missing)


def _outcome_key(rule: Rule) -> object:
    if isinstance(rule.outcome, Formula):
        bounds = [(function, _plain(bound)) for function, bound in rule.outcome.bounds]
        return (_plain(rule.outcome.intercept), _terms_key(rule.terms), *bounds)
    return _plain(rule.outcome)


def _terms_key(terms: Sequence[Term]) -> list[tuple[str, str, str]]:
    return [(_plain(term.coefficient), term.input, _plain(term.fill)) for term in terms]


def _plain(value: object) -> str:
    """One spelling for a value, whichever of Python's number types holds it."""
    if isinstance(value, str):
        return f"'{value}"
    if isinstance(value, int | float) and not isinstance(value, bool):
        return repr(float(value) + 0.0)
    return str(value)
