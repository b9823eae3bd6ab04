"""Categories and outcomes that look misspelt, and values that can never be met."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from rulegen.analysis.findings import Finding, about
from rulegen.analysis.statements import Statement, statements
from rulegen.errors import suggestion
from rulegen.formats.dsl import name_text, value_text
from rulegen.formats.hand_edits import EDITED
from rulegen.model import Condition, Input, Member, RuleBase, Value, tests_in
from rulegen.model.evidence import first_stale
from rulegen.phrases import listing

_SHORTEST_WORD = 4
_LONGEST_WORD = 100
_MOST_PAIRS = 100_000


def spelling_findings(
    rule_base: RuleBase,
    in_data: Mapping[str, Collection[str]],
    common: Mapping[str, Collection[str]],
) -> Iterator[Finding]:
    """`in_data` holds the categories that a table shows for each input, where there is a table.

    Findings go into reports, so they quote only the `common` ones.
    """
    sets: dict[str, list[tuple[Statement, Member]]] = defaultdict(list)
    for statement in statements(rule_base):
        for name, test in listed_values(statement.rule.conditions):
            if name in rule_base.inputs_by_name:
                sets[name].append((statement, test))
    real = _counted_values(rule_base)
    for name, tests in sets.items():
        declared = rule_base.inputs_by_name[name]
        absent, subject = declared.markers, name_text(name)
        texts = [[v for v in test.values if isinstance(v, str)] for _, test in tests]
        doubts = _doubts(texts, declared, in_data.get(name), common.get(name, ()), real[name])
        placed = {*declared.categories, *in_data.get(name, ()), *real[name], *absent, *doubts}
        for rule, test in tests:
            for value in (each for each in test.values if each in absent or each in doubts):
                tested = f"tests {subject} for {value_text(value)}, which"
                if value in absent and not test.negated and not test.or_missing:
                    message = f"{tested} counts as missing; use IS MISSING"
                    yield about(rule, rule_base, "missing-marker", message)
                elif value in doubts and value not in absent:
                    yield about(rule, rule_base, "misspelt-category", f"{tested} {doubts[value]}")
            if declared.has_unlisted and (odd := [v for v in test.values if v not in placed]):
                values = listing([value_text(value) for value in odd])
                message = f"tests {subject} for {values}, not on its list: rare, or misspelt"
                yield about(rule, rule_base, "unlisted-category", message, is_note=True)
    yield from _outcome_findings(rule_base)


def listed_values(conditions: Iterable[Condition]) -> Iterator[tuple[str, Member]]:
    """Each test of a bare name for listed values, with that name."""
    for test in tests_in(conditions):
        match test:
            case Member(str(name)):
                yield name, test


def _counted_values(rule_base: RuleBase) -> dict[str, set[Value]]:
    """The values named by learned rules that have not been edited since."""
    found: dict[str, set[Value]] = defaultdict(set)
    is_learned = rule_base.origin and EDITED not in rule_base.origin.options
    for rule in rule_base.rules[: first_stale(rule_base)] if is_learned else ():
        for name, test in listed_values(rule.conditions):
            found[name].update(test.values)
    return found


def _doubts(
    sets: list[list[str]],
    declared: Input,
    seen: Collection[str] | None,
    common: Collection[str],
    real: set[Value],
) -> dict[Value, str]:
    """Why each doubtful value is so, judged by a whole list, else the data, else the others."""
    known = declared.categories
    named = {value for values in sets for value in values}.difference(known, seen or ())
    if declared.lists_all:
        hints = _hints(named, known)
        return {value: f"is not a known category{hints.get(value, '')}" for value in named}
    if seen is not None:
        near = _hints(named - real, {*known, *seen})
        hints = _hints(set(near), {*known, *common})
        return {value: f"is not in the data{hints.get(value, '')}" for value in near}
    twins = lookalikes([*known, *(value for values in sets for value in values)], {*real, *known})
    deliberate = {v for values in map(set, sets) for v in values if twins.get(v) in values}
    return {v: f"looks like {value_text(twins[v])}" for v in twins.keys() - deliberate}


def _hints(values: set[str], known: Collection[str]) -> dict[str, str]:
    """What was meant, for each value near a known one. Among very many, only slips are sought."""
    near = dict.fromkeys(values, known)
    if len(values) * len(known) > _MOST_PAIRS:
        twins = lookalikes([*known, *sorted(values)], set(known))
        near = {value: [twins[value]] for value in values if value in twins}
    return {value: hint for value in near if (hint := suggestion(value, near[value]))}


def _outcome_findings(rule_base: RuleBase) -> Iterator[Finding]:
    rules = rule_base.all_rules
    tallies = (rule.evidence.counts for rule in rules if rule.evidence)
    totals = zip(rule_base.classes, zip(*tallies, strict=True), strict=False)
    real: set[Value] = {label for label, counts in totals if any(counts)}
    labels = (*rule_base.classes, *(rule.outcome for rule in rules))
    twins = lookalikes((label for label in labels if isinstance(label, str)), real)
    twins_in = {
        let.name: lookalikes(each for each in let.outcomes if isinstance(each, str))
        for let in rule_base.lets
    }
    for statement in statements(rule_base):
        alike = twins_in[statement.let.name] if statement.let else twins
        if isinstance(text := statement.rule.outcome, str) and text in alike:
            message = f"gives {value_text(text)}, which looks like {value_text(alike[text])}"
            yield about(statement, rule_base, "misspelt-outcome", message)


def lookalikes(uses: Iterable[str], real: Collection[Value] = ()) -> dict[str, str]:
    """Each text that is one slip away from a `real`, commoner or earlier one, with that one.

    A slip is case, spacing, two letters swapped, or a letter lost or added inside the word.

    >>> lookalikes(["mortgage", "morgage", "rent", "Rent", "grade A", "grade AA", "grade B"])
    {'morgage': 'mortgage', 'Rent': 'rent'}
    """
    counts = Counter(uses)
    spelt: dict[str, str] = {}
    slipped: dict[str, str] = {}
    twins = {}
    for text in sorted(counts, key=lambda each: (each not in real, -counts[each])):
        word = re.sub(r"[\s_-]+", " ", text.strip().casefold())
        slips = list(_slips(word))
        near = [spelt.get(word), slipped.get(word), *map(spelt.get, slips)]
        twin = next((each for each in near if each is not None), None)
        if twin is not None and text not in real:
            twins[text] = twin
        else:
            spelt.setdefault(word, text)
            slipped.update(dict.fromkeys(slips, text))
    return twins


def _slips(word: str) -> Iterator[str]:
    """Slips within runs of letters long enough to be words: codes such as AA and AB are not."""
    for run in re.finditer(rf"[^\W\d_]{{{_SHORTEST_WORD},}}", word[:_LONGEST_WORD]):
        for at in range(run.start() + 1, run.end() - 1):
            yield word[:at] + word[at + 1] + word[at] + word[at + 2 :]
            if len(run.group()) > _SHORTEST_WORD + 1:
                yield word[:at] + word[at + 1 :]
