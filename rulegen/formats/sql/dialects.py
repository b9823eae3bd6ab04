"""The facts of each SQL engine. `dialect` says what they mean."""

import math
from collections.abc import Mapping
from dataclasses import replace

from rulegen.errors import OptionError, suggestion
from rulegen.formats.sql.dialect import Dialect, Shortcut, spell
from rulegen.model import Kind


def _functions(days: str, starts: str, ends: str, contains: str, **others: str) -> dict[str, str]:
    """Format strings. Tests on text take the operand, the text, and the text's length.

    DAYS takes two dates, and DATE makes one of a timestamp.
    """
    own = {"DAYS": days, "STARTS WITH": starts, "ENDS WITH": ends, "CONTAINS": contains}
    return {"FLOOR": "FLOOR({0})", "DATE": "CAST({0} AS DATE)", **own, **others}


def _sqlite_truth_tests(cell: str) -> dict[bool, str]:
    return {
        True: f"lower({cell}) IN ('true', '1', '1.0')",
        False: f"lower({cell}) IN ('false', '0', '0.0')",
    }


def _sqlite_text_reads(cell: str) -> dict[Kind, str]:
    """The reads of the kinds that SQLite has no type for."""
    tests = _sqlite_truth_tests(cell)
    # The date functions stop at milliseconds, so the fraction goes round them. They need an
    # offset as +01:00, but PostgreSQL writes +01 and strftime +0100.
    timestamp = (
        "coalesce(datetime(substr({}, 1, 19) || ltrim(substr({}, 20), '.0123456789')),"
        " datetime(substr({}, 1, 19) || substr({}, -3) || ':00'),"
        " datetime(substr({}, 1, 19) || substr({}, -5, 3) || ':' || substr({}, -2)))"
        " || substr(printf('%.6f', '0' || substr({}, 20, 7)), 2)"
    )
    return {
        Kind.BOOLEAN: f"CASE WHEN {tests[True]} THEN 1 WHEN {tests[False]} THEN 0 END",
        Kind.DATE: f"date({cell})",
        Kind.TIMESTAMP: spell(timestamp, cell),
    }


# Any column may hold text, as all do after `.import`. Comparing with a CAST converts such text
# if the whole of it is a number, and leaves the rest above every number.
_SQLITE = Dialect(
    name="sqlite",
    title="SQLite",
    quotes="``",  # An unknown "name" would pass for a string.
    character="char({})",
    reads={
        Kind.NUMBER: "CASE WHEN {} = CAST({} AS NUMERIC) THEN CAST({} AS REAL)"
        " WHEN lower(trim({}, ' +-')) IN ('inf', 'infinity')"
        " THEN CAST(replace(lower({}), 'inf', '9e999') AS REAL) END",
        Kind.CATEGORY: "CAST({} AS TEXT) COLLATE BINARY",
        **_sqlite_text_reads("trim({})"),
    },
    double="CAST({} AS REAL)",
    shortcuts=(Shortcut("CAST({} AS REAL)", 0.0), Shortcut("{}", math.inf, "CAST({} AS REAL)")),
    # Only text is above '', which spares a stored number the slow conversion for LIKE.
    infinity_tests={
        math.inf: "{} > '' AND ltrim({}, ' +') LIKE 'inf%'",
        -math.inf: "{} > '' AND ltrim({}) LIKE '-inf%'",
    },
    number_test="{} = CAST({} AS NUMERIC)",
    lax_kinds=frozenset({Kind.NUMBER, Kind.BOOLEAN, Kind.DATE, Kind.TIMESTAMP}),
    word_read="{} COLLATE BINARY",
    truth_tests=_sqlite_truth_tests("trim({})"),
    other_reads=_sqlite_text_reads("{}"),
    other_truth_tests=_sqlite_truth_tests("{}"),
    truths=("0", "1"),  # TRUE would mean a column of that name, if the table had one.
    double_result="{}",
    zone="",
    fraction="microseconds",
    rounds_literals_twice=True,
    mixes_types=True,
    functions=_functions(
        "(julianday({1}) - julianday({0}))",
        "instr({0}, {1}) = 1",
        "substr({0}, -{2}) = {1}",
        "instr({0}, {1}) > 0",
        DATE="substr({0}, 1, 10)",  # date() would round the last millisecond of a day up.
    ),
    typed={Kind.DATE: "{}", Kind.TIMESTAMP: "{}"},
    extremes=("MIN", "MAX"),
    parser_stack=100,  # Before 3.46.
    fence="{}\n  LIMIT -1 OFFSET 0",
    has_json_each=True,
    name_quotes='"`[',
    exact_collations=frozenset({"binary"}),
    ascii_nocase="nocase",
    like_ignores_case=True,
    other_doubles=("float",),
    has_decimals=False,
    has_decimal_literals=False,
    day_counts=("julianday({1}) - julianday({0})",),
    counts_elapsed_days=True,
)


def _with_nan(double: str, guard: str, acts_as: float, reads: Mapping[Kind, str]) -> Dialect:
    """The facts of an engine whose number columns can hold NaN."""
    return Dialect(
        name="",
        title="",
        reads={Kind.NUMBER: spell(guard, double), Kind.BOOLEAN: "{}", Kind.TIMESTAMP: "{}"}
        | dict(reads),
        double=double,
        nan_guard=guard,
        shortcuts=(Shortcut(double, acts_as),),
        lax_kinds=frozenset({Kind.NUMBER}),
    )


# In the next three NaN is above every number, and a timestamp written as a plain string takes
# the column's type, so that its +00:00 holds with or without a zone.
_DUCKDB = replace(
    _with_nan(
        "{}::DOUBLE",
        "NULLIF({}, 'NaN')",
        math.inf,
        {Kind.CATEGORY: '{}::TEXT COLLATE "C"', Kind.DATE: "{}::DATE"},
    ),
    name="duckdb",
    title="DuckDB",
    functions=_functions(
        "({1} - {0})::DOUBLE", "starts_with({0}, {1})", "ends_with({0}, {1})", "contains({0}, {1})"
    ),
    # An infinity has no epoch.
    instant="CASE WHEN isfinite({}) THEN make_timestamp(epoch_us({}))"
    " ELSE CAST({} AS TIMESTAMP) END",
    exclusion="EXCLUDE",
    extremes_skip_null=True,
    double_result="{}::DOUBLE",
    nested_comments=True,
    exact_collations=frozenset({"c", "binary", "posix"}),
    reads_own_aliases=True,
    quotient="double",
    divides_by_zero=True,
    subtracts_dates=True,
    day_counts=("datediff('day', {0}, {1})", "date_diff('day', {0}, {1})"),
)

_POSTGRESQL = replace(
    _with_nan(
        "{}::float8",
        "NULLIF({}, 'NaN')",
        math.inf,
        {Kind.CATEGORY: '{}::text COLLATE "C"', Kind.DATE: "{}::date"},
    ),
    name="postgresql",
    title="PostgreSQL",
    functions=_functions(
        "({1} - {0})::float8",
        "starts_with({0}, {1})",
        "right({0}, {2}) = {1}",
        "strpos({0}, {1}) > 0",
    ),
    instant="CASE WHEN pg_typeof({}) = 'timestamptz'::regtype"
    " THEN timezone('UTC', {}::timestamptz) ELSE {}::timestamp END",
    fence="{}\n  OFFSET 0",
    lateral="CROSS JOIN LATERAL",
    extremes_skip_null=True,
    name_bytes=63,
    names_keep_case=True,
    bare_names="lower",
    strings="e-string",  # A setting decides what a backslash means in a plain string.
    double_result="{}::float8",
    exact_numeric=True,
    nan_in_decimals=True,
    nested_comments=True,
    exact_collations=frozenset({"c", "posix", "ucs_basic", "default"}),
    other_doubles=("float",),
    subtracts_dates=True,
)

_SPARK = replace(
    _with_nan(
        "CAST({} AS DOUBLE)",
        "NULLIF({}, 'NaN')",
        math.inf,
        {Kind.CATEGORY: "CAST({} AS STRING) COLLATE UTF8_BINARY", Kind.DATE: "CAST({} AS DATE)"},
    ),
    name="spark",
    title="Spark",
    functions=_functions(
        "CAST(DATEDIFF({1}, {0}) AS DOUBLE)",
        "startswith({0}, {1})",
        "endswith({0}, {1})",
        "contains({0}, {1})",
        # Its FLOOR gives a 64-bit integer. Any larger double is whole already.
        FLOOR="CASE WHEN ABS({0}) < 1e18 THEN CAST(FLOOR({0}) AS DOUBLE) ELSE {0} END",
    ),
    instant="CASE WHEN typeof({}) = 'timestamp' THEN timestampadd(MICROSECOND,"
    " unix_micros(CAST({} AS TIMESTAMP)), TIMESTAMP_NTZ '1970-01-01 00:00:00')"
    " ELSE CAST({} AS TIMESTAMP_NTZ) END",
    typed={Kind.DATE: "DATE {}", Kind.TIMESTAMP: "TIMESTAMP_NTZ {}"},
    exclusion="EXCEPT",
    extremes_skip_null=True,
    quotes="``",
    barred_in_names=r"\$\{",  # Variables are substituted before the SQL is parsed.
    strings="backslash",
    substituted=r"\$(?=\{)",
    lists_timestamps=False,  # Outside ANSI mode, IN would compare them as text.
    name_quotes="`",
    string_quotes="'\"",
    nested_comments=True,
    line_comment=r"--(?:\\\n|[^\r\n])*",
    exact_collations=frozenset({"utf8_binary"}),
    reads_own_aliases=True,
    quotient="double",
    day_counts=("DATEDIFF({1}, {0})",),
)

_MARIADB = Dialect(
    name="mariadb",
    title="MariaDB",
    quotes="``",
    name_length=64,
    barred_in_names=r"[\U00010000-\U0010ffff]|[ \t-\r]\Z",
    strings="hex",  # A setting decides what a backslash means in a plain string.
    concatenation=None,
    reads={
        Kind.NUMBER: "CAST({} AS DOUBLE)",
        # Even utf8mb4_bin ignores trailing spaces.
        Kind.CATEGORY: "CONVERT({} USING utf8mb4) COLLATE utf8mb4_nopad_bin",
        Kind.BOOLEAN: "{}",
        Kind.DATE: "CAST({} AS DATE)",
        Kind.TIMESTAMP: "{}",
    },
    double="CAST({} AS DOUBLE)",
    lent_read="CONCAT({})",  # It makes text of an integer, and is faster than CONVERT.
    functions=_functions(
        "CAST(DATEDIFF({1}, {0}) AS DOUBLE)",
        "LEFT({0}, {2}) = {1}",
        "RIGHT({0}, {2}) = {1}",
        "INSTR({0}, {1}) > 0",
        FLOOR="CAST(FLOOR({0}) AS DOUBLE)",  # Else a quotient of it would keep four decimals.
    ),
    fence="{}\n  LIMIT 18446744073709551615",
    most_steps=55,  # Subqueries nest 63 deep, and the query around these takes a few.
    timestamp="TIMESTAMP {}",
    zone="",
    name_quotes="`",
    string_quotes="'\"",
    line_comment=r"(?:#|--(?!\S))[^\n]*",
    runs_comments=True,
    c_operators=True,
    exact_collations=frozenset({"binary", "utf8mb4_nopad_bin", "utf8mb4_0900_bin"}),
    exact_by_default=False,
    quotient="decimal",
    day_counts=("DATEDIFF({1}, {0})",),
)

_MYSQL = replace(
    _MARIADB,
    name="mysql",
    title="MySQL",
    reads={**_MARIADB.reads, Kind.CATEGORY: "CONVERT({} USING utf8mb4) COLLATE utf8mb4_0900_bin"},
    lent_read=None,
)

_SQLSERVER = Dialect(
    name="sqlserver",
    title="SQL Server",
    extremes_skip_null=True,
    quotes="[]",
    name_length=128,
    barred_in_names=r"[\U00010000-\U0010ffff]| \Z|\$\(",  # sqlcmd substitutes $(name).
    most_view_parts=2,
    string_prefix="N",
    character="NCHAR({})",
    concatenation="+",
    reads={
        Kind.NUMBER: "CAST({} AS FLOAT)",
        # Every collation ignores trailing spaces, so both sides get a last character.
        Kind.CATEGORY: "CAST({} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2 + N'|'",
        Kind.BOOLEAN: "{}",
        Kind.DATE: "CAST({} AS DATE)",
        Kind.TIMESTAMP: "CAST({} AS DATETIMEOFFSET)",
    },
    double="CAST({} AS FLOAT)",
    functions=_functions(
        "CAST(DATEDIFF(day, {0}, {1}) AS FLOAT)",
        "CHARINDEX({1}, {0}) = 1",
        "CHARINDEX(REVERSE({1}), REVERSE({0})) = 1",
        "CHARINDEX({1}, {0}) > 0",
    ),
    instant="SWITCHOFFSET(CAST({} AS DATETIMEOFFSET), 0)",
    typed={Kind.DATE: "CAST({} AS DATE)", Kind.TIMESTAMP: "CAST({} AS DATETIMEOFFSET)"},
    most_nested_cases=10,
    fence=" TOP 1{}",
    lateral="CROSS APPLY",
    nests_with=False,
    text_suffix="|",
    smallest_number=2.23e-308,
    assigns_aliases=True,
    truths=("0", "1"),
    truth_result="CAST({} AS BIT)",
    typed_null="CAST(NULL AS NVARCHAR(MAX))",
    name_quotes='"[',
    nested_comments=True,
    exact_by_default=False,
    like_has_sets=True,
    signs_in_names="$#@",
    day_counts=tuple(f"DATEDIFF({unit}, {{0}}, {{1}})" for unit in ("day", "dd", "d")),
)

_BIGQUERY = replace(
    _with_nan(
        "CAST({} AS FLOAT64)",
        "CASE WHEN NOT IS_NAN({}) THEN {} END",
        math.nan,
        {
            Kind.CATEGORY: "COLLATE(CAST({} AS STRING), '')",
            Kind.DATE: "CAST({} AS DATE)",
            Kind.TIMESTAMP: "CAST({} AS TIMESTAMP)",
        },
    ),
    name="bigquery",
    title="BigQuery",
    functions=_functions(
        "CAST(DATE_DIFF({1}, {0}, DAY) AS FLOAT64)",
        "STARTS_WITH({0}, {1})",
        "ENDS_WITH({0}, {1})",
        "STRPOS({0}, {1}) > 0",
    ),
    exclusion="EXCEPT",
    quotes="``",
    name_length=300,
    table_hides_column=True,
    barred_in_names=r"""[\x00-\x1f!"$()*,./;?@\[\\\]^`{}~]""",
    strings="backslash",
    double_result="{}",
    name_quotes="`",
    string_quotes="'\"",
    line_comment=r"(?:#|--)[^\r\n]*",
    doubles_quotes=False,
    exact_collations=frozenset({"", "binary"}),
    has_decimal_literals=False,
    quotient="double",
    day_counts=("DATE_DIFF({1}, {0}, DAY)",),
    counts_elapsed_days=True,
)

_SNOWFLAKE = replace(
    _with_nan(
        "{}::DOUBLE",
        "NULLIF({}, 'NaN'::DOUBLE)",
        math.inf,
        {Kind.CATEGORY: "COLLATE({}::TEXT, 'utf8')", Kind.DATE: "{}::DATE"},
    ),
    name="snowflake",
    title="Snowflake",
    functions=_functions(
        "DATEDIFF(day, {0}, {1})::DOUBLE",
        "STARTSWITH({0}, {1})",
        "ENDSWITH({0}, {1})",
        "CONTAINS({0}, {1})",
    ),
    typed={Kind.DATE: "DATE {}", Kind.TIMESTAMP: "{}::TIMESTAMP_NTZ"},
    exclusion="EXCLUDE",
    name_length=255,
    names_keep_case=True,
    bare_names="upper",
    # Its command lines act on &name, &{name}, &&, <% name %> and Jinja before they send the SQL.
    barred_in_names=r"&[\w{&]|<%|\{[{%#]",
    strings="backslash",
    substituted=r"&|<(?=%)|\{(?=[{%#])",
    double_result="{}::DOUBLE",
    timestamp="{}::TIMESTAMP_NTZ",
    zone="",
    line_comment=r"(?://|--)[^\r\n]*",
    exact_collations=frozenset({"", "utf8"}),
    reads_own_aliases=True,
    other_doubles=("float", "real"),
    quotient="decimal",
    day_counts=tuple(f"DATEDIFF({unit}, {{0}}, {{1}})" for unit in ("day", "'day'", "'DAY'")),
)

DIALECTS: Mapping[str, Dialect] = {
    dialect.name: dialect
    for dialect in (
        _SQLITE,
        _DUCKDB,
        _POSTGRESQL,
        _MARIADB,
        _MYSQL,
        _SPARK,
        _SQLSERVER,
        _BIGQUERY,
        _SNOWFLAKE,
    )
}


def dialect_named(name: str | Dialect) -> Dialect:
    """The facts of a dialect.

    >>> dialect_named("postgresql").title
    'PostgreSQL'
    """
    if isinstance(name, Dialect):
        return name
    if name not in DIALECTS:
        raise OptionError(f"unknown SQL dialect {name!r}{suggestion(name, DIALECTS)}")
    return DIALECTS[name]
