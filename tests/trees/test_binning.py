"""Bins, thresholds, and the way back to conditions."""

import math
from datetime import date, datetime

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from rulegen.data.table import Table, to_number
from rulegen.formats.dsl import condition_text
from rulegen.model import Kind
from rulegen.scoring.evaluator import condition_mask
from rulegen.trees.binning import bin_table
from rulegen.trees.learner import sharpened
from rulegen.trees.thresholds import best_gap, threshold
from tests.trees.tables import category, labelled, mixed, number


def bins_of(column, max_bins=255):
    return bin_table(Table({column.name: column}, len(column.values)), max_bins).bins[0]


@pytest.mark.parametrize(
    ("low", "high", "short", "halfway"),
    [
        (0.00001, 0.00003, 0.00002, 0.00002),
        (0, 1e-7, 5e-8, 5e-8),
        (30, 31, 30.5, 30.5),
        (0.1, 0.2, 0.15, 0.15),
        (-3, 5, 0, 1),
        (94.2, 103.7, 100, 98.95),
        (1.6e308, 1.7e308, 1.65e308, 1.65e308),
        (-1.7e308, 1.7e308, 0, 0),
        (4, math.inf, 6, 6),
    ],
)
def test_known_thresholds(low, high, short, halfway):
    assert (threshold(low, high), threshold(low, high, halfway=True)) == (short, halfway)


@given(st.floats(allow_nan=False), st.floats(allow_nan=False), st.booleans(), st.booleans())
def test_a_threshold_separates_any_two_doubles(one, other, adjacent, halfway):
    low, high = (one, math.nextafter(one, math.inf)) if adjacent else sorted((one, other))
    assume(low < high and high > -1.797e308)
    cut = threshold(low, high, halfway=halfway)
    assert low <= cut < high
    assert math.isfinite(cut)


def test_a_threshold_between_singles_holds_however_they_are_read():
    for low in np.random.default_rng(0).lognormal(0, 8, 500).astype(np.float32):
        high = np.nextafter(low, np.float32(np.inf))
        cut = threshold(low, high)
        assert float(low) <= cut < float(high)
        assert float(str(low)) <= cut < float(str(high))
        assert low <= np.float32(cut) < high


def test_times_are_cut_at_a_round_moment():
    def cut(low, high, kind):
        return threshold(to_number(low), to_number(high), kind)

    assert cut(date(2026, 3, 1), date(2026, 3, 2), Kind.DATE) == date(2026, 3, 1)
    evening, morning = datetime(2026, 3, 1, 19, 7, 3), datetime(2026, 3, 2, 6, 1)
    assert cut(evening, morning, Kind.TIMESTAMP) == datetime(2026, 3, 2)
    assert cut(evening, datetime(2026, 3, 1, 19, 7, 3, 1), Kind.TIMESTAMP) == evening


def test_the_widest_of_equal_gaps_wins():
    assert best_gap(np.array([1.0, 2, 7, 8]), np.array([1, 0, 0, -1]), lambda sums: sums) == (2, 7)
    assert best_gap(np.array([3.0, 3]), np.array([1, -1]), lambda sums: sums) is None


@given(st.lists(st.floats() | st.sampled_from([0.0, -0.0, 1.0]), max_size=60), st.integers(2, 9))
def test_each_value_lies_in_its_bin(values, max_bins):
    table = Table({"x": number("x", values)}, len(values))
    binned, values = bin_table(table, max_bins), np.array(values)
    (bins,), (codes,), known = binned.bins, binned.codes, ~np.isnan(values)
    assert ((codes > 0) == known).all()
    assert ((bins.lows[codes] <= values) & (values <= bins.highs[codes]))[known].all()
    assert (bins.highs[1:-1] < bins.lows[2:]).all()
    assert bins.count - 1 <= max_bins
    assert bins.is_exact == (len(set(values[known])) <= max_bins)
    assert (binned.encode(table) == binned.codes).all()


@pytest.mark.parametrize("max_bins", [2, 255, 5000])
def test_values_of_every_size_find_their_bins(max_bins):
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(size=3000) * rng.lognormal(0, 9, 3000), -np.inf, np.inf]
    binned = bin_table(Table({"x": number("x", values)}, len(values)), max_bins)
    assert (binned.codes[0] == binned.bins[0].highs[1:].searchsorted(values) + 1).all()


def test_a_condition_holds_in_just_its_bins():
    table, random = mixed(300, 0).table, np.random.default_rng(0)
    binned = bin_table(table, 16)
    for bins, codes in zip(binned.bins, binned.codes, strict=True):
        for _ in range(20):
            chosen = random.random(bins.count) < 0.5
            if bins.takes_ranges:
                first, last = sorted(random.integers(1, bins.count + 1, 2))
                chosen[1:] = [first <= code < last for code in range(1, bins.count)]
            if chosen.any() and not chosen.all():
                assert (condition_mask(bins.condition(chosen), table) == chosen[codes]).all()


@pytest.mark.parametrize(
    ("column", "chosen", "text"),
    [
        (category("c", [0, 1, 2], 3), [1, 1, 0, 0], 'c = "c0"'),
        (category("c", [0, 1, 2], 3), [0, 1, 1, 0], 'c != "c2"'),
        (category("c", [0, 1, -1], 2), [1, 0, 1], '(c = "c1" OR c IS MISSING)'),
        (category("c", range(4), 4, ordered=True), [0, 1, 1, 0, 0], 'c IN ("c0", "c1")'),
        (number("n", [1, 2, 5, 7], ordered=False), [0, 1, 1, 0, 0], "n IN (1, 2)"),
        (number("b", [0, 1], Kind.BOOLEAN), [0, 1, 0], "b = FALSE"),
        (number("x", [1, 3, np.nan]), [1, 0, 0], "x IS MISSING"),
        (number("x", [1, 3, 9]), [0, 0, 1, 0], "2 < x <= 6"),
    ],
)
def test_conditions_are_written_the_short_way(column, chosen, text):
    assert condition_text(bins_of(column).condition(np.array(chosen, bool))) == text


def test_other_rows_take_the_nearest_bin_and_unseen_categories_none():
    binned = bin_table(labelled([number("x", [1, 9]), category("c", [0, 1], 2)], [0, 1]).table)
    other = labelled([number("x", [-4, 6, np.nan]), category("c", [1, 2, -1], 3)], [0, 0, 1])
    assert binned.encode(other.table).tolist() == [[1, 2, 0], [2, 0, 0]]


def test_sharpening_makes_a_boundary_an_edge():
    x = np.random.default_rng(0).random(5000)
    examples = labelled([number("x", x)], x > 0.3217)
    binned = sharpened(bin_table(examples.table, 8), examples, None)
    assert x[x <= 0.3217].max() in binned.bins[0].highs
    assert (binned.encode(examples.table) == binned.codes).all()
