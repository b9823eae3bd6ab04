"""The scorecard's sums over bitsets, against plain arithmetic on masks."""

import numpy as np
import pytest

import rulegen
from rulegen.learning.points.histograms import Histograms
from rulegen.learning.points.kernels import Amounts, scores, totals
from rulegen.trees.bitsets import pack


def masks_and_bits(n_rows):
    random = np.random.default_rng(0)
    masks = random.random(n_rows) < random.random((12, 1))  # Nested, so that many are alike.
    masks[::3] ^= random.random((4, n_rows)) < 0.3
    return random, masks, np.array([pack(mask) for mask in masks])


@pytest.mark.parametrize("n_rows", [1, 63, 64, 1_001, 120_001])
def test_totals_scores_and_overlaps(n_rows):
    random, masks, bits = masks_and_bits(n_rows)
    values, points = random.normal(size=n_rows), random.normal(size=len(masks))
    assert np.allclose(totals(bits, values), masks @ values)
    assert np.allclose(scores(bits, points, n_rows), points @ masks)
    amounts = Amounts(np.abs(values))
    assert np.allclose(amounts.values, np.abs(values), rtol=0, atol=np.abs(values).max() / 1000)
    shared = (masks * amounts.values) @ masks.T
    assert np.allclose(amounts.overlaps(bits[:5], bits), shared[:5])
    assert np.allclose(amounts.gram(bits), shared)


@pytest.mark.parametrize("centre", [-5, 0, 5])
def test_histograms_hold_each_bins_sums_and_nothing_in_an_empty_one(centre):
    random, masks, bits = masks_and_bits(1_001)
    cells = (random.integers(200, size=(1_001, 2)) + np.array([0, 200])).astype(np.uint32)
    amounts = random.normal(centre, size=1_001), random.random(1_001)
    histograms = Histograms(cells, 400, *amounts)
    in_cell = (cells[:, :, None] == np.arange(400)).any(axis=1)
    for found, each in zip(histograms.unpacked(histograms(bits)), amounts, strict=True):
        assert np.allclose(found, (masks * each) @ in_cell, rtol=0, atol=1e-4)
        assert not found[~(masks @ in_cell)].any()


def test_a_large_table_gives_its_exact_cuts_on_any_number_of_threads(monkeypatch):
    random = np.random.default_rng(0)  # As the learner's seed is: its sample must not follow x.
    x, z = random.integers(10_000, size=(2, 120_000))
    rows = {"x": x, "z": z, "y": 3.0 * (x >= 3_217) + (z >= 8_003) + random.normal(0, 0.1, len(x))}
    learned = []
    for threads in "12":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        learned.append(rulegen.learn(rows, "y", style="points"))
    assert learned[0] == learned[1]
    tests = [test for rule in learned[0].lets[0].rules for test in rule.conditions]
    assert {(test.input, *test.constants) for test in tests} == {("x", 3_217), ("z", 8_003)}
