"""Findings that follow from the rules' logic alone."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from rulegen.analysis.findings import Finding, about
from rulegen.analysis.prover.axes import members
from rulegen.analysis.prover.lists import below
from rulegen.analysis.prover.rows import rows_in
from rulegen.analysis.prover.search import OUT_OF_STEPS, Undecided
from rulegen.analysis.simplify import Cut, Ground, Sweep
from rulegen.analysis.text import rule_name
from rulegen.formats.dsl import condition_text, name_text, outcome_text
from rulegen.model import RuleBase
from rulegen.model.evidence import first_stale
from rulegen.phrases import listing

_STEPS_FOR_A_NOTE = 2_000
_WHY_NEEDLESS = {
    Ground.OWN_CONDITIONS: "its other conditions imply it",
    Ground.EARLIER_RULES: "earlier rules take every row that fails it",
    Ground.LATER_RULES: "the rows that fail it get the same answer further down",
}


def sweep_faults(rule_base: RuleBase) -> Sweep:
    """A sweep that makes the cuts that count as findings, and leaves those that are notes."""
    stale = first_stale(rule_base)
    counted_rules = len(rule_base.all_rules) if stale is None else stale
    has_tiers = rule_base.positive is not None
    return Sweep(rule_base, partial(_is_fault, counted_rules, has_tiers))


def _is_fault(counted_rules: int, has_tiers: bool, cut: Cut) -> bool:
    """A counted rule may be there for its probabilities, and a band reads best with both ends."""
    if _is_plain_fault(cut):
        return True
    is_tier = has_tiers and cut.ground is Ground.LATER_RULES
    return cut.index >= counted_rules and cut.looser is None and not is_tier


def _is_plain_fault(cut: Cut) -> bool:
    is_dead = cut.condition is None and cut.ground is Ground.EARLIER_RULES
    return is_dead or cut.only_missing or cut.ground is Ground.OWN_CONDITIONS


def cuts_made(sweep: Sweep) -> Iterator[Finding]:
    return (replace(_cut_finding(sweep, cut), fixable=True) for cut in sweep.made)


def logic_findings(rule_base: RuleBase) -> Iterator[Finding]:
    """Dead and needless rules and conditions, then notes on the ELSE and on what is undecided."""
    try:
        sweep = sweep_faults(rule_base)
    except Undecided as limit:
        message = f"the logic was not checked: {limit}"
        yield Finding("undecided", message, source=rule_base.source, is_note=True)
        return
    yield from cuts_made(sweep)
    said = {(cut.index, cut.condition) for cut in sweep.made}
    for cut in sweep.left:
        if said.isdisjoint([(cut.index, None), (cut.index, cut.condition)]):
            said.add((cut.index, cut.condition))
            yield _cut_finding(sweep, cut, is_note=not _is_plain_fault(cut))
    yield from _undecided(sweep)
    yield from _default_notes(sweep)


def _cut_finding(sweep: Sweep, cut: Cut, is_note: bool = False) -> Finding:
    rule_base = sweep.rule_base
    found = partial(about, rule_base.rules[cut.index], rule_base, is_note=is_note)
    if cut.condition is not None:
        test, why = condition_text(cut.condition), _WHY_NEEDLESS[cut.ground]
        if cut.only_missing:
            clause = f"OR {name_text(cut.condition.inputs[0])} IS MISSING"
            return found("dead-missing", f"does not need {clause}: no such row reaches it")
        if cut.looser is not None:
            return found("redundant-bound", f"needs only {condition_text(cut.looser)} of {test}")
        return found("redundant-condition", f"does not need {test}: {why}")
    if cut.ground is Ground.LATER_RULES:
        return found("redundant-rule", "can go: its rows would get the same outcome further down")
    if cut.ground is Ground.OWN_CONDITIONS:
        return found("contradiction", f"can never fire: no row has {_clash(sweep, cut.index)}")
    return found("unreachable", f"can never fire: {_shadow(sweep, cut.index)}")


def _clash(sweep: Sweep, index: int) -> str:
    """The fewest of a rule's conditions that no row passes together."""
    tests = list(sweep.rule_base.rules[index].conditions)
    for at in reversed(range(len(tests))):
        with suppress(Undecided):
            others = sweep.space.box(tests[:at] + tests[at + 1 :], sweep.rule_base)
            if sweep.space.find(others) is None:
                del tests[at]
    return " AND ".join(map(condition_text, tests))


def _shadow(sweep: Sweep, index: int) -> str:
    try:
        cover = sweep.space.cover(sweep.space.boxes[index], sweep.live & below(index))
    except Undecided:
        return "earlier rules take all its rows"
    verb = "takes" if cover.bit_count() == 1 else "together take"
    return f"{_names(sweep.rule_base, cover)} {verb} all its rows"


def _names(rule_base: RuleBase, rules: int) -> str:
    return listing([rule_name(rule_base.all_rules[index].name) for index in members(rules)])


def _undecided(sweep: Sweep) -> Iterator[Finding]:
    """Rules past the search's limit, and those that linear tests may leave with no rows."""
    reasons = {
        OUT_OF_STEPS: sweep.undecided,
        "linear tests may leave no row to match": [
            index for index in sweep.regions if sweep.space.sums and not _has_row(sweep, index)
        ],
    }
    for reason, indices in reasons.items():
        if indices:
            rule_base, first = sweep.rule_base, sweep.rule_base.rules[min(indices)]
            names = _names(rule_base, sum(1 << index for index in set(indices)))
            message = f"undecided for {names}: {reason}"
            yield Finding("undecided", message, first.name, rule_base.source, first.line, True)


def _has_row(sweep: Sweep, index: int) -> bool:
    space = sweep.space
    if any(True for _ in rows_in(space, sweep.regions[index])):
        return True
    region = space.usual_part(space.boxes[index], below(index))
    return region is not None and any(True for _ in rows_in(space, region))


def _default_notes(sweep: Sweep) -> Iterator[Finding]:
    rule_base, space = sweep.rule_base, sweep.space
    rules = sweep.live & below(len(rule_base.rules))
    with suppress(Undecided):
        if space.find({}, rules, steps=_STEPS_FOR_A_NOTE) is None:
            message = "is never reached: the rules take every row"
            yield about(rule_base.default, rule_base, "unreachable-else", message, is_note=True)
            return
    default = f"ELSE {outcome_text(rule_base.default.outcome)}"
    for declared in rule_base.used_inputs:
        absent = space.without(declared)
        blocked = rules & ~space.search.meeting(absent)
        with suppress(Undecided):
            if blocked and space.find(absent, rules, steps=_STEPS_FOR_A_NOTE) is not None:
                fate = f"every row falls to {default}"
                if blocked != rules:
                    fate = f"{_names(rule_base, blocked)} cannot match; rows may fall to {default}"
                message = f"if {name_text(declared.name)} is missing, {fate}"
                yield about(declared, rule_base, "missing-input", message, is_note=True)
