"""Each function of the rule language is known everywhere. A new one starts with a call here."""

from datetime import date

import pytest

import rulegen
from rulegen.formats.registry import FORMATS
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.model import Function
from tests.backends import agreed_answers

INPUTS = "PREDICT y NUMBER INPUT x NUMBER INPUT day DATE"
ROWS = [{"x": -1.5, "day": date(2026, 1, 31)}, {"x": None, "day": None}]
CALLS = {
    Function.ABS: ("ABS(x)", [1.5, None]),
    Function.DAYS: ("DAYS(2026-01-01, day)", [30, None]),
    Function.FILL: ("FILL(x, 7)", [-1.5, 7]),
    Function.FLOOR: ("FLOOR(x)", [-2, None]),
    Function.MAX: ("MAX(x, 1, 2)", [2, None]),
    Function.MIN: ("MIN(x, 1, 2)", [-1.5, None]),
}

pytestmark = pytest.mark.parametrize("function", Function)


def program(function, rules="ELSE z"):
    return rulegen.parse(f"{INPUTS} LET z = {CALLS[function][0]} {rules}")


def test_back_ends_agree(function):
    assert agreed_answers(program(function), ROWS) == CALLS[function][1]


def test_every_format_writes_it_and_reads_it_back(function):
    rules = program(function)
    for format in FORMATS.values():
        for options in [{"dialect": name} for name in DIALECTS if format.takes_sql_options] or [{}]:
            content = format.write(rules, **options)
            assert content
            if format.read:
                assert format.read(content, "file", **options) == rules, (format.name, options)


def test_the_prover_finds_a_row_that_gives_its_value(function):
    found = program(function, f"IF z = {CALLS[function][1][0]} THEN 1 ELSE 0")
    assert rulegen.diff(found, program(function, "ELSE 0")).equivalent is False
