"""Findings that follow from the rules' logic alone."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

from rulegen.analysis.conclusion_checks import never_given
from rulegen.analysis.findings import Finding, about
from rulegen.analysis.prover.axes import members
from rulegen.analysis.prover.lists import below, takers
from rulegen.analysis.prover.search import OUT_OF_STEPS, Box, Undecided, intersect
from rulegen.analysis.simplify import Cut, Ground, Sweep, box_for
from rulegen.analysis.statements import statements
from rulegen.formats.dsl import condition_text, name_text, operand_text, outcome_text
from rulegen.model import Input, Missing, RuleBase
from rulegen.model.evidence import first_stale
from rulegen.phrases import listing
lazy from rulegen.analysis.prover.rows import rows_in, rows_of

_STEPS_FOR_A_NOTE = 2_000
_MOST_INPUTS_NAMED = 12
_MOST_INPUTS_UNDECIDED = 10  # The rest would be as slow, and as likely to come to nothing.
_WHY_NEEDLESS = {
    Ground.OWN_CONDITIONS: "its other conditions imply it",
    Ground.EARLIER_RULES: "earlier rules take every row that fails it",
    Ground.LATER_RULES: "the rows that fail it get the same answer further down",
}


def sweep_faults(rule_base: RuleBase) -> Sweep:
    """A sweep that makes the cuts that count as findings, and leaves those that are notes."""
    stale = first_stale(rule_base)
    counted = range(len(rule_base.all_rules) if stale is None else stale)
    # A rule that a slip of the pen has killed is to be mended, not removed.
    misspelt = {statement.name for statement, *_ in never_given(rule_base)}
    every = statements(rule_base)

    def is_fault(cut: Cut) -> bool:
        """A counted rule may be there for its probabilities; a band reads best with both ends."""
        if every[cut.index].name in misspelt:
            return False
        is_meant = cut.index in counted or cut.looser or _merges_tiers(rule_base, cut)
        return _is_plain_fault(cut) or not is_meant

    return Sweep(rule_base, is_fault)


def _merges_tiers(rule_base: RuleBase, cut: Cut) -> bool:
    """Whether rows would keep their outcome but get another risk."""
    has_tiers = rule_base.positive is not None and not rule_base.scorecard
    return has_tiers and cut.ground is Ground.LATER_RULES and cut.index < len(rule_base.rules)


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
        is_new = said.isdisjoint([(cut.index, None), (cut.index, cut.condition)])
        if is_new and not _merges_tiers(rule_base, cut):
            said.add((cut.index, cut.condition))
            yield _cut_finding(sweep, cut, is_note=not _is_plain_fault(cut))
    yield from _undecided(sweep)
    yield from _default_notes(sweep)
    yield from _missing_notes(sweep)


def _cut_finding(sweep: Sweep, cut: Cut, is_note: bool = False) -> Finding:
    found = partial(about, sweep.statements[cut.index], sweep.rule_base, is_note=is_note)
    if cut.condition is not None:
        test, why = condition_text(cut.condition), _WHY_NEEDLESS[cut.ground]
        if cut.only_missing:
            clause = f"OR {operand_text(cut.condition.operands[0])} IS MISSING"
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
    tests = list(sweep.statements[index].rule.conditions)
    for at in reversed(range(len(tests))):
        with suppress(Undecided):
            others = box_for(sweep.space, tests[:at] + tests[at + 1 :])
            if sweep.space.find(others) is None:
                del tests[at]
    return " AND ".join(map(condition_text, tests))


def _shadow(sweep: Sweep, index: int) -> str:
    try:
        earlier = sweep.live & sweep.statements[index].rivals & below(index)
        cover = sweep.space.cover(sweep.space.boxes[index], earlier)
    except Undecided:
        return "earlier rules take all its rows"
    verb = "takes" if cover.bit_count() == 1 else "together take"
    return f"{_names(sweep, cover)} {verb} all its rows"


def _names(sweep: Sweep, rules: int) -> str:
    return listing([sweep.statements[index].title for index in members(rules)])


def _undecided(sweep: Sweep) -> Iterator[Finding]:
    """Rules past the search's limit, and those that arithmetic may leave with no rows."""
    doubtful = () if sweep.space.is_exact else sweep.regions
    reasons = {
        OUT_OF_STEPS: sweep.undecided,
        "the arithmetic may leave no row to match": [i for i in doubtful if not _has_row(sweep, i)],
    }
    for reason, indices in reasons.items():
        if indices:
            first, source = sweep.statements[min(indices)], sweep.rule_base.source
            names = _names(sweep, sum(1 << index for index in set(indices)))
            message = f"undecided for {names}: {reason}"
            yield Finding("undecided", message, first.name, source, first.line, True)


def _has_row(sweep: Sweep, index: int) -> bool:
    space = sweep.space
    anywhere = rows_of(space, space.boxes[index], sweep.earlier(index))
    with suppress(Undecided):
        for _ in chain(rows_in(space, sweep.regions[index]), anywhere):
            return True
    return False


def _is_reached(sweep: Sweep, index: int, box: Box) -> bool | None:
    """Whether some row of a box gets as far as a rule, or None if that takes a long search."""
    earlier = sweep.statements[index].rivals & below(index)
    with suppress(Undecided):
        return sweep.space.find(box, earlier, steps=_STEPS_FOR_A_NOTE) is not None
    return None


def _default_notes(sweep: Sweep) -> Iterator[Finding]:
    for index, statement in enumerate(sweep.statements):
        if statement.is_else and _is_reached(sweep, index, {}) is False:
            message = "is never reached: the rules take every row"
            yield about(statement, sweep.rule_base, "unreachable-else", message, is_note=True)


def _missing_notes(sweep: Sweep) -> Iterator[Finding]:
    """One note for the inputs without which no rule can match, and one for those that stop some."""
    rule_base, space = sweep.rule_base, sweep.space
    last = len(rule_base.rules)
    rules = sweep.live & below(last)
    stops_all: list[Input] = []
    stops_some: dict[Input, int] = {}
    undecided = 0
    for declared in rule_base.used_inputs:
        absent = box_for(space, [Missing(declared.name)])
        try:
            blocked = _blocked(sweep, rules, absent)
            if blocked and _is_reached(sweep, last, absent):
                if next(takers(space, absent, 0, below(last + 1), rules), None) is None:
                    stops_all.append(declared)
                else:
                    stops_some[declared] = blocked
        except Undecided:
            if (undecided := undecided + 1) == _MOST_INPUTS_UNDECIDED:
                break
    default = f"ELSE {outcome_text(rule_base.default.outcome)}"
    stopped = _names(sweep, *stops_some.values()) if len(stops_some) == 1 else "some rules"
    fates = {
        f"every row falls to {default}": stops_all,
        f"{stopped} cannot match; rows may fall to {default}": list(stops_some),
    }
    for fate, inputs in fates.items():
        if inputs:
            names = listing([name_text(each.name) for each in inputs], "or", _MOST_INPUTS_NAMED)
            message = f"if {names} is missing, {fate}"
            yield about(inputs[0], rule_base, "missing-input", message, is_note=True)


def _blocked(sweep: Sweep, rules: int, box: Box) -> int:
    """Those of some rules that match no row of a box."""
    space = sweep.space
    blocked = rules & ~space.search.meeting(box)
    for index in () if space.is_simple else members(rules & ~blocked):
        both = intersect(box, space.boxes[index])
        blocked |= (space.find(both, steps=_STEPS_FOR_A_NOTE) is None) << index
    return blocked
