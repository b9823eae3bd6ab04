"""Whole numbers past 2^53, where a double stands for several."""

import pytest

from rulegen import emit, parse
from rulegen.errors import RuleError

LONG = 2**53 + 1


@pytest.mark.parametrize(
    "text",
    [
        *(f"IF x {test} THEN 1" for test in (f"= {LONG}", f"< -{LONG}", f"!= {LONG}.0")),
        f"IF x IN (1, {LONG}) THEN 1",
        f"MISSING ({LONG})",
    ],
)
def test_a_rule_file_refuses_one_that_would_be_rounded(text):
    with pytest.raises(RuleError, match="CATEGORY"):
        parse(f"PREDICT y INPUT x NUMBER {text} ELSE 0")


@pytest.mark.parametrize("format", ["dsl", "python", "sql"])
def test_every_format_refuses_it_in_an_edit(format):
    text = emit(parse("PREDICT y INPUT x NUMBER IF x = 777 THEN 1 ELSE 0"), format)
    with pytest.raises(RuleError, match="CATEGORY"):
        parse(text.replace("777.0", "777").replace("777", str(LONG)), format)


@pytest.mark.parametrize("format", ["dsl", "python", "sql"])
def test_doubles_and_labels_stay(format):
    rules = parse(f"PREDICT y INPUT x NUMBER IF x IN ({LONG + 1}, 1e23) THEN {LONG} ELSE 0")
    assert parse(emit(rules, format), format) == rules
    assert rules.rules[0].outcome == LONG
