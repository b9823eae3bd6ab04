"""`consult`: reaching an outcome by asking only for the inputs that still matter."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from rulegen.analysis.prover.axes import lowest, members
from rulegen.analysis.prover.lists import below
from rulegen.analysis.prover.search import Box, Undecided, intersect
from rulegen.analysis.prover.space import FEW_STEPS, Space
from rulegen.analysis.text import conclusion_lines, rule_name, verdict_json
from rulegen.analysis.user_input import (
    FORMS,
    categories_of,
    input_named,
    refuse_unknown_category,
    typed_value,
)
from rulegen.atomic import StrPath
from rulegen.errors import DataError, RuleError
from rulegen.formats import as_rule_base
from rulegen.formats.dsl import condition_text, name_text, number_text, rule_text, value_text
from rulegen.model import Input, Kind, Label, Rule, RuleBase, Value
from rulegen.model.pending import require_plain_list
from rulegen.model.scalar import as_read, holds, outcome_for, total
from rulegen.model.validation import validate
from rulegen.phrases import listing


@dataclass(frozen=True)
class Conclusion:
    """The outcome, the rule that gives it (with its reason and evidence), and the answers."""

    rule_base: RuleBase
    index: int
    outcome: Label | None
    answers: dict[str, Value | None]

    @property
    def rule(self) -> Rule:
        return self.rule_base.all_rules[self.index]

    def to_json(self) -> dict[str, Any]:
        return verdict_json(self.rule_base, self.index, self.outcome, answers=self.answers)

    def __str__(self) -> str:
        headline, *rest = conclusion_lines(self.rule_base, self.index, self.outcome)
        return "\n".join([headline, f"  {rule_text(self.rule)}", *rest])


class Consultation:
    """A dialogue. Answer `question` until it is None, then read `conclusion`."""

    def __init__(self, rule_base: RuleBase, answers: Mapping[str, Any]) -> None:
        self.rule_base = rule_base
        try:
            self._space = Space(rule_base)
        except Undecided as limit:
            raise RuleError(f"cannot consult: {limit}") from None
        self.answers: dict[str, Value | None] = {}
        for name, value in answers.items():
            declared = input_named(rule_base, name)
            self.answers[declared.name] = typed_value(declared, value)
        self._update()

    @property
    def question(self) -> Input | None:
        """The cheapest input still needed; among equals, the one that the earliest rule reads."""
        return min(self.needed, key=lambda declared: declared.cost or 0.0, default=None)

    @property
    def prompt(self) -> str:
        """The question in words: the input, what it takes, and its cost."""
        declared = self._asked()
        hint = FORMS[declared.kind].partition(", such")[0]
        if declared.kind in (Kind.DATE, Kind.TIMESTAMP):
            hint = FORMS[declared.kind]
        elif known := categories_of(self.rule_base, declared):
            hint = listing(
                [*map(value_text, known), *["other text"] * (not declared.lists_all)], "or"
            )
        cost = "" if declared.cost is None else f"; costs {number_text(declared.cost)}"
        return f"{name_text(declared.name)} ({hint}{cost})"

    @property
    def conclusion(self) -> Conclusion | None:
        if self.needed:
            return None
        index = lowest(self._open)
        outcome = outcome_for(self.rule_base.all_rules[index], self._read())
        return Conclusion(self.rule_base, index, outcome, dict(self.answers))

    def answer(self, value: Any, *, verbatim: bool = False) -> None:
        """Answer with a value, text that spells one, or None. A bad one raises a DataError.

        A category that the input does not list, or that looks mistyped, needs `verbatim`.
        """
        declared = self._asked()
        # With no list the reader gives no warning of its own about a near miss.
        typed = typed_value(replace(declared, categories=()), value)
        if isinstance(typed, str) and not verbatim:
            refuse_unknown_category(self.rule_base, declared, typed)
        self.answers[declared.name] = typed
        self._update()

    def unknown(self) -> None:
        """Answer that the input is missing."""
        self.answer(None)

    def back(self) -> None:
        """Take back the latest answer."""
        if not self.answers:
            raise DataError("there is no answer to take back")
        self.answers.popitem()
        self._update()

    def why(self) -> str:
        """The first rule that needs the answer, what already holds in it, and the others."""
        name = self._asked().name
        first, *others = (rule for rule in self._open_rules() if name in rule.inputs)
        known = self._read()
        met = [
            condition_text(test)
            for test in first.conditions
            if self.answers.keys() >= set(test.inputs) and holds(test, known)
        ]
        lines = [f"{name_text(name)} is needed for {rule_text(first)}"]
        if met:
            lines.append(f"Already true: {' AND '.join(met)}")
        if others:
            lines.append(f"It also bears on {listing([rule_name(rule.name) for rule in others])}")
        return "\n".join(lines)

    def _asked(self) -> Input:
        if self.question is None:
            raise DataError("the consultation has reached its conclusion")
        return self.question

    def _open_rules(self) -> list[Rule]:
        return [self.rule_base.all_rules[index] for index in members(self._open)]

    def _read(self) -> dict[str, Value | None]:
        """The answers as the rules read them, with the other inputs missing."""
        return as_read(self.rule_base, dict.fromkeys(self._space.inputs) | self.answers)

    def _known_region(self) -> Box:
        space, read = self._space, self._read()
        region = {
            number: space.axes[number].cell(read[name])
            for name, number in space.inputs.items()
            if name in self.answers
        }
        for number, axis in space.sums.items():
            gaps = [t for t in axis.terms if t.input in self.answers and read[t.input] is None]
            is_known = all(term.input in self.answers for term in axis.terms)
            if is_known or any(term.fill is None for term in gaps):
                region[number] = axis.cell(total(axis.terms, read))
        return region

    def _update(self) -> None:
        """Find the rules that can still fire. An input is needed if one of them can fail on it."""
        space, region = self._space, self._known_region()
        self._open = 0
        names: list[str] = []
        for index in members(space.search.meeting(region) & below(len(self.rule_base.all_rules))):
            rule, box = self.rule_base.all_rules[index], space.boxes[index]
            with suppress(Undecided):  # In doubt, the rule stays open.
                if space.find(intersect(region, box), below(index), steps=FEW_STEPS) is None:
                    continue
            self._open |= 1 << index
            for test in rule.conditions:
                axis = space.cells(test, self.rule_base)[0]
                names += test.inputs if region.get(axis, space.every[axis]) & ~box[axis] else ()
            names += [term.input for term in rule.terms]
        declared = self.rule_base.inputs_by_name
        self.needed = tuple(declared[n] for n in dict.fromkeys(names) if n not in self.answers)


def consult(rules: RuleBase | StrPath, answers: Mapping[str, Any] | None = None) -> Consultation:
    """Start a dialogue, with any `answers` that are known already.

    >>> from rulegen import parse
    >>> text = 'PREDICT y INPUT a NUMBER INPUT b NUMBER IF a > 1 AND b > 1 THEN "hi" ELSE "lo"'
    >>> dialogue = consult(parse(text))
    >>> dialogue.question.name
    'a'
    >>> dialogue.answer(0)
    >>> dialogue.question, dialogue.conclusion.outcome
    (None, 'lo')
    """
    rule_base = as_rule_base(rules)
    validate(rule_base)
    require_plain_list(rule_base, "consult")
    return Consultation(rule_base, answers or {})
