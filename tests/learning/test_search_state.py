"""The kernels' own first-match evaluation, against the evaluator."""

import numpy as np
import pytest

from rulegen.data.reader import read_examples
from rulegen.learning.objective import Aim
from rulegen.learning.search.arrays import UNLIMITED, Budget
from rulegen.learning.search.constants import MOST_TESTS, Augmentation
from rulegen.learning.search.conversion import decode
from rulegen.learning.search.local_search import LocalSearch
from rulegen.learning.search.problem import make_problem
from rulegen.learning.validation import make_splits
from rulegen.model import ELSE, Rule, RuleBase, Task
from rulegen.options.learning import LearnOptions
from rulegen.scoring.evaluator import fired_rules
from rulegen.trees.binning import bin_table
from rulegen.trees.bitsets import pack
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
    problem = make_problem(examples, bin_table(examples.table, 20), aim, Augmentation(), [])
    (split,) = make_splits(examples, seed=seed)
    budget = Budget(np.inf, MOST_TESTS, UNLIMITED, UNLIMITED, 1)
    search = LocalSearch(problem, split, budget, Growth(), 2, seed % 2 == 0, seed)
    inputs = tuple(column.input for column in examples.table.columns.values())
    previous = search.start().training_loss
    for price in (8.0, 2.0, 0.5):
        found = search.improve(price)
        tests = (tuple(each.condition for each in rule) for rule in decode(found, problem))
        rules, default = tuple(Rule("", each, "a") for each in tests), Rule(ELSE, (), "a")
        rule_base = RuleBase("y", Task.CLASSIFICATION, inputs, rules, default, ("a",))
        labels = found.outcomes[fired_rules(rule_base, examples.table), 0].astype(int)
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
