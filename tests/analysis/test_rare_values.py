"""A value that few rows have may name a person, so nothing that is passed around lists it."""

import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import rulegen
from rulegen import check, emit, parse, refit
from rulegen.analysis.consult import Consultation
from rulegen.errors import DataError
from rulegen.sklearn import from_tree

ROWS = {
    "email": [f"team{i % 10}@x.org" if i < 365 else f"user{i}@x.org" for i in range(400)],
    "y": ["yes" if i % 10 < 3 else "no" for i in range(400)],
}
PARTIAL = 'PREDICT y INPUT home CATEGORY ("own", "rent", ...) IF home = "{}" THEN "a" ELSE "b"'


@pytest.fixture(scope="module")
def learned():
    return rulegen.learn(ROWS, "y")


@pytest.mark.parametrize("form", ["dsl", "python", "sql"])
def test_files_list_the_common_values_and_say_that_there_are_more(learned, form):
    text = emit(learned, form)
    assert "user3" not in text
    (email,) = parse(text, form).inputs
    assert (len(email.categories), email.has_unlisted) == (10, True)


def test_the_report_quotes_no_rare_value(learned):
    assert "user3" not in rulegen.report(learned, ROWS)
    near = parse(str(learned).replace('IN ("team0', 'IN ("usr399@x.org", "team0'))
    assert "usr399" in check(near, ROWS).findings[0].message
    assert "user3" not in rulegen.report(near, ROWS)


def test_other_ways_to_rules_list_no_rare_value():
    by_hand = parse('PREDICT y ELSE "no"')
    assert "user3" not in str(refit(by_hand, ROWS, extend=True))
    model = make_pipeline(OneHotEncoder(), DecisionTreeClassifier(max_depth=3))
    assert "user3" not in str(from_tree(model.fit(pd.DataFrame(ROWS)[["email"]], ROWS["y"])))


def test_a_list_is_whole_if_rules_name_all_the_rare_values():
    rows = {"c": ["a"] * 9 + ["b"] * 9 + ["c"], "y": ["p"] * 18 + ["q"]}
    rules = rulegen.learn(rows, "y", preset="id3")
    assert (rules.inputs[0].categories, rules.format_version) == (("a", "b", "c"), 1)


@pytest.mark.parametrize("is_listed", [True, False])
def test_unknown_to_names_no_rare_value(learned, is_listed, caplog):
    by_hand = parse('PREDICT y INPUT email CATEGORY IF email = "user399@x.org" THEN "a" ELSE "b"')
    guarded = refit(learned if is_listed else by_hand, ROWS, unknown_to="refer")
    assert "user38" not in str(guarded)
    assert f"{35 if is_listed else 34} values too rare" in caplog.text
    emails = ["team9@x.org", "user399@x.org", "new@x.org", None]
    referred = rulegen.predict(guarded, {"email": emails}) == "refer"
    assert referred.tolist() == [False, is_listed, True, True]
    assert "misspelt-category" not in [each.kind for each in check(guarded).findings]


def test_check_tells_a_rare_value_from_a_slip():
    rare = check(parse(PARTIAL.format("barge")))
    assert not rare.findings
    assert "unlisted-category" in [note.kind for note in rare.notes]
    assert 'looks like "rent"' in check(parse(PARTIAL.format("rnet"))).findings[0].message
    rows = {"home": ["barge", "own"], "y": ["a", "b"]}
    seen = check(parse(PARTIAL.format("barge")), rows)
    assert not [each for each in (*seen.findings, *seen.notes) if "category" in each.kind]
    assert "did you mean 'rent'" in check(parse(PARTIAL.format("rant")), rows).findings[0].message


def test_consult_takes_a_value_that_a_partial_list_lacks():
    session = Consultation(parse(PARTIAL.format("own")), {})
    assert "other text" in session.prompt
    with pytest.raises(DataError, match="did you mean 'rent'"):
        session.answer("rnet")
    session.answer("barge")
    assert session.conclusion.outcome == "b"
