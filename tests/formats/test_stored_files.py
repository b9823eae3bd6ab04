"""Files written in format 1 keep opening, whole and with fresh counts."""

from datetime import date
from pathlib import Path

import pytest

from rulegen.formats import emit, load, parse
from rulegen.model import Comments, Evidence, Formula, Input, Kind, Origin, Term
from rulegen.model.evidence import first_stale

HERE = Path(__file__).parent


@pytest.fixture(params=["dsl", "python"])
def stored(request):
    if request.param == "dsl":
        return load(HERE / "format-1.rules")
    return parse((HERE / "format-1.py.txt").read_text(encoding="utf-8"), "python")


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
    formula = Formula(3.0, (Term(-0.25, "age"), Term(1.5, "size", 70.0)))
    assert first_stale(stored) is None
    assert [rule.outcome for rule in stored.all_rules] == [formula, 30.0, None, -0.5]
    assert stored.rules[0].evidence == Evidence(120, mean=98.5, rmse=4.25, fingerprint="4c69e0")


@pytest.mark.parametrize("format", ["dsl", "python", "sql"])
def test_nothing_is_lost_on_the_way_through_a_format(stored, format):
    assert parse(emit(stored, format), format) == stored
