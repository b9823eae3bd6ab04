"""`rulegen.cross_validate`: how well a choice of options does on rows that it has not seen."""

import logging
from numbers import Integral
from typing import Any, Unpack

import numpy as np

from rulegen.api.learn import quiet_study, read_training, warn_of_ignored
from rulegen.data.table import Examples
from rulegen.errors import DataError, OptionError
from rulegen.learning.duplicates import find_duplicates
from rulegen.learning.validation import make_splits
from rulegen.options.base import refuse_outside
from rulegen.options.data import ReadOptions
from rulegen.options.learning import LearnOptions
from rulegen.options.trees import TreeOptions
from rulegen.progress import progress
from rulegen.scoring.evaluation import summarise
from rulegen.scoring.figures import SCORE_NAMES, CrossValidation
from rulegen.scoring.tally import tally_rows
lazy from rulegen.options.keywords import CrossValidateKeywords

log = logging.getLogger("rulegen")

MAX_FOLDS = 100


def cross_validate(
    data: Any, target: str, cv: int = 5, **options: Unpack[CrossValidateKeywords]
) -> CrossValidation:
    """Learn `cv` times with the options of `learn`, each time scoring the rows held out.

    A group, or the copies of one case, stay in one fold; with `time`, each fold is later than the
    rows that it was learned from.

    >>> table = {"x": [*range(0, 30), *range(50, 80)], "y": ["a"] * 30 + ["b"] * 30}
    >>> found = cross_validate(table, "y", cv=3)
    >>> found.mean["accuracy"], found.mean["size"]
    (1.0, 1.0)
    """
    refuse_outside(options, LearnOptions, TreeOptions, ReadOptions)
    if not isinstance(cv, Integral) or not 2 <= cv <= MAX_FOLDS:
        raise OptionError(f"cross-validation takes from 2 to {MAX_FOLDS} folds, not {cv!r}")
    training = LearnOptions.pick(options)
    examples, _ = read_training(data, target, ReadOptions.pick(options), training)
    warn_of_ignored(examples.ignored)
    _note_duplicates(examples, training)
    splits = make_splits(
        examples,
        folds=cv,
        group=training.group,
        time=training.time,
        seed=training.seed,
        strict=True,
    )
    if len(splits) < cv:
        raise DataError(f"the rows divide into only {len(splits)} folds, not {cv}")
    folds, scores = [], []
    with progress("Cross-validating", "folds", cv) as bar:
        for split in splits:
            rules = quiet_study(
                examples.take(np.flatnonzero(split.training)), target, options, False
            ).rules
            held = examples.take(np.flatnonzero(split.held_out))
            found = summarise(
                rules, tally_rows(rules, held.every_column, held.target), training.cost_matrix
            )
            folds.append(found)
            named = {name: getattr(found, name) for name in SCORE_NAMES}
            scores.append(named | {"rules": rules.n_rules, "size": rules.size})
            bar.done += 1
    known = {name: [each[name] for each in scores if each[name] is not None] for name in scores[0]}
    return CrossValidation(
        mean={name: float(np.mean(each)) for name, each in known.items() if each},
        deviation={name: float(np.std(each, ddof=1)) for name, each in known.items() if each[1:]},
        sizes=tuple(each["size"] for each in scores),
        rules=tuple(each["rules"] for each in scores),
        folds=tuple(folds),
    )


def _note_duplicates(examples: Examples, options: LearnOptions) -> None:
    """Unless the user has divided the rows, the scores depend on what repeated rows are."""
    if options.extra_columns:
        return
    duplicates = find_duplicates(examples)
    note = duplicates.note(examples.n_rows)
    if note:
        log.warning(note + "; these scores are for cases that are new" * duplicates.are_ambiguous)
