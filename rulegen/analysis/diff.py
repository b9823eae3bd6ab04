"""`diff`: two rule bases compared by meaning."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

from rulegen.analysis.alignment import Change, changes
from rulegen.analysis.equivalence import Example, compare
from rulegen.analysis.idle_options import refuse_table_options
from rulegen.analysis.wording import json_values, row_text, rule_name
from rulegen.atomic import StrPath
from rulegen.formats import as_rule_base
from rulegen.formats.dsl import outcome_text
from rulegen.model import RuleBase
from rulegen.model.validation import validate
from rulegen.options.review import DiffOptions

if TYPE_CHECKING:
    from rulegen.analysis.impact import Impact

_HEADLINES = {
    "equivalent": "Equivalent: every possible row gets the same outcome.",
    "different": "Different: some rows get another outcome.",
}


@dataclass(frozen=True)
class Comparison:
    """The verdict, the edits, rows that differ and, given data, the effect on it.

    `doubt` says why the verdict is "undecided".
    """

    verdict: Literal["equivalent", "different", "undecided"]
    changes: tuple[Change, ...]
    examples: tuple[Example, ...]
    doubt: str | None = None
    impact: Impact | None = None

    @property
    def equivalent(self) -> bool:
        """Whether it is proven that no row differs."""
        return self.verdict == "equivalent"

    def to_json(self) -> dict[str, Any]:
        return json_values(asdict(self))

    def __str__(self) -> str:
        parts = [
            _HEADLINES.get(self.verdict, f"Undecided: {self.doubt}."),
            "\n".join(line for change in self.changes for line in _change_lines(change)),
            "\n".join(_example_lines(self.examples)),
            str(self.impact or ""),
        ]
        return "\n\n".join(filter(None, parts))


def diff(
    old: RuleBase | StrPath, new: RuleBase | StrPath, data: Any = None, **options: Any
) -> Comparison:
    """Prove that two rule bases give every possible row the same outcome, or show rows that differ.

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
        from rulegen.analysis.impact import measure

        impact = measure(before, after, data, settings, settings.target)
    proof = compare(before, after, settings.examples)
    edits = tuple(changes(before, after))
    if proof.examples or (impact and impact.changed):
        return Comparison("different", edits, proof.examples, None, impact)
    return Comparison("undecided" if proof.doubt else "equivalent", edits, (), proof.doubt, impact)


def _change_lines(change: Change) -> Iterator[str]:
    if change.kind == "moved":
        places = f"from position {change.old_position} to {change.new_position}"
        yield f"moved    {rule_name(change.name)} {places}"
    else:
        yield f"{change.kind:9}{change.old or change.new}"
        if change.old and change.new:
            yield f"     to  {change.new}"


def _example_lines(examples: tuple[Example, ...]) -> Iterator[str]:
    if examples:
        yield "For example:"
    for each in examples:
        was = f"{outcome_text(each.old_outcome)} ({rule_name(each.old_rule)})"
        yield f"  {was} becomes {outcome_text(each.new_outcome)} ({rule_name(each.new_rule)})"
        if each.row:
            yield f"    {row_text(each.row)}"
