"""`diff`: two rule bases compared by meaning."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal, Unpack

from rulegen.analysis.changes import Change, changes
from rulegen.analysis.equivalence import Example, compare
from rulegen.analysis.phrases import answer_text, row_text, rule_name
from rulegen.atomic import StrPath
from rulegen.formats import as_rule_base
from rulegen.formats.dsl import outcome_text
from rulegen.json_values import json_values
from rulegen.model import Label, RuleBase
from rulegen.model.risk import risk_fault
from rulegen.model.validation import label_key, validate
from rulegen.options.analysis import DiffOptions
from rulegen.options.base import refuse_table_options
lazy from rulegen.analysis.impact import Impact, measure
lazy from rulegen.options.keywords import DiffKeywords

_HEADLINES = {
    "equivalent": "Equivalent: every possible row gets the same {}.",
    "different": "Different: some rows get another {}.",
}

# A dataclass evaluates its annotations, which would load NumPy; it leaves an alias unread.
type _Impact = Impact


@dataclass(frozen=True)
class Comparison:
    """The verdict, the edits, rows that differ and, given data, the effect on it.

    `doubt` says why the verdict is "undecided". `positive` is the class whose risk was compared,
    and `risk_change` says why only one of the two gives that risk, which makes them different.
    """

    verdict: Literal["equivalent", "different", "undecided"]
    changes: tuple[Change, ...]
    examples: tuple[Example, ...]
    doubt: str | None = None
    impact: _Impact | None = None
    positive: Label | None = None
    risk_change: str | None = None

    @property
    def equivalent(self) -> bool:
        """Whether it is proven that no row differs."""
        return self.verdict == "equivalent"

    def to_json(self) -> dict[str, Any]:
        return json_values(asdict(self))

    def __str__(self) -> str:
        answer = "outcome"
        if self.positive is not None:
            joint = "and" if self.equivalent else "or"
            answer += f" {joint} chance of {outcome_text(self.positive)}"
        if self.verdict == "undecided":
            headline = f"Undecided: {self.doubt}."
        elif self.risk_change:
            headline = f"Different: {self.risk_change}."
        else:
            headline = _HEADLINES[self.verdict].format(answer)
        parts = [
            headline,
            "\n".join(line for change in self.changes for line in _change_lines(change)),
            "\n".join(_example_lines(self.examples)),
            str(self.impact or ""),
        ]
        return "\n\n".join(filter(None, parts))


def diff(
    old: RuleBase | StrPath,
    new: RuleBase | StrPath,
    data: Any = None,
    **options: Unpack[DiffKeywords],
) -> Comparison:
    """Prove that two rule bases give every possible row the same outcome, or show rows that differ.

    Rules with a positive class must also give every row the same chance of it.
    With `data`, also count the rows that change and, if it has the target, the accuracy of each.
    `options` are `examples`, `target` and those that say how a table is read.

    >>> from rulegen import parse
    >>> old = parse('PREDICT y INPUT x NUMBER IF x > 1 THEN "a" ELSE "b"')
    >>> new = parse('PREDICT y INPUT x NUMBER IF x <= 1 THEN "b" ELSE "a"')
    >>> found = diff(old, new)
    >>> found.verdict, found.examples[0].row
    ('different', {'x': None})
    """
    settings = DiffOptions.of(options)
    if data is None:
        refuse_table_options(settings, but=["examples"])
    before, after = as_rule_base(old), as_rule_base(new)
    validate(before)
    validate(after)
    impact = None
    if data is not None:
        impact = measure(before, after, data, settings, settings.target)
    proof = compare(before, after, settings.examples)
    edits = tuple(changes(before, after))
    change, doubt = _risk_change(before, after), proof.doubt
    if change or proof.examples or (impact and impact.changed):
        return Comparison("different", edits, proof.examples, None, impact, after.positive, change)
    if edits and (fault := risk_fault(after)):
        doubt = f"neither file gives its risk: {fault}"
    verdict: Literal["undecided", "equivalent"] = "undecided" if doubt else "equivalent"
    return Comparison(verdict, edits, (), doubt, impact, after.positive)


def _risk_change(old: RuleBase, new: RuleBase) -> str | None:
    if label_key(old.positive) != label_key(new.positive):
        was, now = (
            "no risk" if each.positive is None else f"the chance of {outcome_text(each.positive)}"
            for each in (old, new)
        )
        return f"the old rules give {was}, and the new give {now}"
    before, after = risk_fault(old), risk_fault(new)
    if bool(before) == bool(after):
        return None
    return f"the risks of the {'old' if before else 'new'} rules do not hold: {before or after}"


def _change_lines(change: Change) -> Iterator[str]:
    if change.kind == "moved":
        places = f"from position {change.old_position} to {change.new_position}"
        if change.old_position == change.new_position:  # The rules round it have changed sides.
            places = f"past other rules, and is still at position {change.new_position}"
        yield f"moved    {rule_name(change.name)} {places}"
    else:
        yield f"{change.kind:9}{change.old or change.new}"
        if change.old and change.new:
            yield f"     to  {change.new}"


def _example_lines(examples: tuple[Example, ...]) -> Iterator[str]:
    if examples:
        yield "For example:"
    for each in examples:
        was = f"{answer_text(each.old_outcome, each.old_risk)} ({rule_name(each.old_rule)})"
        now = f"{answer_text(each.new_outcome, each.new_risk)} ({rule_name(each.new_rule)})"
        yield f"  {was} becomes {now}"
        if each.row:
            yield f"    {row_text(each.row)}"
