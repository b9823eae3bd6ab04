"""The part of `refit` that is particular to a scorecard."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from rulegen.analysis.edits import name_pruned, parting_comments
from rulegen.data.table import Examples
from rulegen.errors import OptionError
from rulegen.formats.hand_edits import has_edited_rules
from rulegen.learning.objective import Aim
from rulegen.learning.points.refit import pruned, recalibrated
from rulegen.learning.points.scorecard import Scorecard
from rulegen.learning.refit import learn_aloud
from rulegen.model import Rule, RuleBase
from rulegen.options.analysis import RefitOptions
from rulegen.options.learning import LearnOptions
from rulegen.phrases import counted
from rulegen.scoring.counts import recount

log = logging.getLogger("rulegen")


def refit_points(
    rule_base: RuleBase,
    examples: Examples,
    validation: Examples | None,
    wanted: RefitOptions,
    options: LearnOptions,
) -> RuleBase:
    """Recalibrate the points, prune them or learn them anew. The rules that read them stay."""
    scorecard = Scorecard.of(rule_base, examples)
    options = replace(options, style="points", weights=None)
    aim = Aim.of(examples, options if options.positive else _with_positive(options, rule_base))
    if aim.positive is not None and examples.target.classes[aim.positive] != rule_base.positive:
        raise OptionError(f"the points score the risk of {rule_base.positive!r}; learn new ones")
    if wanted.extend:
        return _extended(scorecard, examples, validation, options)
    if wanted.prune:
        shorter = _pruned(scorecard, validation or examples, aim)
        if shorter.size < rule_base.size:
            return shorter
    # The rows that the scale was set for would flatter it: it came from held-out ones.
    if _was_counted_on(rule_base, examples):
        return rule_base
    after = recalibrated(scorecard, examples)
    if after.scorecard and after.scorecard != rule_base.scorecard:
        scale = after.scorecard[1]
        log.info(
            f"recalibrated: the odds are now {scale.odds:g} at {scale.at:g} points, and "
            f"{'double' if scale.doubling > 0 else 'halve'} every {abs(scale.doubling):g}"
        )
    return after


def _with_positive(options: LearnOptions, rule_base: RuleBase) -> LearnOptions:
    positive = rule_base.positive
    return options if positive is None else replace(options, positive=str(positive))


def _was_counted_on(rule_base: RuleBase, examples: Examples) -> bool:
    """Whether the counts are of these rows and points. Rules added since have none, and no say."""
    as_counted = replace(rule_base, rules=tuple(rule for rule in rule_base.rules if rule.evidence))
    pairs = zip(recount(as_counted, examples).all_rules, as_counted.all_rules, strict=True)
    return all(now.evidence == before.evidence for now, before in pairs)


def _extended(
    scorecard: Scorecard, examples: Examples, validation: Examples | None, options: LearnOptions
) -> RuleBase:
    before, rules = scorecard.rule_base, scorecard.points.rules
    if dropped := [rule for rule in rules if not rule.pinned]:
        count = counted(len(dropped), "rule")
        log.info(f"learning anew in place of {count}; mark a rule PINNED to keep it")
    read = (column.input for column in examples.table.columns.values())
    inputs = (*before.inputs, *(each for each in read if each.name not in before.declared))
    scorecard = replace(scorecard, rule_base=replace(before, inputs=inputs))
    if options.actions or options.has_operating_point:
        log.info("setting the cut-offs anew, in place of any that are not PINNED")
    pinned = scorecard.with_only(rule for rule in rules if rule.pinned)
    after = learn_aloud(examples, validation, options, scorecard=pinned)
    inputs = tuple(i for i in after.inputs if i.name in before.declared or i in after.used_inputs)
    return _with_comments_of(dropped, replace(after, inputs=inputs), scorecard.name)


def _pruned(scorecard: Scorecard, examples: Examples, aim: Aim) -> RuleBase:
    let = scorecard.rule_base.lets_by_name[scorecard.name]
    named = [replace(rule, name=let.rule_name(at)) for at, rule in enumerate(let.rules)]
    after = replace(scorecard, rule_base=pruned(scorecard.with_only(named), examples, aim))
    kept = {rule.name: rule for rule in after.points.rules}
    name_pruned(named, after.points.rules, has_edited_rules(scorecard.rule_base))
    pairs = list(zip(named, let.rules, strict=True))
    after = after.with_only(
        replace(kept[r.name], name=old.name) for r, old in pairs if r.name in kept
    )
    dropped = [old for rule, old in pairs if rule.name not in kept]
    return _with_comments_of(dropped, after.rule_base, let.name)


def _with_comments_of(dropped: Sequence[Rule], rule_base: RuleBase, name: str) -> RuleBase:
    """The comments on dropped rules go above the END of the points."""
    let = rule_base.lets_by_name[name]
    lines = [line for rule in dropped for line in parting_comments(rule)]
    closing = replace(let.closing_comments, above=(*lines, *let.closing_comments.above))
    lets = (replace(let, closing_comments=closing) if e is let else e for e in rule_base.lets)
    return replace(rule_base, lets=tuple(lets))
