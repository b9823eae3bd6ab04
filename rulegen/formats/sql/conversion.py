"""A CASE expression as ordered rules that give its answer on every row."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rulegen.errors import RuleError
from rulegen.formats.sql.columns import Columns, value_for
from rulegen.formats.sql.dialects import Dialect
from rulegen.formats.sql.expansion import Expander, markers_told_apart
from rulegen.formats.sql.lowering import Lowering
from rulegen.formats.sql.normal_form import Conjunction, Spellings
from rulegen.formats.sql.operands import Constant, Operand, Read, Sum
from rulegen.formats.sql.predicates import Branch, Translator
from rulegen.formats.sql.syntax import Node
from rulegen.model import ELSE, Formula, Input, Kind, Missing, Outcome, Rule
from rulegen.model.algebra import conjoin
from rulegen.model.validation import unguarded_inputs

log = logging.getLogger("rulegen")


def _summed_reads(translator: Translator) -> Iterator[Read]:
    """The terms that could meet a marker. A formula's bare ones are guarded by its rule."""
    for test in translator.tests:
        if isinstance(test.subject, Sum):
            yield from (read for _, read in test.subject.terms)
    for result in translator.results:
        if isinstance(result, Sum):
            yield from (read for _, read in result.terms if read.fill or read.nulled)


class Conversion:
    """The inputs and rules of one expression.

    `known` maps columns to the inputs that rulegen's comment declares; `types` holds kinds by
    lower-case name, and `collation` is what text columns are taken to have.
    """

    def __init__(
        self,
        expression: Node,
        dialect: Dialect,
        known: Mapping[str, Input],
        types: Mapping[str, Kind],
        collation: str | None,
    ) -> None:
        translator = Translator(dialect)
        branches = translator.branches(expression)
        self.results = translator.results
        self._columns = Columns(dialect, translator.tests, self.results, known, types)
        self._lowering = Lowering(self._columns, dialect, collation)
        self.inputs = dict(self._columns.inputs)
        self._unmarked: set[str] = set()
        self._branches = tuple(map(self._lowered, branches))
        self._match_markers([*_summed_reads(translator)])
        self._expander = Expander(self.inputs)

    def _lowered(self, branch: Branch) -> Branch:
        test = self._lowering.tree(branch.test)
        for name in markers_told_apart(test, self.inputs):
            self._unmark(name, branch.node)
        nested = branch.result
        result = tuple(map(self._lowered, nested)) if isinstance(nested, tuple) else nested
        return Branch(branch.node, test, result)

    def _unmark(self, name: str, node: Node) -> None:
        """Make an input's markers ordinary values, since the SQL does not always skip them."""
        declared = self.inputs[name]
        log.warning(
            "line %s does not treat %s as missing in %r, so the rules now test for that instead",
            *(node.token.line, " or ".join(map(repr, declared.markers)), name),
        )
        texts = tuple(each for each in declared.missing if each not in declared.markers)
        keeps_blank = declared.kind is Kind.CATEGORY
        self.inputs[name] = replace(declared, missing=texts, keeps_blank=keeps_blank)
        self._unmarked.add(name)

    def _match_markers(self, summed: list[Read]) -> None:
        """A term can take no values out of a column but its input's markers."""
        for read in sorted(summed, key=lambda each: bool(each.nulled)):
            declared = self.inputs[self._columns.input_of(read).name]
            if {value_for(each, declared, True) for each in read.nulled} == set(declared.markers):
                continue
            if read.nulled:
                raise read.node.refusal(
                    f"a sum can take values out of {declared.name!r} only if every test of it does"
                )
            self._unmark(declared.name, read.node)

    def rules(self, spellings: Spellings) -> list[Rule]:
        """The rules, not yet named, and then the ELSE."""
        for name in self._unmarked:
            spellings.forget(name)
        *rules, default = self._rules(self._branches, None, spellings)
        return [*rules, replace(default, name=ELSE)]

    def _rules(
        self, branches: tuple[Branch, ...], around: list[Conjunction] | None, spellings: Spellings
    ) -> Iterator[Rule]:
        for branch in branches:
            found = self._alternatives(branch, around, repeats=branch is not branches[0])
            if isinstance(branch.result, tuple):
                yield from self._rules(branch.result, found, spellings)
                continue
            outcome, line = self._outcome(branch.result), branch.node.token.line
            if around is None and branch is not branches[-1]:
                found = spellings.restore(found)
            if not found and around != []:
                log.warning("the WHEN on line %s is never true, and gives no rule", line)
            if_null = branch.result.if_null if isinstance(branch.result, Sum) else None
            for conditions in found:
                yield from self._split_at_gaps(Rule("", conditions, outcome, line=line), if_null)

    def _split_at_gaps(self, rule: Rule, if_null: float | None) -> Iterator[Rule]:
        """A formula may not meet a gap, so a further rule gives what SQL does where one is NULL."""
        names = [name for name in unguarded_inputs(rule) if not self.inputs[name].markers]
        if not names:
            yield rule
            return
        present = conjoin([*rule.conditions, *(Missing(name, negated=True) for name in names)])
        if present is not None:
            yield replace(rule, conditions=present)
        yield replace(rule, outcome=if_null)

    def _alternatives(self, branch: Branch, around: Any, repeats: bool) -> list[Conjunction]:
        try:
            found = self._expander.alternatives(branch.test)
            return found if around is None else self._expander.combined([around, found], repeats)
        except RuleError as error:
            raise branch.node.refusal(str(error)) from None

    def _outcome(self, result: Operand) -> Outcome:
        if isinstance(result, Sum):
            terms = self._lowering.terms(result)
            return Formula.linear((result.intercept or 0) + 0.0, terms, result.low, result.high)
        if not isinstance(result, Constant):
            raise result.node.refusal(
                "a column cannot be a rule's outcome; text takes single quotes"
            )
        if result.kind in (Kind.DATE, Kind.TIMESTAMP, Kind.BOOLEAN) and isinstance(
            result.value, str
        ):
            raise result.node.refusal(f"this {result.kind} cannot be a rule's outcome")
        return result.value
