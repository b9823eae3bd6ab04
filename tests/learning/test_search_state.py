"""The kernels' running state against the plain evaluator, which is their naive twin."""

import numpy as np
import pytest

from rulegen.data.reader import read_examples
from rulegen.learning.objective import Aim
from rulegen.learning.search.bitsets import pack
from rulegen.learning.search.blurring import Blur
from rulegen.learning.search.decoding import decode
from rulegen.learning.search.layout import MOST_TESTS, UNLIMITED, Budget
from rulegen.learning.search.problem import make_problem
from rulegen.learning.search.searcher import Searcher
from rulegen.learning.validation import make_splits
from rulegen.options.learning import LearnOptions
from rulegen.scoring.evaluator import rule_mask
from rulegen.trees.binning import bin_table
from rulegen.trees.grower import Growth
from rulegen.trees.least_squares import sparse_fit


def messy_examples(seed, rows=333):
    rng = np.random.default_rng(seed)
    x, kind = rng.normal(size=rows), rng.integers(9, size=rows)
    table = {
        "x": np.where(rng.random(rows) < 0.2, np.nan, x),
        "z": rng.integers(6, size=rows) / 2,
        "kind": [None if code == 0 else f"k{code}" for code in kind],
        "y": np.array(list("abc"))[(kind % 3 + (x > 0) + (rng.random(rows) < 0.2)) % 3],
    }
    return read_examples(table, "y", weights=rng.integers(1, 4, rows))


@pytest.mark.parametrize("seed", range(6))
def test_losses_match_the_decoded_rules(seed):
    examples = messy_examples(seed)
    aim = Aim.of(examples, LearnOptions(cost_matrix={"a": {"b": 3}}))
    problem = make_problem(examples, bin_table(examples.table, 20), aim, Blur(), [])
    (split,) = make_splits(examples, seed=seed)
    budget = Budget(np.inf, MOST_TESTS, UNLIMITED, UNLIMITED, 1)
    searcher = Searcher(problem, split, budget, Growth(), 2, seed % 2 == 0, seed)
    previous = searcher.start().training_loss
    for price in (8.0, 2.0, 0.5):
        found = searcher.improve(price)
        labels = np.full(examples.n_rows, found.outcomes[-1, 0], int)
        for tests, outcome in list(zip(decode(found, problem), found.outcomes, strict=False))[::-1]:
            labels[rule_mask([test.condition for test in tests], examples.table)] = outcome[0]
        losses = problem.goal.weights * problem.goal.costs[examples.target.values, labels]
        assert found.losses == pytest.approx(losses[split.held_out])
        assert found.training_loss == pytest.approx(losses[split.training].sum())
        assert found.training_loss <= previous
        previous = found.training_loss
    assert found.size > 10


def test_packing_pads_the_last_word():
    assert pack(np.ones(65, bool)).tolist() == [2**64 - 1, 1]


@pytest.mark.parametrize("seed", range(4))
def test_a_sparse_fit_is_least_squares_on_the_terms_it_keeps(seed):
    rng = np.random.default_rng(seed)
    inputs, weights = rng.normal(size=(300, 6)), rng.random(300) + 0.5
    inputs[:, 5] = inputs[:, 0] + inputs[:, 1] + rng.normal(0, 0.5, 300)  # Enters first, then goes.
    targets = 1 + 2 * inputs[:, 0] + 2 * inputs[:, 1] + rng.normal(0, 0.1, 300)
    intercept, slopes = sparse_fit(inputs, targets, weights, price=1.0, ridge=0.0)
    root = np.sqrt(weights)[:, None]
    wanted = np.linalg.lstsq(np.c_[np.ones(300), inputs[:, :2]] * root, targets * root[:, 0])[0]
    assert [intercept, *slopes] == pytest.approx([*wanted, 0, 0, 0, 0])
