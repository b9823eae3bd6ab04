"""Running the TESTs of a rule base, and writing a starting set."""

import math
from collections.abc import Iterator
from dataclasses import replace

from rulegen import limits
from rulegen.analysis.findings import Finding, about
from rulegen.analysis.phrases import row_text, value_or_missing
from rulegen.formats.dsl import value_text
from rulegen.model import RuleBase, StoredTest
from rulegen.model.scalar import as_read, score, unmet_expectations
lazy from rulegen.analysis.boundaries import boundary_cases
lazy from rulegen.analysis.trace import Tracer, chain_lines


def failed_tests(rule_base: RuleBase) -> Iterator[Finding]:
    """A finding for each, with the chain that led to what it got wrong."""
    for test in rule_base.tests:
        if unmet := unmet_expectations(rule_base, test):
            row = dict.fromkeys(rule_base.inputs_by_name) | dict(test.given)
            tracer = Tracer(rule_base, as_read(rule_base, row, everything=True))
            names = [name for name, _, _ in unmet]
            last = [tracer.outcome()] if rule_base.target in names else []
            faults = "; ".join(
                f"{row_text({name: found})}, not {value_or_missing(wanted)}"
                for name, wanted, found in unmet
            )
            finding = about(
                test, rule_base, "failed-test", f"TEST {value_text(test.name)}: {faults}"
            )
            yield replace(finding, trace=tuple(chain_lines([*tracer.chain(last, names), *last])))


def with_starting_tests(rule_base: RuleBase) -> RuleBase:
    """With a test for each rule and boundary that has none, which expects today's answer."""
    names = {test.name for test in rule_base.tests}
    tested = {
        (frozenset(test.given), name) for test in rule_base.tests for name, _ in test.expected
    }
    added: dict[object, StoredTest] = {}
    for name, row, statement in boundary_cases(rule_base):
        given = tuple((each, value) for each, value in row.items() if value is not None)
        expected = {rule_base.target: score(rule_base, row)[1]}
        if statement.let:
            named = as_read(rule_base, row, everything=True)
            expected.setdefault(statement.let.name, named[statement.let.name])
        values = (*row.values(), *expected.values())
        is_writable = all(math.isfinite(each) for each in values if isinstance(each, float))
        is_new = any((frozenset(given), each) not in tested for each in expected)
        if is_writable and is_new and name not in names:
            # One row may serve several rules.
            test = added.get(given) or StoredTest(name, given, ())
            added[given] = replace(test, expected=tuple((dict(test.expected) | expected).items()))
            names.add(test.name)
    return replace(rule_base, tests=(*rule_base.tests, *added.values())[: limits.MAX_TESTS])
