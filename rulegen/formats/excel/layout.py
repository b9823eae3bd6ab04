"""The sheets and headings of a workbook, and what its cells hold."""

from collections.abc import Iterable

from rulegen.formats.excel.cells import Column, prose_cell
from rulegen.model import Kind

RULES, NAMED_VALUES, TESTS, INPUTS, ABOUT = "Rules", "Named values", "Tests", "Inputs", "About"

EXPECT = "Expect "
FIRST_MATCH = "first match"
COMMENTS = ("Comment", "Note")
"""The comments above a statement, and the one beside it."""
FIGURES = ("Rows", "Right", "Risk", "Error")
"""For the eye only: the counts are read from their own column."""
HIDDEN = ("Counts", "Order")
"""A rule's counts, and the order of a row's tests, which its columns cannot show."""

_LOGIC = ("Rule", "Also", "Then", "Reason", "Pinned", *COMMENTS, *FIGURES, *HIDDEN)
HEADINGS = {
    RULES: _LOGIC,
    NAMED_VALUES: ("Name", "Kind", "Definition", *_LOGIC),
    TESTS: ("Test", *COMMENTS, "Order"),
    INPUTS: (
        *("Input", "Kind", "Values", "Unit", "Missing", "Keep blank", "Cost", "Monotone"),
        *("Fixed", "Reason", *COMMENTS),
    ),
    ABOUT: ("Setting", "Value"),
}
"""Each sheet's own headings. The first marks the row of headings; any other names an input."""


def heading(name: str, sheet: str) -> str:
    """An input's name, in quotes if it is like one of the sheet's own headings."""
    is_taken = name.capitalize() in HEADINGS[sheet] or name.capitalize().startswith(EXPECT)
    return prose_cell(name, reserved=is_taken)


def target_column(name: str, is_regression: bool, classes: Iterable[object]) -> Column:
    if is_regression:
        return Column(name, Kind.NUMBER)
    classes = tuple(classes)
    texts = tuple(label for label in classes if isinstance(label, str))
    return Column(name, None, texts if len(texts) == len(classes) else ())


def marker_column(kind: Kind) -> Column:
    """The markers of a missing value may be text, whatever the input's kind."""
    return Column(kind=kind if kind is Kind.CATEGORY else None)
