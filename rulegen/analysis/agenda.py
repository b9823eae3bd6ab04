"""Backward chaining: from the outcome, through the rules still open, to the inputs to ask for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from rulegen.analysis.prover.encoding import Encoding
from rulegen.analysis.prover.graph import Graph
from rulegen.analysis.prover.lists import below
from rulegen.analysis.prover.nodes import Fixed
from rulegen.analysis.prover.search import FEW_STEPS, Box, Undecided
from rulegen.analysis.prover.space import Space
from rulegen.analysis.statements import Statement, statements
from rulegen.model import Condition, Input, Let, RuleBase, Value
from rulegen.model.scalar import as_read

_STEPS_FOR_AN_INPUT = 5_000


class Agenda:
    """What some answers leave open. Raises Undecided if the rule base is too large.

    `inputs` are those that an open rule reads, in the order in which depth-first chaining meets
    them. `wanted_by` has what first led to each name, and `readers` all that is open and reads it.
    """

    def __init__(self, rule_base: RuleBase, answers: Mapping[str, Value | None]) -> None:
        self.rule_base = rule_base = replace(rule_base, lets=rule_base.used_lets)
        read = as_read(rule_base, dict.fromkeys(rule_base.inputs_by_name) | dict(answers))
        self.answers = {name: read[name] for name in answers if name in read}
        self.statements = statements(rule_base)
        self.encoding = encoding = self._encoded(Graph())
        inner = [encoding.literals(each.rule.conditions) for each in self.statements if each.let]
        self.space = Space(encoding, more=inner)
        self._open: dict[str | None, list[Statement]] = defaultdict(list)
        for index, each in enumerate(self.statements):
            if self._may_fire(index):
                self._open[each.owner].append(each)
        self.inputs: list[Input] = []
        self.wanted_by: dict[str, Statement | Let] = {}
        self.readers: dict[str, list[Statement | Let]] = defaultdict(list)
        self._matters: dict[str, bool] = {}
        self._chain_backwards()

    def _encoded(self, graph: Graph, others: Mapping[str, int] | None = None) -> Encoding:
        known = {name: graph.fixed(value) for name, value in self.answers.items()}
        return Encoding(graph, self.rule_base, {**known, **(others or {})})

    def _may_have_row(self, box: Box, avoid: int = 0) -> bool:
        with suppress(Undecided):
            return self.space.find(box, avoid, steps=FEW_STEPS) is not None
        return True

    def _may_fire(self, index: int) -> bool:
        earlier = self.statements[index].rivals & below(index)
        return self._may_have_row(self.space.boxes[index], earlier)

    def holds(self, condition: Condition) -> bool:
        """Whether a rule's condition holds whatever the other answers are."""
        return not self._may_have_row(self.space.box([~self.encoding.literal(condition)]))

    def is_settled(self, name: str) -> bool:
        """Whether the answers fix an input or a named value."""
        return isinstance(self.encoding.graph.nodes[self.encoding.names[name]], Fixed)

    def _chain_backwards(self) -> None:
        waiting = list(self._wants(None))[::-1]
        while waiting:
            name, reader = waiting.pop()
            if not any(reader is each for each in self.readers[name][-1:]):
                self.readers[name].append(reader)
            if name not in self.wanted_by:
                self.wanted_by[name] = reader
                if name in self.rule_base.lets_by_name:
                    waiting += list(self._wants(self.rule_base.lets_by_name[name]))[::-1]
                else:
                    self.inputs.append(self.rule_base.inputs_by_name[name])

    def _wants(self, let: Let | None) -> Iterator[tuple[str, Statement | Let]]:
        """The open names that a named value, or the main list, still depends on."""
        if let and not let.rules:
            yield from ((name, let) for name in let.inputs if not self.is_settled(name))
        for each in self._open[let.name if let else None]:
            tested = (
                n for test in each.rule.conditions if not self.holds(test) for n in test.inputs
            )
            names = dict.fromkeys([*tested, *each.rule.outcome_inputs])
            yield from ((name, each) for name in names if not self.is_settled(name))

    def matters(self, declared: Input) -> bool:
        """Whether two rows that differ in just this one of the `inputs` may be decided differently.

        In a plain list they may: the input can make an open rule fail.
        """
        if declared.name not in self._matters:
            self._matters[declared.name] = True
            with suppress(Undecided):
                self._matters[declared.name] = self.rule_base.is_plain_list or self._sways(declared)
        return self._matters[declared.name]

    def _sways(self, declared: Input) -> bool:
        graph, rules = Graph(), self.rule_base.all_rules
        one = self._encoded(graph)
        copy = graph.reading(replace(declared, name=f"{declared.name}\0"))
        other = self._encoded(graph, {declared.name: copy})
        other.revises(one)
        places = [float(index) for index in range(len(rules))]
        changes = [
            graph.differ(one.value_of(rules, outcomes), other.value_of(rules, outcomes))
            for outcomes in (places, None)[: 1 + self.rule_base.computes_outcomes]
        ]
        space = Space(one, also=changes)
        boxes = (space.box([change]) for change in changes)
        return any(space.find(box, steps=_STEPS_FOR_AN_INPUT) is not None for box in boxes)

    def untested(self) -> list[Statement]:
        """The rules that cannot match, but could fire if the unknown inputs were known."""
        known = {name: value for name, value in self.answers.items() if value is not None}
        if len(known) == len(self.answers):
            return []
        freed = Agenda(self.rule_base, known)
        found = [
            each
            for index, each in enumerate(self.statements)
            if not self._may_have_row(self.space.boxes[index]) and freed._may_fire(index)
        ]
        return sorted(found, key=lambda each: each.let is None)
