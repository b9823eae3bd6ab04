"""The chain from a row's inputs, through the named values, to its outcome."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import assert_never

from rulegen.analysis.phrases import row_text
from rulegen.analysis.statements import Statement
from rulegen.formats.dsl import condition_text, outcome_text
from rulegen.model import Condition, Formula, Let, Points, Range, Rule, RuleBase, RuleList, Value
from rulegen.model.operands import names_in
from rulegen.model.scalar import Row, first_match, holds, matches, outcome_for, value_of


@dataclass(frozen=True)
class Trial:
    """A condition or a formula, the values that it read, and what an expression in it came to."""

    condition: str
    values: dict[str, Value | None]
    total: float | None = None

    def __str__(self) -> str:
        computed = "" if self.total is None else f", which makes {self.total:.6g}"
        return self.condition + (f"  [{row_text(self.values)}{computed}]" if self.values else "")


@dataclass(frozen=True)
class Award:
    """The points that one rule adds."""

    rule: str
    points: int
    reason: str | None
    passed: tuple[Trial, ...]


@dataclass(frozen=True)
class Step:
    """How a value came out: by a `formula`, by a `rule`, or by `awards` on top of a `start`.

    `passed` holds the tests of the rule that decided, and `failed` those of each earlier one,
    or of each that added no points.
    """

    name: str
    value: Value | None
    rule: str | None = None
    reason: str | None = None
    passed: tuple[Trial, ...] = ()
    failed: dict[str, tuple[Trial, ...]] = field(default_factory=dict)
    formula: Trial | None = None
    start: int | None = None
    awards: tuple[Award, ...] = ()

    @property
    def trials(self) -> Iterator[Trial]:
        yield from (*self.passed, *filter(None, [self.formula]))
        yield from (trial for trials in self.failed.values() for trial in trials)
        yield from (trial for award in self.awards for trial in award.passed)

    def lines(self) -> Iterator[str]:
        headline = row_text({self.name: self.value})
        if self.start is not None:
            yield f"{headline}, from {self.start} points"
        elif self.rule is not None:
            yield f"{headline}, by {self.rule}{_because(self.reason)}"
        else:
            yield f"{headline}, by {self.formula}"
            return
        yield from (f"  {trial}" for trial in self.passed)
        yield from [f"  it gives {self.formula}"] if self.formula else []
        for award in self.awards:
            yield f"  {award.points:+} by {award.rule}{_because(award.reason)}"
            yield from (f"    {trial}" for trial in award.passed)
        yield from (f"  not {rule}, which needs {tests[0]}" for rule, tests in self.failed.items())


def _because(reason: str | None) -> str:
    return f": {reason}" if reason else ""


def chain_lines(steps: Iterable[Step]) -> list[str]:
    return [f"  {line}" for step in steps for line in step.lines()]


class Tracer:
    """Traces a row that has been read.

    A consultation gives `is_known`, to leave out what it never asked for. There a rule that
    matched is reason enough, and only an ELSE shows why those above it failed.
    """

    def __init__(
        self, rule_base: RuleBase, row: Row, is_known: Callable[[str], bool] | None = None
    ) -> None:
        self.rule_base, self.row, self.is_known = rule_base, row, is_known or (lambda _: True)
        self.is_brief = is_known is not None

    def outcome(self) -> Step:
        rules = self.rule_base.all_rules
        return self._decision(self.rule_base.target, rules, None)

    def chain(self, last: Iterable[Step], names: Iterable[str] = ()) -> tuple[Step, ...]:
        """The steps that lead to the `last` ones and to some names, in the file's order."""
        wanted = {*names, *(n for step in last for trial in step.trials for n in trial.values)}
        steps = []
        for let in reversed(self.rule_base.lets):
            if let.name in wanted and self.is_known(let.name):
                steps.append(step := self._step(let))
                wanted.update(name for trial in step.trials for name in trial.values)
        return tuple(reversed(steps))

    def _step(self, let: Let) -> Step:
        match let.definition:
            case Formula() as formula:
                return Step(let.name, self.row[let.name], formula=self._formula(formula))
            case RuleList(rules):
                return self._decision(let.name, rules, let)
            case Points(start, rules):
                awards = tuple(
                    Award(Statement(rule, at, let).title, points, rule.reason, self._passed(rule))
                    for at, rule in enumerate(rules)
                    if isinstance(points := rule.outcome, int) and matches(rule, self.row)
                )
                failed = {} if self.is_brief else self._failures(rules, let)
                return Step(let.name, self.row[let.name], failed=failed, start=start, awards=awards)
            case _:
                assert_never(let.definition)

    def _decision(self, name: str, rules: Sequence[Rule], let: Let | None) -> Step:
        index = first_match(rules, self.row)
        rule = rules[index]
        failed = {} if self.is_brief and rule.conditions else self._failures(rules[:index], let)
        formula = self._formula(rule.formula) if rule.formula else None
        title, value = Statement(rule, index, let).title, outcome_for(rule, self.row)
        return Step(name, value, title, rule.reason, self._passed(rule), failed, formula)

    def _failures(self, rules: Sequence[Rule], let: Let | None) -> dict[str, tuple[Trial, ...]]:
        failed = {}
        for at, rule in enumerate(rules):
            tests = (test for test in rule.conditions if not holds(test, self.row))
            if trials := tuple(trial for trial in map(self._trial, tests) if trial.values):
                failed[Statement(rule, at, let).title] = trials
        return failed

    def _passed(self, rule: Rule) -> tuple[Trial, ...]:
        return tuple(map(self._trial, rule.conditions))

    def _values(self, names: Iterable[str]) -> dict[str, Value | None]:
        return {name: self.row[name] for name in names if self.is_known(name)}

    def _formula(self, formula: Formula) -> Trial:
        return Trial(outcome_text(formula), self._values(names_in(formula.operand)))

    def _trial(self, condition: Condition) -> Trial:
        values, computed = self._values(condition.inputs), None
        match condition:
            case Range(str()):
                pass
            case Range(operand) if values.keys() == set(condition.inputs):
                computed = value_of(operand, self.row)
        total = computed if isinstance(computed, float) else None
        return Trial(condition_text(condition), values, total)
