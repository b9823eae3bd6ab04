"""`consult`: reaching an outcome by asking only for the inputs that still matter."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from rulegen.analysis.agenda import Agenda
from rulegen.analysis.phrases import conclusion_lines, verdict_json
from rulegen.analysis.prover.search import Undecided
from rulegen.analysis.statements import Statement
from rulegen.analysis.trace import Step, Tracer, chain_lines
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
from rulegen.formats.dsl.printer import let_opening
from rulegen.model import Input, Kind, Label, Let, Rule, RuleBase, Value
from rulegen.model.scalar import as_read, score
from rulegen.model.validation import validate
from rulegen.phrases import listing


@dataclass(frozen=True)
class Conclusion:
    """The outcome, the rule that gives it (with its reason and evidence), and the answers.

    `chain` has the named values that led there. `untested` names the rules that could have
    matched but for an answer of unknown.
    """

    rule_base: RuleBase
    index: int
    outcome: Label | None
    answers: dict[str, Value | None]
    chain: tuple[Step, ...] = ()
    untested: tuple[str, ...] = ()

    @property
    def rule(self) -> Rule:
        return self.rule_base.all_rules[self.index]

    def to_json(self) -> dict[str, Any]:
        more = {"chain": list(map(asdict, self.chain)), "untested": self.untested}
        return verdict_json(self.rule_base, self.index, self.outcome, answers=self.answers, **more)

    def __str__(self) -> str:
        headline, *rest = conclusion_lines(self.rule_base, self.index, self.outcome)
        lines = [headline, f"  {rule_text(self.rule)}", *rest]
        if self.chain:
            lines += ["How:", *chain_lines(self.chain)]
        if self.untested:
            unknown = listing([name_text(n) for n, value in self.answers.items() if value is None])
            lines.append(f"Untested for want of {unknown}: {listing(self.untested, most=20)}")
        return "\n".join(lines)


class Consultation:
    """A dialogue. Answer `question` until it is None, then read `conclusion`."""

    def __init__(self, rule_base: RuleBase, answers: Mapping[str, Any]) -> None:
        self.rule_base = rule_base
        self.answers: dict[str, Value | None] = {}
        for name, value in answers.items():
            declared = input_named(rule_base, name)
            self.answers[declared.name] = typed_value(declared, value)
        self._update()

    @property
    def needed(self) -> tuple[Input, ...]:
        """The inputs that can still change the rule that fires, or its outcome."""
        return tuple(filter(self._agenda.matters, self._agenda.inputs))

    @property
    def question(self) -> Input | None:
        """The cheapest input still needed; among equals, the one that the earliest rule reads."""
        by_cost = sorted(self._agenda.inputs, key=lambda declared: declared.cost or 0.0)
        return next(filter(self._agenda.matters, by_cost), None)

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
        if self.question is not None:
            return None
        index, outcome = score(self.rule_base, self._row())
        tracer = self._tracer()
        chain = tracer.chain([tracer.outcome()])
        untested = tuple(each.title for each in self._agenda.untested())
        return Conclusion(self.rule_base, index, outcome, dict(self.answers), chain, untested)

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
        """The chain of rules from the question up to the outcome, and what holds in each."""
        asked, agenda = self._asked().name, self._agenda
        others = [each for each in agenda.readers[asked] if each is not agenda.wanted_by[asked]]
        name: str | None = asked
        lines = []
        while name is not None:
            reader = self._agenda.wanted_by[name]
            if isinstance(reader, Let):
                lines.append(f"{name_text(name)} is needed for {let_opening(reader)}")
                name = reader.name
                continue
            text = rule_text(replace(reader.rule, name="") if reader.let else reader.rule)
            title = f"{reader.title}: " if reader.let else ""
            lines.append(f"{name_text(name)} is needed for {title}{text}")
            if met := [test for test in reader.rule.conditions if self._agenda.holds(test)]:
                lines.append(f"  Already true: {' AND '.join(map(condition_text, met))}")
            name = reader.owner
        if others:
            lines.append(f"It also bears on {listing([_title(each) for each in others])}")
        return "\n".join(lines)

    def how(self) -> str:
        """How each named value that is settled came out and, at the end, the outcome."""
        tracer = self._tracer()
        steps = tracer.chain([], (let.name for let in self.rule_base.used_lets))
        if (conclusion := self.conclusion) is not None:
            steps = (*conclusion.chain, tracer.outcome())
        lines = [line for step in steps for line in step.lines()]
        return "\n".join(lines) or "Nothing is concluded yet."

    def _asked(self) -> Input:
        if self.question is None:
            raise DataError("the consultation has reached its conclusion")
        return self.question

    def _row(self) -> dict[str, Value | None]:
        """The answers, with the other inputs missing."""
        return dict.fromkeys(self.rule_base.inputs_by_name) | self.answers

    def _tracer(self) -> Tracer:
        return Tracer(self.rule_base, as_read(self.rule_base, self._row()), self._agenda.is_settled)

    def _update(self) -> None:
        try:
            self._agenda = Agenda(self.rule_base, self.answers)
        except Undecided as limit:
            raise RuleError(f"cannot consult: {limit}") from None


def _title(reader: Statement | Let) -> str:
    return name_text(reader.name) if isinstance(reader, Let) else reader.title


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
    return Consultation(rule_base, answers or {})
