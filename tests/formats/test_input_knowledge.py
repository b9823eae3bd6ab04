"""An INPUT's direction, reason and FIXED mark are kept by every format."""

import pytest

import rulegen
from rulegen.errors import RuleError
from rulegen.model import Direction

TEXT = """
PREDICT risk CLASSES ("bad", "good")
INPUT income NUMBER MISSING (-1) monotone down missing highest BECAUSE "It's too low */"
INPUT age NUMBER FIXED MONOTONE UP
INPUT fixed CATEGORY ("low", "high") MISSING LOWEST MONOTONE UP
monotone: IF income < 5 AND age > 3 AND fixed = "high" THEN "bad"
ELSE "good"
"""


@pytest.mark.parametrize("form", ["dsl", "python", "sql"])
def test_they_come_back(form):
    rules = rulegen.parse(TEXT)
    income, age, band = rulegen.parse(rulegen.emit(rules, form), form).inputs
    assert income.knowledge == {"monotone": Direction(-1, 1), "reason": "It's too low */"}
    assert age.knowledge == {"monotone": Direction(1, 0), "is_fixed": True}
    assert band.knowledge == {"monotone": Direction(1, -1)}
    assert rules.format_version == 2


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("NUMBER MONOTONE sideways", "'up' or 'down'"),
        ("NUMBER MONOTONE", "UP or DOWN"),
        ("NUMBER MISSING HIGHEST", "goes with MONOTONE"),
        ("NUMBER MISSING unknown", "markers in brackets"),
        ("CATEGORY MONOTONE UP", "must list its values"),
        ('NUMBER BECAUSE " "', "needs some words"),
    ],
)
def test_mistakes_are_named(declaration, message):
    with pytest.raises(RuleError, match=message):
        rulegen.parse(f"PREDICT y INPUT x {declaration} ELSE 1")
