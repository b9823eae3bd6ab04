"""A rule base's names, expressions and conditions as nodes and literals of a graph."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import assert_never

from rulegen.analysis.prover.graph import Graph
from rulegen.analysis.prover.nodes import Literal
from rulegen.model import (
    AnyOf,
    Arithmetic,
    Call,
    Comparison,
    Condition,
    Constant,
    Formula,
    Function,
    Let,
    Member,
    Missing,
    Negation,
    Operand,
    Points,
    Range,
    Rule,
    RuleBase,
    RuleList,
    Substring,
    Sum,
    Value,
)


class Encoding:
    """One rule base in a graph, which others may share.

    `known` gives the nodes of some names: a constant for an input that has been answered, say.
    `everything` adds the named values that the answer does not depend on.
    """

    def __init__(
        self,
        graph: Graph,
        rule_base: RuleBase,
        known: Mapping[str, int] | None = None,
        everything: bool = False,
    ) -> None:
        self.graph, self.rule_base, self.names = graph, rule_base, dict(known or {})
        self._literals: dict[Condition, Literal] = {}
        self.lets = rule_base.lets if everything else rule_base.used_lets
        read = rule_base.needed_for(let.name for let in self.lets)
        read.update(declared.name for declared in rule_base.used_inputs)
        for declared in rule_base.inputs:
            if declared.name in read and declared.name not in self.names:
                self.names[declared.name] = graph.reading(declared)
        for let in self.lets:
            if let.name not in self.names:
                self.names[let.name] = self._named_value(let)
        for test in rule_base.tests:
            for name, value in test.given:
                if value is not None and value not in rule_base.inputs_by_name[name].markers:
                    graph.examples.setdefault(name, value)

    def revises(self, old: Encoding) -> None:
        """Bound each sum of points by that of its name in another version of the rules."""
        for name in sorted(self.names.keys() & old.names.keys()):
            self.graph.revise(old.names[name], self.names[name])

    def _named_value(self, let: Let) -> int:
        match let.definition:
            case Formula(operand):
                return self.node(operand)
            case RuleList(rules):
                return self.value_of(rules)
            case Points(start, rules):
                matches = (self.graph.all_of(self.literals(rule.conditions)) for rule in rules)
                points = (rule.outcome for rule in rules if isinstance(rule.outcome, int))
                return self.graph.total(start, zip(matches, points, strict=True))
            case _:
                assert_never(let.definition)

    def value_of(self, rules: Sequence[Rule], outcomes: Iterable[Value] | None = None) -> int:
        """What a list gives, or would give with other `outcomes`."""
        given = map(self.outcome, rules) if outcomes is None else map(self.graph.fixed, outcomes)
        return self.graph.choice([self.literals(rule.conditions) for rule in rules], list(given))

    def outcome(self, rule: Rule) -> int:
        return self.node(rule.formula.operand) if rule.formula else self.graph.fixed(rule.label)

    def node(self, operand: Operand) -> int:
        graph = self.graph
        match operand:
            case str():
                return self.names[operand]
            case Constant(value):
                return graph.fixed(value)
            case Negation(inner):
                return graph.operation("NEGATIVE", self.node(inner))
            case Arithmetic(operands, operators):
                found, *others = map(self.node, operands)
                for operator, other in zip(operators, others, strict=True):
                    found = graph.operation(operator, found, other)
                return found
            case Call(function, arguments):
                return self._call(function, [self.node(each) for each in arguments])
            case Sum():
                return self.node(operand.expanded())
            case _:
                assert_never(operand)

    def _call(self, function: Function, arguments: list[int]) -> int:
        operation = self.graph.operation
        match function:
            case Function.FILL:
                return self.graph.filled(*arguments)
            case Function.DAYS:
                start, end = (operation("DAY", each) for each in arguments)
                return operation("-", end, start)
            case Function.MIN | Function.MAX:
                return reduce(partial(operation, function.value), sorted(set(arguments)))
            case Function.ABS | Function.FLOOR:
                # `nodes.OPERATIONS` computes these, and `intervals.py` bounds them by their values
                # at the ends of a span: split one that is not monotone there, as ABS is.
                return operation(function.value, *arguments)
            case _:
                assert_never(function)

    def literals(self, conditions: Iterable[Condition]) -> list[Literal]:
        return [self.literal(condition) for condition in conditions]

    def literal(self, condition: Condition) -> Literal:
        if (found := self._literals.get(condition)) is None:
            found = self._literals[condition] = self._literal(condition)
        return found

    def _literal(self, condition: Condition) -> Literal:
        graph = self.graph
        match condition:
            case Range(Sum() as total, _, True):  # Its NaN is not missing, and fails the test.
                gaps = [Missing(name) for name in total.unfilled]
                return graph.any_of(self.literals([replace(condition, or_missing=False), *gaps]))
            case Range(operand, interval, or_missing):
                return graph.test(self.node(operand), Range("", interval), or_missing)
            case Member(operand, values, negated, or_missing):
                return graph.test(self.node(operand), Member("", values, negated), or_missing)
            case Missing(operand, negated):
                gap = graph.missing(self.node(operand))
                return ~gap if negated else gap
            case Substring(operand):
                return graph.test(self.node(operand), replace(condition, operand=""))
            case Comparison(left, operator, right):
                return graph.comparison(self.node(left), operator, self.node(right))
            case AnyOf(alternatives):
                return graph.any_of(graph.all_of(self.literals(each)) for each in alternatives)
            case _:
                assert_never(condition)
