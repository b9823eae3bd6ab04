"""What `check` reports."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from typing import Any, Self

from rulegen.analysis.text import rule_name
from rulegen.model import Input, Rule, RuleBase
from rulegen.phrases import counted

_MOST_NOTES_OF_A_KIND = 30


@dataclass(frozen=True)
class Finding:
    """One fault or, if `is_note`, something worth knowing that fails no check."""

    kind: str
    message: str
    rule: str | None = None
    source: str | None = None
    line: int | None = None
    is_note: bool = False
    fixable: bool = False
    input: str | None = None

    def text(self, label: str = "") -> str:
        place = ":".join(str(part) for part in (self.source, self.line) if part is not None)
        return f"{place and place + ': '}{label}{self.message} [{self.kind}]"

    def __str__(self) -> str:
        return self.text("note: " if self.is_note else "")


def about(
    subject: Rule | Input, rule_base: RuleBase, kind: str, message: str, is_note: bool = False
) -> Finding:
    """A finding at a rule or an input. The message continues a rule's name."""
    finding = Finding(kind, message, None, rule_base.source, subject.line, is_note)
    if isinstance(subject, Input):
        return replace(finding, input=subject.name)
    return replace(finding, message=f"{rule_name(subject.name)} {message}", rule=subject.name)


@dataclass(frozen=True)
class CheckResult:
    """The findings that stand, the notes, and what was fixed.

    `rules` is the rule base after any fixes, or None if the file could not be read as one.
    """

    findings: tuple[Finding, ...]
    notes: tuple[Finding, ...] = ()
    fixes: tuple[Finding, ...] = ()
    rules: RuleBase | None = None

    @classmethod
    def together(cls, results: Sequence[Self]) -> Self:
        """The results for several files as one."""
        parts = zip(*((each.findings, each.notes, each.fixes) for each in results), strict=True)
        findings, notes, fixes = (tuple(chain(*part)) for part in parts)
        return cls(findings, notes, fixes)

    def located_in(self, saved: RuleBase) -> Self:
        """The findings and notes at their lines in the file that the fixed rules were saved to."""
        places: dict[object, int | None] = {(r.name, None): r.line for r in saved.all_rules}
        places |= {(None, declared.name): declared.line for declared in saved.inputs}
        findings, notes = (
            tuple(replace(f, source=saved.source, line=places.get((f.rule, f.input))) for f in part)
            for part in (self.findings, self.notes)
        )
        return replace(self, findings=findings, notes=notes, rules=saved)

    @property
    def passed(self) -> bool:
        return not self.findings

    def to_json(self) -> dict[str, Any]:
        parts = {"findings": self.findings, "notes": self.notes, "fixes": self.fixes}
        return {"passed": self.passed} | {key: list(map(asdict, parts[key])) for key in parts}

    def __str__(self) -> str:
        summary = counted(len(self.findings), "finding") if self.findings else "No findings"
        if fixable := sum(finding.fixable for finding in self.findings):
            summary += f", {fixable:,} of which --fix can mend"
        if self.fixes:
            summary += f"; {len(self.fixes):,} fixed"
        lines = [fix.text("fixed: ") for fix in self.fixes]
        lines += map(str, self.findings)
        shown: Counter[object] = Counter()
        for note in self.notes:
            shown[note.source, note.kind] += 1
            lines += [str(note)] if shown[note.source, note.kind] <= _MOST_NOTES_OF_A_KIND else []
        if hidden := sum(max(count - _MOST_NOTES_OF_A_KIND, 0) for count in shown.values()):
            lines.append(f"note: --json has {counted(hidden, 'more note')}")
        return "\n".join([*lines, f"{summary}."])
