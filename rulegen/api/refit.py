"""`refit`: fresh counts for a rule base, and optionally fewer or further rules."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Unpack

from rulegen.analysis.action_rates import rate_lines
from rulegen.analysis.edits import name_pruned, with_guards, with_rules
from rulegen.analysis.phrases import rule_name
from rulegen.analysis.user_input import categories_of, input_named, typed_outcome
from rulegen.api.origin import origin, recorded
from rulegen.atomic import StrPath
from rulegen.data.files import column_keys, repeatable
from rulegen.data.reader import read_labelled
from rulegen.data.source import name_key
from rulegen.data.table import Examples
from rulegen.errors import OptionError
from rulegen.formats import as_rule_base
from rulegen.formats.dsl import rule_text, value_text
from rulegen.formats.hand_edits import EDITED, has_edited_declarations, has_edited_rules
from rulegen.model import Input, Origin, Rule, RuleBase
from rulegen.model.monotone import with_monotone_risks
from rulegen.model.risk import are_risk_tiers
from rulegen.model.rules import UNSEEN
from rulegen.model.validation import validate
from rulegen.options.analysis import RefitOptions
from rulegen.options.base import refuse_unknown
from rulegen.options.data import FileOptions, ReadOptions
from rulegen.options.learning import OPERATING_POINT, LearnOptions
from rulegen.options.trees import TreeOptions
from rulegen.phrases import counted, listing
from rulegen.scoring.counts import recount
lazy from rulegen.api.learn import read_by_roles, warn_of_ignored, with_validation
lazy from rulegen.api.refit_points import refit_points
lazy from rulegen.learning.knowledge import declaring_directions, refuse_derived, with_directions
lazy from rulegen.learning.named_values import (
    on_offer,
    with_columns,
    with_definitions,
    without_unused,
)
lazy from rulegen.learning.refit import relearn
lazy from rulegen.options.keywords import RefitKeywords

log = logging.getLogger("rulegen")

_FOR_COUNTING = {"weights"}
_AIMS = {"balanced", "class_weights", "cost_matrix", "objective", "positive"}
_FOR_PRUNING = _FOR_COUNTING | _AIMS | {"validation"}
_FOR_EXTENDING = set(LearnOptions.names()) - {"task", "style"}
_VALIDATION = {"validation_share", "folds"}
_CUT_OFFS = (("balanced", "class_weights", "cost_matrix"), ("actions",), OPERATING_POINT)
_BY_COLUMN = ("monotone", "missing_rank", "step")
_FOR_ONE_RUN = {"size", "validation"}
_COLUMN_WISHES = ("categorical", "ordered", "include", "missing", "missing_in")


def refit(rules: RuleBase | StrPath, data: Any, **options: Unpack[RefitKeywords]) -> RuleBase:
    """Count the rules on labelled rows, keeping their names, comments and order.

    `prune=True` first drops what does not help; `extend=True` learns new rules after the pinned
    ones. Options of `learn` steer them, by default as the rules were learned. `unknown_to` adds
    leading rules for missing and unknown inputs. A pinned rule only ever gets new counts.

    >>> from rulegen import parse
    >>> rules = parse('PREDICT risk INPUT age NUMBER IF age < 25 THEN "high" ELSE "low"')
    >>> rows = {"age": [19, 22, None, 61], "risk": ["high", "high", "low", "low"]}
    >>> [(r.name, r.evidence.rows) for r in refit(rules, rows, unknown_to="refer").all_rules]
    [('unknown_age', 1), ('R1', 2), ('ELSE', 1)]
    """
    refuse_unknown(options, [*RefitOptions.names(), *ReadOptions.names(), *_FOR_EXTENDING])
    wanted, rule_base = RefitOptions.pick(options), as_rule_base(rules)
    validate(rule_base)
    is_scorecard = bool(rule_base.points_name)
    _refuse_idle(wanted, options)
    before, given = rule_base, {name: value for name, value in options.items() if value is not None}
    if wanted.extend and given.get("ignore"):
        given["ignore"] = _with_derived(LearnOptions.pick(given), rule_base)
    if wanted.extend and not is_scorecard:
        rule_base = _only_pinned(rule_base)
    guarded = [input_named(rule_base, name) for name in dict.fromkeys(wanted.unknown_in)]
    target = wanted.target or rule_base.target
    with repeatable(data) as source:
        settled = _with_inherited(given, rule_base, source, wanted)
        learning, reading = LearnOptions.pick(settled), ReadOptions.pick(settled)
        inputs = list(dict.fromkeys([*rule_base.used_inputs, *guarded]))
        if wanted.extend:
            rule_base, inputs = _offer(rule_base, source, target, reading, learning, inputs)
        examples = read_labelled(
            source,
            rule_base,
            reading,
            inputs=inputs,
            weights=learning.weights,
            extras=learning.extra_columns,
            target=target,
        )
    validation = None
    if learning.validation is not None:
        examples, validation = with_validation(examples, reading, learning, before.origin, target)
    if wanted.extend:
        directed = [*learning.monotone, *(e.name for e in rule_base.inputs if e.monotone)]
        inputs_only = [name for name in directed if name not in rule_base.lets_by_name]
        offered = on_offer(rule_base, [*learning.ignore, *inputs_only], learning.let)
        refuse_derived(offered, directed)
        examples = with_directions(with_columns(examples, offered), learning)
        rule_base = declaring_directions(rule_base, examples.table)
        validation = validation and with_columns(validation, offered)
    if is_scorecard:
        rule_base = refit_points(rule_base, examples, validation, wanted, learning)
        if wanted.extend:
            rule_base = _with_new_categories(rule_base, rule_base.every_rule)
    elif wanted.prune or wanted.extend:
        rule_base = _relearned(rule_base, examples, validation, wanted.extend, learning)
    if wanted.extend:
        rule_base = without_unused(rule_base, before)
    if wanted.unknown_to is not None:
        outcome = typed_outcome(rule_base, wanted.unknown_to, "unknown_to")
        rule_base = with_guards(
            rule_base, guarded or rule_base.used_inputs, outcome, examples.table
        )
    rule_base = with_monotone_risks(recount(rule_base, examples))
    now, was = _origin(before, rule_base, examples, given), before.origin
    # A run that changes nothing leaves the file as it is.
    if rule_base != before or not was or (given and now.options != was.options):
        rule_base = replace(rule_base, origin=now)
    validate(rule_base)
    if wanted.prune:
        name_pruned(before.rules, rule_base.rules, has_edited_rules(before))
    _summarise(rule_base, examples)
    return rule_base


def _in_force(wanted: RefitOptions) -> set[str]:
    """The options of `learn` that bear on the work asked for."""
    return _FOR_EXTENDING if wanted.extend else _FOR_PRUNING if wanted.prune else _FOR_COUNTING


def _refuse_idle(wanted: RefitOptions, options: Mapping[str, Any]) -> None:
    idle = LearnOptions.pick(options).changed().keys() - _in_force(wanted)
    if not wanted.extend:  # Only new inputs have a type to choose.
        idle |= ReadOptions.pick(options).changed().keys() - FileOptions.names()
    if name := min(idle, default=None):
        raise OptionError(f"{name} applies only with {'prune or ' * (name in _FOR_PRUNING)}extend")
    if wanted.unknown_in and wanted.unknown_to is None:
        raise OptionError("unknown_in applies only with unknown_to")
    if wanted.prune and wanted.extend:
        raise OptionError("extend replaces the rules that prune would shorten; give one")


def _with_inherited(
    given: dict[str, Any], rule_base: RuleBase, data: Any, wanted: RefitOptions
) -> dict[str, Any]:
    """The options, then those that the rules were learned with. Only `include` undoes `ignore`."""
    names = _in_force(wanted).union(_COLUMN_WISHES if wanted.extend else ())
    names -= _FOR_ONE_RUN | _overruled(given)
    earlier = dict(rule_base.origin.options if rule_base.origin else {})
    if given.get("objective", "risk") != "risk":
        names -= {"positive"}
    elif _gives_labels(rule_base):
        earlier["positive"] = str(rule_base.positive) if wanted.extend else None
    elif rule_base.positive is not None:
        earlier |= {"objective": "risk", "positive": str(rule_base.positive)}
    if rule_base.points_name:
        names -= {"objective"}
    stored = {name: earlier[name] for name in names if earlier.get(name)}
    if "let" in stored:
        stored["let"] |= given.get("let", {})
        given = given | {"let": stored["let"]}
    if stored.keys().isdisjoint({"weights", "ignore", *_BY_COLUMN}):
        return stored | given
    reading = ReadOptions.pick(given)
    present = column_keys(data, [rule_base], reading)
    if "weights" in stored.keys() - given and name_key(str(stored["weights"])) not in present:
        del stored["weights"]
        log.warning("the rules were learned with row weights that this table lacks")
    present |= set(map(name_key, [*rule_base.lets_by_name, *stored.get("let", ())]))
    for name in stored.keys() & _BY_COLUMN:
        # An INPUT's own direction may have been edited since.
        settled = () if name == "step" else set(map(name_key, rule_base.inputs_by_name))
        kept = {k: v for k, v in stored[name].items() if name_key(k) in present.difference(settled)}
        given = given | {name: kept | given.get(name, {})}
    barred = present - set(map(name_key, reading.include))
    ignored = [name for name in LearnOptions.pick(stored).ignore if name_key(name) in barred]
    return stored | given | {"ignore": [*ignored, *LearnOptions.pick(given).ignore]}


def _gives_labels(rule_base: RuleBase) -> bool:
    """Whether a list names a positive class only for its directions to speak of."""
    earlier = rule_base.origin.options if rule_base.origin else {}
    is_directed = "monotone" in earlier or any(each.monotone for each in rule_base.inputs)
    is_risk = are_risk_tiers(rule_base.origin) or rule_base.actions or rule_base.scorecard
    return rule_base.positive is not None and is_directed and not is_risk


def _with_derived(given: LearnOptions, rule_base: RuleBase) -> list[str]:
    """The ignored columns and the named values that read them, which later runs ignore too."""
    allowed = on_offer(rule_base, given.ignore, given.let).lets_by_name
    every = on_offer(rule_base, (), ()).lets_by_name
    return list(dict.fromkeys([*given.ignore, *(name for name in every if name not in allowed)]))


def _overruled(given: dict[str, Any]) -> set[str]:
    """The ways to validate, or to set a cut-off, that give way to one that is asked for now."""
    asked = [way for way in _CUT_OFFS if any(map(given.get, way))]
    others = {name for way in _CUT_OFFS if asked and way not in asked for name in way}
    if "validation" in given:
        return others | _VALIDATION | {"group", "time"}
    return others if _VALIDATION.isdisjoint(given) else others | _VALIDATION


def _origin(before: RuleBase, after: RuleBase, examples: Examples, given: dict[str, Any]) -> Origin:
    """This run's data and options, over the earlier options that the next run should inherit."""
    wanted, reading = RefitOptions.pick(given), ReadOptions.pick(given)
    learning = recorded(LearnOptions.pick(given))
    now = origin(after, examples, wanted, learning, reading)
    if not before.origin or has_edited_declarations(before):  # They are a person's still.
        now = replace(now, declarations_hash=EDITED)
    earlier = before.origin.options if before.origin else {}
    outdated = {*given, *_overruled(given), *RefitOptions.names(), EDITED}
    if given.get("objective", "risk") != "risk":
        outdated.add("positive")
    if wanted.extend:
        outdated |= {*_FOR_ONE_RUN, *TreeOptions.names(), "sample_rows"}
    options = {name: value for name, value in earlier.items() if name not in outdated}
    options |= now.options
    # These add up from run to run. A column stays ignored even while a table lacks it.
    was = ReadOptions.pick(earlier)
    lists = {
        "ignore": [*_except(LearnOptions.pick(earlier).ignore, reading.include), *learning.ignore],
        "include": _except([*was.include, *reading.include], learning.ignore),
        "missing": [*was.missing, *reading.missing],
    }
    options |= {name: [*dict.fromkeys(values)] for name, values in lists.items()}
    options["missing_in"] = {k: [*v] for k, v in {**was.missing_in, **reading.missing_in}.items()}
    for name in _BY_COLUMN:
        options[name] = {**earlier.get(name, {}), **getattr(learning, name)}
    options["let"] = {**earlier.get("let", {}), **learning.let}
    if has_edited_rules(before) and not wanted.extend:
        options[EDITED] = True
    return replace(now, options={k: v for k, v in options.items() if v not in ([], {})})


def _except(names: Iterable[str], others: Iterable[str]) -> list[str]:
    barred = set(map(name_key, others))
    return [name for name in names if name_key(name) not in barred]


def _offer(
    rule_base: RuleBase,
    data: Any,
    target: str,
    reading: ReadOptions,
    learning: LearnOptions,
    needed: list[Input],
) -> tuple[RuleBase, list[Input]]:
    """The rules with any new named values, and the inputs to read.

    Those inputs are the ones `needed`, those of the named values, and each column that `learn`
    would use, as declared if it is.
    """
    named = set(map(name_key, [*rule_base.lets_by_name, *learning.let]))
    roles = replace(
        learning, task=rule_base.task.value, ignore=tuple(_except(learning.ignore, named))
    )
    found = read_by_roles(data, target, reading, roles)
    # Only as they are read here do the columns know the order of their categories.
    known = set(map(name_key, [*named, *(e.name for e in rule_base.inputs if e.monotone)]))
    ways = {name: way for name, way in learning.monotone.items() if name_key(name) not in known}
    found = with_directions(found, replace(learning, monotone=ways, missing_rank={}))
    rule_base = declaring_directions(rule_base, found.table)
    needed = [rule_base.inputs_by_name[each.name] for each in needed]
    declared = {name_key(each.name): each for each in rule_base.inputs}
    usable, at_hand = (
        [
            declared.get(name_key(column.name), column.input)
            for column in table.columns.values()
            if name_key(column.name) not in {name_key(rule_base.target), *named}
        ]
        for table in (found.table, found.every_column)
    )
    new = {name: text for name, text in learning.let.items() if name not in rule_base.lets_by_name}
    if new:
        inputs = tuple(dict.fromkeys([*rule_base.inputs, *at_hand]))
        rule_base = with_definitions(replace(rule_base, inputs=inputs), new)
    present = column_keys(data, [rule_base], reading)
    sources = rule_base.needed_for(rule_base.lets_by_name)
    needed = [
        *needed,
        *(e for e in rule_base.inputs if e.name in sources and name_key(e.name) in present),
    ]
    read = {name_key(each.name) for each in needed}
    warn_of_ignored(
        {name: why for name, why in found.ignored.items() if name_key(name) not in read}
    )
    return rule_base, list(dict.fromkeys([*needed, *usable]))


def _relearned(
    rule_base: RuleBase,
    examples: Examples,
    validation: Examples | None,
    extend: bool,
    learning: LearnOptions,
) -> RuleBase:
    after = relearn(rule_base, examples, validation, replace(learning, weights=None), extend=extend)
    if extend:
        after = replace(after, default=_with_true_reason(after.default, rule_base.default))
        return _with_new_categories(after, after.rules[len(rule_base.rules) :])
    return with_rules(replace(after, rules=rule_base.rules), after.rules)


def _with_true_reason(default: Rule, before: Rule) -> Rule:
    """A reason written for one outcome must not go out with another; it stays as a comment."""
    if before.reason is None or default.outcome == before.outcome:
        return default
    was = f"Was: {rule_text(before)} BECAUSE {value_text(before.reason)}"
    comments = replace(default.comments, above=(*default.comments.above, was))
    return replace(default, reason=None, comments=comments)


def _only_pinned(rule_base: RuleBase) -> RuleBase:
    if others := [rule_name(rule.name) for rule in rule_base.rules if not rule.pinned]:
        log.info(f"learning anew in place of {listing(others)}; mark a rule PINNED to keep it")
    return with_rules(rule_base, [rule for rule in rule_base.rules if rule.pinned])


def _with_new_categories(rule_base: RuleBase, learned: tuple[Rule, ...]) -> RuleBase:
    """An input's list must hold what the learned rules name, or `check` would call it misspelt."""
    only_learned = replace(rule_base, rules=learned, lets=())
    inputs = tuple(
        replace(each, categories=tuple(categories_of(only_learned, each)))
        if each.categories
        else each
        for each in rule_base.inputs
    )
    return replace(rule_base, inputs=inputs)


def _summarise(rule_base: RuleBase, examples: Examples) -> None:
    sizes = f"{counted(rule_base.n_rules, 'rule')} with {counted(rule_base.size, 'condition')}"
    log.info(f"counted {sizes} on {counted(examples.n_rows, 'row')}")
    for line in rate_lines(rule_base):
        log.info(line)
    unguarded = (r for r in rule_base.rules if not r.pinned and r.name != UNSEEN)
    idle = [r for r in unguarded if r.evidence and not r.evidence.rows]
    if idle:
        names = listing([rule_name(rule.name) for rule in idle])
        log.warning(f"no row reaches and matches {names}; `rulegen check` can say why")
