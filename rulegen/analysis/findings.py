"""What `check` reports."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from typing import Any, Self

from rulegen.analysis.phrases import rule_name
from rulegen.analysis.statements import Statement, statements
from rulegen.model import Input, Let, Rule, RuleBase, StoredTest
from rulegen.phrases import counted

_MOST_NOTES_OF_A_KIND = 30


@dataclass(frozen=True)
class Finding:
    """One fault or, if `is_note`, something worth knowing that fails no check.

    It is at a `rule`, an `input` or named value, or a `test`. `trace` has a failed test's chain.
    """

    kind: str
    message: str
    rule: str | None = None
    source: str | None = None
    line: int | None = None
    is_note: bool = False
    fixable: bool = False
    input: str | None = None
    test: str | None = None
    trace: tuple[str, ...] = ()

    def text(self, label: str = "") -> str:
        place = ":".join(str(part) for part in (self.source, self.line) if part is not None)
        headline = f"{place and place + ': '}{label}{self.message} [{self.kind}]"
        return "\n".join([headline, *self.trace])

    def __str__(self) -> str:
        return self.text("note: " if self.is_note else "")


def about(
    subject: Rule | Statement | Input | Let | StoredTest,
    rule_base: RuleBase,
    kind: str,
    message: str,
    is_note: bool = False,
) -> Finding:
    """A finding at a line of the file. The message continues a rule's name."""
    finding = Finding(kind, message, None, rule_base.source, subject.line, is_note)
    match subject:
        case Input() | Let():
            return replace(finding, input=subject.name)
        case StoredTest():
            return replace(finding, test=subject.name)
    title = subject.title if isinstance(subject, Statement) else rule_name(subject.name)
    return replace(finding, message=f"{title} {message}", rule=subject.name)


@dataclass(frozen=True)
class CheckResult:
    """The findings that stand, the notes, and what was fixed.

    `rules` is the rule base after any fixes, or None if the file could not be read as one.
    """

    findings: tuple[Finding, ...]
    notes: tuple[Finding, ...] = ()
    fixes: tuple[Finding, ...] = ()
    rules: RuleBase | None = None
    tests_run: int = 0
    tests_added: int = 0

    @classmethod
    def together(cls, results: Sequence[Self]) -> Self:
        """The results for several files as one."""
        parts = zip(*((each.findings, each.notes, each.fixes) for each in results), strict=True)
        findings, notes, fixes = (tuple(chain(*part)) for part in parts)
        tests = sum(each.tests_run for each in results), sum(each.tests_added for each in results)
        return cls(findings, notes, fixes, None, *tests)

    def located_in(self, saved: RuleBase) -> Self:
        """The findings and notes at their lines in the file that the fixed rules were saved to."""
        rules = {each.name: each.line for each in statements(saved)}
        names = {name: each.line for name, each in saved.declared.items()}
        tests = {test.name: test.line for test in saved.tests}

        def moved(each: Finding) -> Finding:
            line = rules.get(each.rule or "") or names.get(each.input or "")
            return replace(each, source=saved.source, line=line or tests.get(each.test or ""))

        findings, notes = tuple(map(moved, self.findings)), tuple(map(moved, self.notes))
        return replace(self, findings=findings, notes=notes, rules=saved)

    @property
    def passed(self) -> bool:
        return not self.findings

    def to_json(self) -> dict[str, Any]:
        parts = {"findings": self.findings, "notes": self.notes, "fixes": self.fixes}
        counts = {"tests_run": self.tests_run, "tests_added": self.tests_added}
        return (
            {"passed": self.passed} | counts | {key: list(map(asdict, parts[key])) for key in parts}
        )

    def __str__(self) -> str:
        summary = counted(len(self.findings), "finding") if self.findings else "No findings"
        if fixable := sum(finding.fixable for finding in self.findings):
            summary += f", {fixable:,} of which fix=True can mend"
        if self.fixes:
            summary += f"; {len(self.fixes):,} fixed"
        if self.tests_run:
            failed = sum(finding.kind == "failed-test" for finding in self.findings)
            summary += f"; {self.tests_run - failed:,} of {counted(self.tests_run, 'test')} passed"
        if self.tests_added:
            summary += f", {self.tests_added:,} of them new"
        lines = [fix.text("fixed: ") for fix in self.fixes]
        lines += map(str, self.findings)
        shown: Counter[object] = Counter()
        for note in self.notes:
            shown[note.source, note.kind] += 1
            lines += [str(note)] if shown[note.source, note.kind] <= _MOST_NOTES_OF_A_KIND else []
        if hidden := sum(max(count - _MOST_NOTES_OF_A_KIND, 0) for count in shown.values()):
            lines.append(f"note: the JSON has {counted(hidden, 'more note')}")
        return "\n".join([*lines, f"{summary}."])
