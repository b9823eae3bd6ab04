"""`check`: faults in a rule base, with or without data."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Unpack

from rulegen.analysis.action_rates import rate_lines
from rulegen.analysis.conclusion_checks import conclusion_findings
from rulegen.analysis.findings import CheckResult, Finding, about
from rulegen.analysis.logic_checks import cuts_made, logic_findings, sweep_faults
from rulegen.analysis.prover.search import Undecided
from rulegen.analysis.spelling_checks import spelling_findings
from rulegen.analysis.statements import statements
from rulegen.analysis.stored_tests import failed_tests, with_starting_tests
from rulegen.atomic import StrPath
from rulegen.formats import as_rule_base
from rulegen.formats.dsl import name_text
from rulegen.formats.parsing import UnknownInputError
from rulegen.model import RuleBase
from rulegen.model.evidence import first_stale
from rulegen.model.validation import validate
from rulegen.options.analysis import CheckOptions
from rulegen.options.base import refuse_table_options
from rulegen.phrases import listing
lazy from rulegen.analysis.data_checks import categories_in, data_findings
lazy from rulegen.analysis.monotonicity import monotonicity_findings
lazy from rulegen.data.reader import read_labelled
lazy from rulegen.options.keywords import CheckKeywords


def check(
    rules: RuleBase | StrPath,
    data: Any = None,
    *,
    fix: bool = False,
    add_tests: bool = False,
    **options: Unpack[CheckKeywords],
) -> CheckResult:
    """Run the TESTs, and find dead, needless and misspelt parts; with data, weak rules too.

    With `fix`, the result's `rules` has every fix that keeps all answers, and with `add_tests` a
    test for each rule and boundary. No file is written.
    `options` are `min_rows`, `target` and those that say how a table is read.

    >>> from rulegen import parse
    >>> text = 'PREDICT y INPUT x NUMBER IF x > 1 THEN "a" IF x > 2 THEN "b" ELSE "c"'
    >>> check(parse(text)).findings[0].message
    'R2 can never fire: R1 takes all its rows'
    >>> len(check(parse(text), fix=True).rules.rules)
    1
    """
    settings = CheckOptions.of(options)
    if data is None:
        refuse_table_options(settings)
    try:
        rule_base = as_rule_base(rules)
    except UnknownInputError as error:
        return unknown_input(error)
    validate(rule_base)
    fixes: list[Finding] = []
    if fix:
        rule_base = _fixed(rule_base, fixes)
    tests_before = len(rule_base.tests)
    if add_tests:
        rule_base = with_starting_tests(rule_base)
    found = [*logic_findings(rule_base), *conclusion_findings(rule_base), *_file_notes(rule_base)]
    if any(declared.monotone for declared in rule_base.inputs):
        found += monotonicity_findings(rule_base)
    if data is None:
        found += spelling_findings(rule_base, {}, {})
    else:
        dead = {each.rule for each in found if each.kind in ("contradiction", "unreachable")}
        by_data = _with_data(rule_base, data, settings)
        found += [
            each for each in by_data if each.kind != "little-support" or each.rule not in dead
        ]
    in_order = sorted(statements(rule_base), key=lambda each: each.let is None)
    places = {each.name: index for index, each in enumerate(in_order)}
    found.sort(key=lambda finding: places.get(finding.rule or "", -1))
    found += failed_tests(rule_base)
    fixes.sort(key=lambda finding: finding.line or 0)
    findings = tuple(finding for finding in found if not finding.is_note)
    notes = tuple(finding for finding in found if finding.is_note)
    tests = len(rule_base.tests)
    return CheckResult(findings, notes, tuple(fixes), rule_base, tests, tests - tests_before)


def unknown_input(error: UnknownInputError) -> CheckResult:
    """The result for a file that reads undeclared inputs, which nothing else can be said of."""
    errors = (error, *error.later)
    return CheckResult(
        tuple(Finding("unknown-input", e.problem, None, e.file, e.line) for e in errors)
    )


def _fixed(rule_base: RuleBase, fixes: list[Finding]) -> RuleBase:
    """Sweep until nothing is left to cut, since one cut can uncover another."""
    with suppress(Undecided):
        while (sweep := sweep_faults(rule_base)).made:
            fixes += cuts_made(sweep)
            rule_base = sweep.result()
    return rule_base


def _file_notes(rule_base: RuleBase) -> Iterator[Finding]:
    used = rule_base.needed_for([*rule_base.lets_by_name, *(e.name for e in rule_base.used_inputs)])
    if unused := [declared for declared in rule_base.inputs if declared.name not in used]:
        names = listing([name_text(declared.name) for declared in unused], "or")
        yield about(unused[0], rule_base, "unused-input", f"no rule reads {names}", is_note=True)
    for line in rate_lines(rule_base):
        yield Finding("action-rate", line, source=rule_base.source, is_note=True)
    stale = first_stale(rule_base)
    if stale is not None and any(rule.evidence for rule in rule_base.all_rules):
        message = "and the rules below it have no current counts; run `rulegen refit`"
        yield about(rule_base.all_rules[stale], rule_base, "stale-counts", message, is_note=True)


def _with_data(rule_base: RuleBase, data: Any, settings: CheckOptions) -> Iterator[Finding]:
    examples = read_labelled(data, rule_base, settings, target=settings.target)
    seen, common = categories_in(examples.table), categories_in(examples.table, only_common=True)
    yield from spelling_findings(rule_base, seen, common)
    yield from data_findings(rule_base, examples, settings.min_rows)
