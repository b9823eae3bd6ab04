import numpy as np
import pytest
from hypothesis import given

import rulegen
from rulegen.data.reader import read_inputs, read_labelled
from rulegen.errors import DataError, RuleError
from rulegen.model.scalar import as_read, holds
from rulegen.scoring import evaluator
from rulegen.scoring.counts import recount
from tests.strategies import rule_bases_with_rows


@given(rule_bases_with_rows())
def test_masks_agree_with_the_models_own_meaning(case):
    rule_base, rows = case
    table = read_inputs(rows, rule_base)
    cleaned = [{k: None if v != v else v for k, v in row.items()} for row in rows]
    read = [as_read(rule_base, row) for row in cleaned]
    for rule in rule_base.rules:
        expected = [all(holds(test, row) for test in rule.conditions) for row in read]
        assert evaluator.rule_mask(rule.conditions, table).tolist() == expected


def test_the_first_of_many_rules_fires_across_blocks(monkeypatch):
    monkeypatch.setattr(evaluator, "_BLOCK_ROWS", 100)
    steps = " ".join(f"R{n}: IF x < {n} THEN {n}" for n in range(1, 401))
    rules = rulegen.parse(f"PREDICT y NUMBER INPUT x NUMBER {steps} ELSE 401", "dsl")
    x = np.arange(403.0)
    assert rulegen.predict(rules, {"x": x}).tolist() == np.minimum(x + 1, 401).tolist()


@pytest.mark.parametrize("size", [1, 5, 100, 199])
def test_sets_of_any_size(size):
    names = [f"c{n}" for n in range(200)]
    listed = ", ".join(f'"{name}"' for name in names[:size])
    text = f"PREDICT y INPUT c CATEGORY R1: IF c NOT IN ({listed}) THEN 1 ELSE 0"
    found = rulegen.predict(rulegen.parse(text, "dsl"), {"c": [*names, None]})
    assert found.tolist() == [0] * size + [1] * (200 - size) + [0]


RULES = 'PREDICT y INPUT x NUMBER INPUT unused NUMBER R1: IF x > 1 THEN "a" ELSE "b"'


def test_inputs_bind_by_name_and_only_used_ones_are_needed():
    rules = rulegen.parse(RULES, "dsl")
    assert rulegen.predict(rules, {"extra": "?", "x": 2}).tolist() == ["a"]
    assert rulegen.predict(rules, []).tolist() == []
    with pytest.raises(DataError, match="no column 'x'"):
        rulegen.predict(rules, {"unused": [1]})


def test_recounting_gives_probabilities_and_new_classes():
    rules, rows = rulegen.parse(RULES, "dsl"), {"x": [2, 2, 2, 0], "y": list("aacb")}
    with pytest.raises(RuleError, match="refit"):
        rulegen.predict_proba(rules, rows)
    counted = recount(rules, read_labelled(rows, rules))
    assert counted.classes == ("a", "b", "c")
    assert [rule.evidence.counts for rule in counted.all_rules] == [(2, 0, 1), (0, 1, 0)]
    assert tuple(rulegen.predict_proba(counted, rows)[0]) == counted.rules[0].evidence.probabilities
