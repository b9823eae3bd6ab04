import math
import random
from datetime import date, datetime
from itertools import product

import pytest
from hypothesis import given

import rulegen
from rulegen.analysis.prover.axes import OrderedAxis, members
from rulegen.analysis.prover.search import Search, Undecided
from rulegen.model import Interval, Kind
from rulegen.model.scalar import score
from tests.strategies import rule_bases_with_rows


def contains(box, point):
    return all(cells >> point[axis] & 1 for axis, cells in box.items())


@pytest.mark.parametrize("seed", range(60))
def test_the_search_agrees_with_trying_every_point(seed):
    dice = random.Random(seed)
    boxes = [
        {axis: dice.randrange(1, 7) for axis in dice.sample(range(6), 3)}
        for _ in range(dice.randint(20, 70))
    ]
    points = list(product(range(3), repeat=6))
    region, cover = Search(dict.fromkeys(range(6), 0b111), boxes).find({}, (1 << len(boxes)) - 1)
    if region is None:
        covering = [boxes[index] for index in members(cover)]
        assert all(any(contains(box, point) for box in covering) for point in points)
    else:
        inside = [point for point in points if contains(region, point)]
        assert inside
        assert not any(contains(box, point) for box in boxes for point in inside)


def test_the_search_gives_up_at_its_limit():
    boxes = [dict(enumerate(cells)) for cells in product((1, 2), repeat=6)]
    search = Search(dict.fromkeys(range(6), 0b11), boxes)
    assert search.find({}, 2**64 - 1).region is None
    with pytest.raises(Undecided):
        search.find({}, 2**64 - 1, steps=10)


@pytest.mark.parametrize(
    ("kind", "span"),
    [
        (Kind.NUMBER, Interval(1.0, math.nextafter(1.0, 2), high_closed=False)),
        (Kind.NUMBER, Interval(-0.0, 0.0)),
        (Kind.DATE, Interval(date(2026, 1, 1), date(2026, 1, 2), high_closed=False)),
        (Kind.DATE, Interval(low=date.max)),
        (Kind.TIMESTAMP, Interval(high=datetime.min, high_closed=False)),
    ],
)
def test_a_gap_that_holds_no_value_has_no_cell(kind, span):
    assert OrderedAxis(kind, [span]).within(span) == 0


@pytest.mark.parametrize(
    ("span", "near", "expected"),
    [
        (Interval(low=600.0), 500.0, 601.0),
        (Interval(high=600.0), 700.0, 600.0),
        (Interval(low=2.5), 0.0, 3.0),
        (Interval(high=2.5), 4.0, 2.0),
        (Interval(low=0.455), 0.3, 0.456),
        (Interval(high=0.4, high_closed=False), 0.61, 0.39),
        (Interval(1.0, 1.001), 0.0, 1.001),
        (Interval(low=1.7976931348623157e308), 0.0, math.inf),
    ],
)
def test_the_nearest_value_is_a_round_one(span, near, expected):
    axis = OrderedAxis(Kind.NUMBER, [span])
    assert axis.pick(axis.within(span), near) == expected


@given(rule_bases_with_rows())
def test_scoring_one_row_agrees_with_the_evaluator(case):
    rule_base, rows = case
    for row, expected in zip(rows, rulegen.predict(rule_base, rows).tolist(), strict=True):
        _, outcome = score(rule_base, {k: v if v == v else None for k, v in row.items()})
        assert outcome == (expected if expected == expected else None)
