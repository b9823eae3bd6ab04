"""What the user should know about a learned list before trusting it.

Advice names an option as `keyword=`, and the command line spells that as its flag.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from rulegen.data.table import Examples, Table
from rulegen.formats.dsl import label_text, name_text
from rulegen.learning.estimates import Estimate
from rulegen.learning.objective import Aim
from rulegen.learning.validation import FEWEST_ROWS_TO_VALIDATE
from rulegen.model import RuleBase, Task
from rulegen.phrases import first_few
from rulegen.trees.binning import bin_table

# A column gives the target away if it leaves less than this share of the baseline's error.
_TOO_GOOD = 0.03
_RARE = 0.15  # Of the rows. Below it, few rows are more likely than not to be of the class.
_BARELY_BETTER = 0.8  # Of the baseline's mistakes, that a list still makes.
_ROWS_PER_BIN = 5
_MOST_ROWS = 50_000
_MOST_NAMED = 5
_MOST_IGNORED_NAMED = 10


def advice(rule_base: RuleBase, examples: Examples, aim: Aim) -> Iterator[str]:
    """`rule_base` has fresh counts from the examples."""
    for name in _giveaways(rule_base, examples):
        yield (
            f"{name_text(name)} alone gives away {name_text(rule_base.target)}; if it is not known "
            f"when the decision is made, leave it out with ignore="
        )
    given = {rule.outcome for rule in rule_base.all_rules}
    never = [label_text(label) for label in rule_base.classes if label not in given]
    if never and aim.positive is None:
        yield (
            f"no rule predicts {first_few(never, _MOST_NAMED)}; if that matters, use "
            'balanced=True, class_weights= or cost_matrix=, or objective="risk" for tiers of risk'
        )


def unused_actions(rule_base: RuleBase, actions: Mapping[str, float]) -> Iterator[str]:
    taken = {rule.outcome for rule in rule_base.all_rules if rule.evidence and rule.evidence.rows}
    if unused := [label_text(action) for action in actions if action not in taken]:
        finer = "" if rule_base.scorecard else '; style="points" tells more levels of risk apart'
        yield f"no row's chance falls in the band of {first_few(unused, _MOST_NAMED)}{finer}"


def scorecard_hint(found: Estimate, examples: Examples) -> str | None:
    """Where a list's labels say little, a ranking of the rows by their risk says more."""
    if len(examples.target.classes) != 2:
        return None
    is_accuracy = found.measure == "accuracy"
    left = (1 - found.score) / (1 - (found.baseline or 0) or 1.0)
    shares = np.bincount(examples.target.values, examples.weights, 2)
    if shares.min() < _RARE * shares.sum() and left > _TOO_GOOD:
        cause = f"{label_text(examples.target.classes[shares.argmin()])} is rare"
    elif is_accuracy and left > _BARELY_BETTER:
        cause = "Accuracy " + ("barely beats" if left < 1 else "does not beat") + " the baseline"
    else:
        return None
    return f'{cause}; style="points" learns a scorecard, which ranks the rows by risk.'


def ignored_text(ignored: Mapping[str, str]) -> str:
    """Each column that was set aside, with the reason."""
    named = [f"{name} ({reason})" for name, reason in ignored.items()]
    return f"Ignored {first_few(named, _MOST_IGNORED_NAMED)}."


def _giveaways(rule_base: RuleBase, examples: Examples) -> list[str]:
    if (
        examples.n_rows < FEWEST_ROWS_TO_VALIDATE
        or _share_of_error(rule_base, examples) > _TOO_GOOD
    ):
        return []
    names = [declared.name for declared in rule_base.used_inputs]
    if len(names) == 1:
        return names
    rows = slice(None, None, -(-examples.n_rows // _MOST_ROWS))
    table = Table({name: examples.table.columns[name] for name in names}, examples.n_rows).take(
        rows
    )
    binned = bin_table(table, min(table.n_rows // _ROWS_PER_BIN - 1, 1_000))
    baseline = _error(np.zeros(table.n_rows, np.uint16), examples, rows)
    return [
        name
        for name, bins, codes in zip(names, binned.bins, binned.codes, strict=True)
        if bins.count * _ROWS_PER_BIN <= table.n_rows
        and _error(codes, examples, rows) < _TOO_GOOD * baseline
    ]


def _share_of_error(rule_base: RuleBase, examples: Examples) -> float:
    """The list's error against that of the usual answer, from its counts."""
    evidence = [rule.evidence for rule in rule_base.all_rules if rule.evidence]
    if rule_base.task is Task.REGRESSION:
        with np.errstate(over="ignore"):
            error = np.sum([each.rows * np.square(each.rmse or 0.0) for each in evidence])
            baseline = examples.target.values.var() * examples.n_rows
    else:
        counts = np.array([each.counts for each in evidence])
        error, baseline = (
            counts.sum() - counts.max(axis=1).sum(),
            counts.sum() - counts.sum(axis=0).max(),
        )
    return float(error / baseline) if 0 < baseline < np.inf else 1.0


def _error(codes: np.ndarray, examples: Examples, rows: slice) -> float:
    """The error left when each bin gets its own best answer."""
    actual, n_classes = examples.target.values[rows], len(examples.target.classes)
    if not n_classes:
        means = np.bincount(codes, actual) / np.maximum(np.bincount(codes), 1)
        return float(((actual - means[codes]) ** 2).sum())
    cells = codes.astype(np.intp) * n_classes + actual
    counts = np.bincount(cells, minlength=(int(codes.max()) + 1) * n_classes)
    return float(len(actual) - counts.reshape(-1, n_classes).max(axis=1).sum())
