"""Files written in format 1 keep opening, whole and with fresh counts."""

import ast
from datetime import date
from pathlib import Path

import pytest

from rulegen.errors import RulegenError
from rulegen.formats import emit, load, parse
from rulegen.model import Comments, Evidence, Formula, Input, Kind, Origin, Term
from rulegen.model.evidence import first_stale

HERE = Path(__file__).parent


MODULES = ["format-1.py.txt", "format-1-python-3.11.py.txt", "format-1-python-3.15.py.txt"]


@pytest.fixture(params=["format-1.rules", *MODULES])
def stored(request):
    if request.param not in MODULES:
        return load(HERE / request.param)
    return parse((HERE / request.param).read_text(encoding="utf-8"), "python")


@pytest.mark.parametrize("name", MODULES)
def test_an_edit_to_a_stored_module_is_still_noticed(name):
    text = (HERE / name).read_text(encoding="utf-8").replace("\nimport re\n", "\nlazy import re\n")
    with pytest.raises(RulegenError, match="added or changed"):
        parse(text, "python")


def test_a_field_that_a_later_python_adds_changes_no_export(monkeypatch):
    rules = load(HERE / "format-1.rules")
    today = emit(rules, "python")
    fields = ast.iter_fields
    monkeypatch.setattr(ast, "iter_fields", lambda node: [*fields(node), ("is_new", 0)])
    assert emit(rules, "python") == today


def test_a_stored_classification_opens_whole(stored):
    assert first_stale(stored) is None
    assert stored.classes == ("bad", "good", "refer", "fraud")
    assert stored.origin == Origin("0.1.0", {"seed": 3, "missing": ["?"]}, "9f2c41d07be3")
    assert stored.inputs[0] == Input(
        "checking", Kind.CATEGORY, ("?",), categories=("none", "low", "high"), cost=2.5
    )
    assert stored.inputs[1].missing == (-999.0, "unknown")
    assert stored.inputs[3].keeps_blank
    assert stored.inputs[5].missing == (date(1900, 1, 1),)
    assert {declared.kind for declared in stored.inputs} == set(Kind)
    first = stored.rules[0]
    assert (first.name, first.pinned, first.reason) == ("no file", True, 'No "bureau" file')
    assert first.comments == Comments(("Agreed by the committee.",))
    assert first.evidence.probabilities == (0.433, 0.189, 0.189, 0.189)
    assert (stored.comments.beside, stored.closing_comments) == ("the decision", ("The end.",))
    assert (len(stored.rules), stored.size) == (6, 16)


def test_a_stored_regression_opens_whole():
    stored = load(HERE / "format-1-regression.rules")
    formula = Formula.linear(3.0, (Term(-0.25, "age"), Term(1.5, "size", 70.0)))
    assert first_stale(stored) is None
    assert [rule.outcome for rule in stored.all_rules] == [formula, 30.0, None, -0.5]
    assert stored.rules[0].evidence == Evidence(120, mean=98.5, rmse=4.25, fingerprint="4c69e0")


@pytest.mark.parametrize("format", ["dsl", "python", "sql"])
def test_nothing_is_lost_on_the_way_through_a_format(stored, format):
    assert parse(emit(stored, format), format) == stored


@pytest.mark.parametrize("dialect", ["sqlite", "snowflake", "sqlserver", "bigquery"])
def test_stored_sql_opens_whole(dialect):
    assert load(HERE / f"format-1-{dialect}.sql") == load(HERE / "format-1-every-test.rules")
