"""What one SQL engine needs in order to agree with the library. `dialects` has each engine's facts.

In a spelling, `{}` stands for a column or a literal. The parser recognises the same spellings.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from rulegen.model import Kind


def spell(spelling: str, sql: str) -> str:
    """A spelling with `sql` in each of its places."""
    return spelling.replace("{}", sql)


@dataclass(frozen=True)
class Shortcut:
    """A plainer way to compare a number column, which misreads what is no number.

    NaN or a stray text then compares as `acts_as`, so the shortcut serves the tests that give
    that value the answer due to a missing one. `literal` spells the other side.
    """

    column: str
    acts_as: float
    literal: str = "{}"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """One engine's facts. The defaults are standard SQL."""

    name: str
    title: str

    # Names
    quotes: str = '""'
    name_bytes: int | None = None
    name_length: int | None = None
    barred_in_names: str | None = None  # A pattern.
    names_keep_case: bool = False
    bare_names: Literal["lower", "upper"] | None = None  # What an unquoted name is turned into.
    most_view_parts: int | None = None
    table_hides_column: bool = False  # A name that both have means the table's whole row.

    # Strings. `strings` is how a backslash or a control character is written.
    strings: Literal["function", "backslash", "e-string", "hex"] = "function"
    string_prefix: str = ""
    substituted: str | None = None  # A pattern for what starts a variable, even inside a string.
    character: str = "chr({})"
    concatenation: str | None = "||"

    # Reading columns. Each of `reads` is NULL for whatever is missing, blanks and markers aside.
    reads: Mapping[Kind, str]
    double: str  # Reads a number that is known to be present.
    nan_guard: str = "{}"
    shortcuts: tuple[Shortcut, ...] = ()
    # Where the column spells an infinity as text, which the shortcuts take for no number.
    infinity_tests: Mapping[float, str] = field(default_factory=dict)
    nan_in_decimals: bool = False
    number_test: str | None = None  # Keeps out what the first shortcut would wrongly pass.
    lax_kinds: frozenset[Kind] = frozenset()  # A column of these can hold what is no such value.
    word_read: str | None = None  # Reads a category to compare it with text unlike any number.
    lent_read: str | None = None  # Reads a category if the first constant gets the exact read.
    text_suffix: str = ""  # What the category read appends.
    truth_tests: Mapping[bool, str] = field(default_factory=dict)
    # Parsed but not written: the spellings in exports of release 0.1.0.
    other_reads: Mapping[Kind, str] = field(default_factory=dict)
    other_truth_tests: Mapping[bool, str] = field(default_factory=dict)

    # Expressions
    functions: Mapping[str, str] = field(default_factory=dict)
    instant: str | None = None  # Reads a timestamp in UTC, whether or not its column has a zone.
    typed: Mapping[Kind, str] = field(
        default_factory=lambda: {Kind.DATE: "DATE {}", Kind.TIMESTAMP: "TIMESTAMP {}"}
    )
    extremes: tuple[str, str] = ("LEAST", "GREATEST")
    extremes_skip_null: bool = False
    parser_stack: int | None = None  # The symbols that its parser can hold.
    most_nested_cases: int | None = None

    # Statements. Some engines copy a subquery's expressions to each use, unless it has a `fence`.
    fence: str = "{}"  # Spells all that follows SELECT.
    lateral: str | None = None  # Joins a subquery that reads the row.
    nests_with: bool = True  # A subquery may start with WITH.
    exclusion: str | None = None  # Leaves columns out of *.
    has_json_each: bool = False  # Which serves as a lateral join of one value.
    most_steps: int = 200  # Planners recurse once for each, and run out of stack.

    # Literals
    truths: tuple[str, str] = ("FALSE", "TRUE")
    truth_result: str = "{}"
    typed_null: str = "NULL"  # For a CASE that has no other result.
    double_result: str | None = None  # None: an exponent makes a literal a double.
    timestamp: str = "{}"
    zone: str = "+00:00"
    fraction: Literal["auto", "microseconds"] = "auto"
    lists_timestamps: bool = True
    smallest_number: float = 0.0
    rounds_literals_twice: bool = False
    mixes_types: bool = False  # In one column, and among the results of one CASE.

    # Hand-written SQL
    name_quotes: str = '"'
    string_quotes: str = "'"
    nested_comments: bool = False
    line_comment: str = r"--[^\r\n]*"  # A pattern.
    runs_comments: bool = False  # Those that start /*!
    c_operators: bool = False  # ! is NOT, and || is OR unless a setting says otherwise.
    doubles_quotes: bool = True
    exact_numeric: bool = False  # A cast to NUMERIC with no scale keeps the fraction.
    assigns_aliases: bool = False  # SELECT name = expression
    exact_collations: frozenset[str] = frozenset()
    exact_by_default: bool = True
    ascii_nocase: str | None = None  # The collation that ignores only the case of A to Z.
    like_ignores_case: bool = False  # That of A to Z, whatever the collation.
    like_has_sets: bool = False  # Such as [a-c].
    signs_in_names: str = "$"
    reads_own_aliases: bool = False  # A column may name an earlier one of its SELECT.
    other_doubles: tuple[str, ...] = ()  # More names of that type.
    has_decimals: bool = True
    has_decimal_literals: bool = True  # Else 0.1 is a double.
    quotient: Literal["truncated", "double", "decimal"] = "truncated"  # Of two integers.
    divides_by_zero: bool = False  # In doubles, whatever the types, and so gives infinity or NaN.
    subtracts_dates: bool = False  # To a number of days.
    day_counts: tuple[str, ...] = ()  # The spellings of DAYS.
    counts_elapsed_days: bool = False  # Which between timestamps are not calendar days.

    @property
    def nan_is_greatest(self) -> bool:
        return self.nan_guard != "{}" and any(way.acts_as > 0 for way in self.shortcuts)
