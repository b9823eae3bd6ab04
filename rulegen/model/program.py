"""The rule base: inputs, named values, one list of rules, and tests. It is the whole model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from rulegen.display import DISPLAYS
from rulegen.errors import RuleError, suggestion
from rulegen.model.conditions import Member, SimpleCondition, of_type, tests_in
from rulegen.model.operands import Call, Constant, Formula, Function, Operand, Value, names_in
from rulegen.model.rules import (
    ELSE,
    NO_COMMENTS,
    Comments,
    Input,
    Kind,
    Label,
    Outcome,
    Rule,
    Task,
    kind_of,
)

MOST_DOUBLINGS = 200.0


@dataclass(frozen=True, slots=True)
class RuleList:
    """Rules tried in order, the ELSE last. Their outcomes are of one kind, numbers as floats."""

    rules: tuple[Rule, ...]


@dataclass(frozen=True, slots=True)
class Scale:
    """The positive class has these `odds` at the score `at`, doubled by each `doubling` points.

    `doubling` is negative where more points halve the odds.
    """

    odds: float
    at: float
    doubling: float

    def chance(self, score: float) -> float:
        """The positive class's probability at a score.

        >>> Scale(odds=0.25, at=600, doubling=20).chance(640)
        0.5
        """
        # Some engines refuse a power that overflows or underflows.
        exponent = max(-MOST_DOUBLINGS, min((self.at - score) / self.doubling, MOST_DOUBLINGS))
        return self.odds / (self.odds + 2.0**exponent)


@dataclass(frozen=True, slots=True)
class Points:
    """`start`, plus the outcome of every rule that matches. All are whole, so order is nothing."""

    start: int
    rules: tuple[Rule, ...]
    scale: Scale | None = None


@dataclass(frozen=True, slots=True)
class Let:
    """A named value. It reads inputs and earlier ones. A rule of its own may be named "".

    `closing_comments` are those on the END of points.
    """

    name: str
    definition: Formula | RuleList | Points
    comments: Comments = NO_COMMENTS
    closing_comments: Comments = NO_COMMENTS
    line: int | None = field(default=None, compare=False)

    @property
    def formula(self) -> Formula | None:
        return self.definition if isinstance(self.definition, Formula) else None

    @property
    def points(self) -> Points | None:
        return self.definition if isinstance(self.definition, Points) else None

    @property
    def rules(self) -> tuple[Rule, ...]:
        return () if isinstance(self.definition, Formula) else self.definition.rules

    def with_rules(self, rules: Iterable[Rule]) -> Let:
        """A list or points with other rules. A formula, which has none, stays as it is."""
        if isinstance(self.definition, Formula):
            return self
        return replace(self, definition=replace(self.definition, rules=tuple(rules)))

    @property
    def inputs(self) -> tuple[str, ...]:
        """The inputs and named values that it reads directly, each once."""
        if self.formula:
            return tuple(dict.fromkeys(names_in(self.formula.operand)))
        return tuple(dict.fromkeys(name for rule in self.rules for name in rule.inputs))

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        """What it can come to. Points have none that could be listed."""
        if self.formula:
            return (self.formula,)
        return () if self.points else tuple(rule.outcome for rule in self.rules)

    @property
    def size(self) -> int:
        if self.formula:
            return len(names_in(self.formula.operand))
        return sum(rule.size for rule in self.rules)

    def rule_name(self, index: int) -> str:
        """What to call one of its rules, such as risk.late, or risk.2 for one with no name."""
        return f"{self.name}.{self.rules[index].name or index + 1}"

    def as_input(self, declared: Mapping[str, Input]) -> Input:
        """The named value as rules see it. It has no markers: the inputs' are applied already."""
        kinds = (outcome_kind(outcome, declared) for outcome in self.outcomes)
        kind = next(filter(None, kinds), Kind.NUMBER)
        return Input(self.name, kind, keeps_blank=kind is Kind.CATEGORY, line=self.line)


def operand_kind(operand: Operand, declared: Mapping[str, Input]) -> Kind | None:
    """The kind of an operand's value; None only if it is invalid."""
    while isinstance(operand, Call) and operand.function == Function.FILL and operand.arguments:
        operand = operand.arguments[0]
    if isinstance(operand, str):
        return declared[operand].kind if operand in declared else None
    return kind_of(operand.value) if isinstance(operand, Constant) else Kind.NUMBER


def outcome_kind(outcome: Outcome, declared: Mapping[str, Input]) -> Kind | None:
    """None for NULL, which is of every kind."""
    if isinstance(outcome, Formula):
        return operand_kind(outcome.operand, declared)
    return kind_of(outcome)


def constant_outcomes(outcomes: Iterable[Outcome], lets: Iterable[Let]) -> list[Label]:
    """The labels among outcomes, and those of the named values that they hand on."""
    unseen = {let.name: let for let in lets}
    found, waiting = [], list(outcomes)[::-1]
    while waiting:
        match waiting.pop():
            case Formula(str() as name) if name in unseen:
                waiting += reversed(unseen.pop(name).outcomes)
            case Formula(Call(Function.FILL, arguments)):
                waiting += map(Formula, reversed(arguments))
            case Formula(Constant(str() | int() | float() as label)):
                found.append(label)
            case str() | int() | float() as label:
                found.append(label)
    return found


@dataclass(frozen=True, slots=True)
class StoredTest:
    """A row and what must come of it. An input left out is missing, as is None.

    `expected` names the target or, failing that, a named value.
    """

    name: str
    given: tuple[tuple[str, Value | None], ...]
    expected: tuple[tuple[str, Value | None], ...]
    comments: Comments = NO_COMMENTS
    line: int | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Origin:
    """What made a rule base: rulegen's version, its options as JSON values, the data's hash.

    `declarations_hash` is that of the inputs and named values as they were learned.
    """

    version: str
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    data_hash: str | None = None
    declarations_hash: str | None = None


@dataclass(frozen=True)
class RuleBase:
    """Rules tried in order: the first that matches decides, and `default` takes the rest.

    `classes` holds every label of a classification, those that no rule gives included.
    `comments` stand at the head of the file and `closing_comments` at its end. `source` is the
    file that the lines of rules and inputs refer to. `positive` is the class whose chance the
    rules are there to give: with it, their probabilities are part of the answer. `outputs` are
    named values that a caller wants beside the outcome; no file holds them.
    """

    target: str
    task: Task
    inputs: tuple[Input, ...]
    rules: tuple[Rule, ...]
    default: Rule
    classes: tuple[Label, ...] = ()
    origin: Origin | None = None
    comments: Comments = NO_COMMENTS
    closing_comments: tuple[str, ...] = ()
    source: str | None = field(default=None, compare=False)
    positive: Label | None = None
    lets: tuple[Let, ...] = ()
    tests: tuple[StoredTest, ...] = ()
    outputs: tuple[str, ...] = ()

    @cached_property
    def is_plain_list(self) -> bool:
        return not self.lets and all(rule.is_plain for rule in self.all_rules)

    @property
    def format_version(self) -> int:
        """The earliest file format that can hold these rules, so that most releases open them."""
        needs_2 = (
            not self.is_plain_list,
            bool(self.tests),
            self.positive is not None,
            any(each.has_unlisted or each.unit or each.knowledge for each in self.inputs),
            any(rule.formula and rule.formula.bounds for rule in self.all_rules),
        )
        return 2 if any(needs_2) else 1

    @cached_property
    def all_rules(self) -> tuple[Rule, ...]:
        """The rules, then the ELSE."""
        return (*self.rules, self.default)

    @cached_property
    def inputs_by_name(self) -> Mapping[str, Input]:
        return {declared.name: declared for declared in self.inputs}

    @cached_property
    def lets_by_name(self) -> Mapping[str, Let]:
        return {let.name: let for let in self.lets}

    @cached_property
    def declared(self) -> Mapping[str, Input]:
        """All that a rule can name: the inputs, then each named value as if it were one."""
        found = dict(self.inputs_by_name)
        for let in self.lets:
            found[let.name] = let.as_input(found)
        return found

    @cached_property
    def every_rule(self) -> tuple[Rule, ...]:
        """The rules of the named values, then `all_rules`."""
        return (*(rule for let in self.lets for rule in let.rules), *self.all_rules)

    @cached_property
    def every_test(self) -> tuple[SimpleCondition, ...]:
        """The conditions of `every_rule`, with those inside each OR in its place."""
        return tuple(tests_in(test for rule in self.every_rule for test in rule.conditions))

    @cached_property
    def formula_inputs(self) -> frozenset[str]:
        """The names that outcomes and named expressions read."""
        names = [name for let in self.lets if let.formula for name in let.inputs]
        return frozenset(names).union(*(rule.outcome_inputs for rule in self.every_rule))

    @cached_property
    def tested_values(self) -> Mapping[Operand, Mapping[Any, None]]:
        """By operand, the values that the rules' sets name, in the written order."""
        found: dict[Operand, dict[Any, None]] = {}
        for test in of_type(Member, self.every_test).values():
            found.setdefault(test.operand, {}).update(dict.fromkeys(test.values))
        return found

    @cached_property
    def computes_outcomes(self) -> bool:
        """Whether the rule that fires can leave the outcome open."""
        return any(rule.formula for rule in self.all_rules)

    @cached_property
    def labels(self) -> tuple[Label, ...]:
        """The classes, then the actions."""
        return (*self.classes, *self.actions)

    @cached_property
    def actions(self) -> tuple[Label, ...]:
        """The outcomes, such as "refer", that are no classes. Only POSITIVE allows them."""
        if self.positive is None:
            return ()
        given = constant_outcomes((rule.outcome for rule in self.all_rules), self.lets)
        return tuple(label for label in dict.fromkeys(given) if label not in self.classes)

    @cached_property
    def outcome_kinds(self) -> tuple[Kind, ...]:
        """The kinds that the main list gives. Only constant labels can be of several."""
        kinds = (outcome_kind(rule.outcome, self.declared) for rule in self.all_rules)
        return tuple(dict.fromkeys(filter(None, kinds)))

    @cached_property
    def scorecard(self) -> tuple[str, Scale] | None:
        """The name and scale of the points that give the probabilities, if any do."""
        for let in self.lets:
            if let.points and let.points.scale:
                return let.name, let.points.scale
        return None

    @cached_property
    def points_name(self) -> str | None:
        """The points that are the model: they give the odds, or all of a regression's ELSE."""
        if self.scorecard:
            return self.scorecard[0]
        names = set(self.default.outcome_inputs if self.task is Task.REGRESSION else ())
        let = self.lets_by_name.get(names.pop()) if len(names) == 1 else None
        return let.name if let and let.points else None

    @property
    def n_rules(self) -> int:
        """The rules that a scorecard adds up, or else those of the list, without the ELSE."""
        return len(self.lets_by_name[self.points_name].rules if self.points_name else self.rules)

    def needed_for(self, names: Iterable[str]) -> set[str]:
        """These names, and all that they are computed from."""
        needed = set(names)
        for let in reversed(self.lets):
            if let.name in needed:
                needed.update(let.inputs)
        return needed

    @cached_property
    def _used(self) -> set[str]:
        read = [*self.outputs, *(name for rule in self.all_rules for name in rule.inputs)]
        return self.needed_for([*read, self.scorecard[0]] if self.scorecard else read)

    @cached_property
    def used_inputs(self) -> tuple[Input, ...]:
        """The inputs that the answer depends on: the columns that scoring needs."""
        return tuple(declared for declared in self.inputs if declared.name in self._used)

    @cached_property
    def used_lets(self) -> tuple[Let, ...]:
        """The named values that the answer depends on, in their order."""
        return tuple(let for let in self.lets if let.name in self._used)

    @property
    def size(self) -> int:
        """One for each comparison or set test, and one for each name in an expression."""
        return sum(rule.size for rule in self.all_rules) + sum(let.size for let in self.lets)

    def giving(self, name: str) -> RuleBase:
        """A rule base whose outcome is one named value, and which needs only that one's inputs."""
        if name not in self.lets_by_name:
            raise RuleError(f"the rules have no LET {name!r}{suggestion(name, self.lets_by_name)}")
        needed = self.needed_for([name])
        task = Task.REGRESSION if self.declared[name].kind is Kind.NUMBER else Task.CLASSIFICATION
        lets = tuple(_without_scale(let) for let in self.lets if let.name in needed)
        default = Rule(ELSE, (), Formula(name))
        return RuleBase(name, task, self.inputs, (), default, source=self.source, lets=lets)

    def __str__(self) -> str:
        return DISPLAYS["text"](self)

    def _repr_html_(self) -> str:
        return DISPLAYS["html"](self)


def _without_scale(let: Let) -> Let:
    return replace(let, definition=replace(let.points, scale=None)) if let.points else let
