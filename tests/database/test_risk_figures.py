"""An engine gives the figures and the reasons of programs as the library does."""

import pytest

import rulegen
from rulegen.model import Input, Kind
from tests.database.test_scoring import roughly
from tests.scoring.test_risk import CARD, CHAINED, RATIO, TIERS, counted, sample


@pytest.mark.parametrize(
    "text", [CARD, TIERS, CHAINED, RATIO], ids=["card", "tiers", "let", "ratio"]
)
def test_evaluate_gives_the_figures_of_the_same_rows_in_memory(place, text):
    frame = sample(1, 300).astype({"age": float})
    frame.loc[:40, "job"], frame.loc[30:50, ["y", "amount"]] = "temp", None
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    kinds = {"job": Kind.CATEGORY, "y": Kind.CATEGORY}
    place.load([Input(name, kinds.get(name, Kind.NUMBER)) for name in frame], rows)
    rules, valued = counted(text), {"weights": "debt"} if "POSITIVE" in text else {}
    for options in ({"by": "age", **valued}, {"by": "job", "unlabelled": True}):
        found = rulegen.evaluate(rules, place.data, **place.rows, **options)
        assert found.to_json() == roughly(rulegen.evaluate(rules, rows, **options).to_json())
    if text == CARD:
        found = rulegen.predict_reasons(rules, place.data, 2, **place.rows)
        if place.name == "spark":
            found = found.select("reason_1", "reason_2").collect()
        due = rulegen.predict_reasons(rules, rows, 2)
        assert sorted(map(str, map(list, found))) == sorted(map(str, map(list, due)))
