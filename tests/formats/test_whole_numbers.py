"""Whole numbers past 2^53, where a double stands for several."""

import pytest

from rulegen import emit, learn, parse, predict
from rulegen.errors import DataError, RuleError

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


def test_a_marker_that_would_be_rounded_is_refused_among_numbers():
    rules = parse("PREDICT y INPUT x NUMBER IF x IS MISSING THEN 1 ELSE 0")
    table = {"x": [LONG, LONG - 1, 5] * 9, "y": ["a", "b", "b"] * 9}
    for call in (lambda **o: predict(rules, table, **o), lambda **o: learn(table, "y", **o)):
        with pytest.raises(DataError, match=f"cannot tell the marker {LONG} .* 9007199254740992.0"):
            call(missing=LONG)
    assert predict(rules, table, missing="9007199254740992.0").tolist()[:3] == [1, 1, 0]
    with pytest.raises(RuleError, match="cannot tell the marker"):
        parse(f'PREDICT y INPUT x NUMBER MISSING ("{LONG}") ELSE 0')


@pytest.mark.parametrize("other", [LONG - 1, 7])
def test_such_a_marker_is_exact_among_categories(tmp_path, other):
    path = tmp_path / "t.csv"
    path.write_text("x,y\n" + f"{LONG},a\n{other},b\n5,b\n" * 9)
    rules = learn(path, "y", missing=LONG, categorical="x")
    assert rules.inputs[0].missing == (str(LONG),)
    assert predict(rules, {"x": [LONG, None, other]}).tolist() == ["a", "a", "b"]
