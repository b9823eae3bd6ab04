"""What a person has changed in emitted SQL, and an export would not write again."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from operator import contains

from rulegen.errors import RulegenError
from rulegen.formats.registry import ADDED
from rulegen.formats.sql.checksums import checksum
from rulegen.formats.sql.comment import Description
from rulegen.formats.sql.companions import has_edited_rules, stated_results
from rulegen.formats.sql.layout import Layout, Unread, layout_of
from rulegen.formats.sql.writer import in_form
from rulegen.model import RuleBase
from rulegen.options.sql import SqlOptions


def sql_edits(text: str, rule_base: RuleBase, new_text: str) -> tuple[str, bool]:
    """What SQL has that is not read back as `rule_base`, and whether its rules were changed."""
    found = layout_of(text)
    if found is None:
        return ADDED, True

    @cache
    def again(flat: bool) -> Layout | None:
        with suppress(RulegenError):
            options = SqlOptions.of(found.options)
            return layout_of(in_form(rule_base, found.description.dialect, options, flat))
        return None

    new, is_edited = layout_of(new_text), has_edited_rules(rule_base, found.description)

    def written() -> Iterator[Layout]:
        """A template gives its own surroundings again, and release 0.1.0 wrote no steps."""
        yield from filter(None, [new])
        yield from filter(None, map(again, (False, True)))

    if not any(found.words == each.words for each in written()):
        return ADDED, is_edited
    for column in found.unread:
        if not _is_own(column, found, written):
            return f"has an edit in the column {column.name!r}, which is not read back", is_edited
    return "", is_edited


def _is_own(column: Unread, found: Layout, written: Callable[[], Iterator[Layout]]) -> bool:
    """Whether a column is as it was written, or was edited only to keep up with the rules."""
    name, (tests, rest), _ = column

    def is_known(part: str) -> bool:
        again = (x.wording for each in written() for x in each.unread if x.name == name)
        is_summed = checksum(name, part) in found.description.checksums
        return not part or is_summed or any(part in wording for wording in again)

    has_own_results = is_known(rest) or _has_stored_results(column, found.description)
    return has_own_results and (tests == found.prediction.tests or is_known(tests))


def _has_stored_results(column: Unread, description: Description) -> bool:
    """Release 0.1.0 wrote no checksums, and some constants otherwise, but the comment has them."""
    rules, name = description.metadata.frame.all_rules, column.name
    if name.endswith("probability"):
        due: list[tuple[object, ...]] = [
            (None, *(rule.evidence.probabilities if rule.evidence else ())) for rule in rules
        ]
    else:
        due = [(rule.name if name.endswith("rule") else rule.reason,) for rule in rules]
    if description.checksums or not name.endswith(("probability", "rule", "reason")):
        return False
    with suppress(RulegenError):
        stated = stated_results(column.item, description)
        return len(stated) == len(due) and all(map(contains, due, stated, strict=True))
    return False
