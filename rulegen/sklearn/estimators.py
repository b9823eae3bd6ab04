"""`rulegen.learn` as scikit-learn estimators."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from rulegen.api.learn import quiet_study, warn_of_ignored
from rulegen.data.frames import open_frame
from rulegen.data.reader import read_examples, read_inputs
from rulegen.data.table import Examples, Table
from rulegen.errors import DataError
from rulegen.model import Rule, RuleBase, Task
from rulegen.model.scalar import Row
from rulegen.options.base import refuse_unknown
from rulegen.options.data import FileOptions, ReadOptions
from rulegen.options.learning import LearnOptions
from rulegen.options.trees import TreeOptions
from rulegen.scoring.costs import class_index
from rulegen.scoring.evaluator import fired_rules, outcomes, probabilities
from rulegen.scoring.single_row import RowScorer, single_row
from rulegen.sklearn.features import input_names
lazy from rulegen.options.keywords import ClassifierKeywords, RegressorKeywords

log = logging.getLogger("rulegen")

_said: set[str] = set()
_MOST_REPEATED_ROWS = 100_000
_SET_BY_FIT = {"task", "weights", "validation", "seed"}
_FOR_FILES = set(FileOptions.names()) - {"missing", "missing_in", "number"}
_FOR_CLASSES = {"objective", "positive", "class_weights", "balanced", "cost_matrix"}
_FOR_CLASSES |= {"max_rate", "min_precision"}
_FOR_POLICIES = {"actions"}  # A classifier answers with its classes.


def _taking_options(but: set[str]) -> Callable[..., None]:
    """An `__init__` with a keyword for each option of `learn`; None leaves it at its default."""
    every = [*LearnOptions.names(), *TreeOptions.names(), *ReadOptions.names(), "random_state"]
    names = [name for name in every if name not in but | _SET_BY_FIT | _FOR_POLICIES | _FOR_FILES]

    def __init__(self: Any, **options: Any) -> None:
        refuse_unknown(options, names)
        for name in names:
            setattr(self, name, options.get(name))

    keywords = [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in names]
    signature = Signature([Parameter("self", Parameter.POSITIONAL_OR_KEYWORD), *keywords])
    __init__.__signature__ = signature  # type: ignore[attr-defined]
    return __init__


class _RuleEstimator(BaseEstimator):  # type: ignore[misc]
    rules_: RuleBase
    number: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the target's variance that the rules explain, or of the points.

        A rule's part is divided evenly among the columns that it reads.
        """
        check_is_fitted(self)
        position = {name: at for at, name in enumerate(input_names(self))}
        shares = np.zeros(len(position))
        for rule, gain in _gains(self.rules_):
            read = [name for name in self.rules_.needed_for(rule.inputs) if name in position]
            for name in read:
                shares[position[name]] += (gain or 1e-300) / len(read)
        return shares / (shares.sum() or 1)

    def _columns(self, X: Any, *, reset: bool) -> dict[str, Any]:
        """X by the names that fitting gave its columns."""
        if not hasattr(X, "columns"):
            X = check_array(_as_array(X), dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        frame = open_frame(X, FileOptions())
        return {name: frame.fetch(at) for at, name in enumerate(input_names(self))}

    def _table(self, X: Any) -> Table:
        check_is_fitted(self)
        reading = FileOptions.pick({"number": self.number})
        return read_inputs(self._columns(X, reset=False), self.rules_, reading)

    def _single_row(self, X: Any) -> tuple[RowScorer, Row] | None:
        """For one row with just the columns of fitting, which scikit-learn's checks would pass."""
        shape = (len(X),) if isinstance(X, list | tuple) else getattr(X, "shape", ())
        if shape[:1] != (1,) or not hasattr(self, "rules_"):
            return None
        X, names = _as_array(X), input_names(self)
        if hasattr(self, "feature_names_in_"):
            row = X if list(getattr(X, "columns", ())) == names else None
        else:
            fits = type(X) is np.ndarray and X.shape == (1, len(names)) and X.dtype.kind in "fiubO"
            row = [dict(zip(names, X[0].tolist(), strict=True))] if fits else None
        return single_row(self.rules_, row, {"number": self.number}, warns_of_inputs=False)

    def _checked_target(self, y: Any, dtype: Any) -> NDArray[Any]:
        if y is None:
            raise DataError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        return column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)

    def _learn(self, X: Any, y: NDArray[Any], name: Any, sample_weight: Any, task: Task) -> None:
        columns = self._columns(X, reset=True)
        check_consistent_length(X, y)
        target = name if isinstance(name, str) and name else "target"
        while target in columns:
            target += "_"
        options = {key: value for key, value in self.get_params().items() if value is not None}
        seed = options.pop("random_state", 0)
        options["seed"] = seed if np.isscalar(seed) else check_random_state(seed).randint(2**31)
        training = LearnOptions.pick(options)
        examples = read_examples(
            columns | {target: y},
            target,
            ReadOptions.pick(options),
            task=task,
            weights=None if sample_weight is None else np.asarray(sample_weight),
            ignore=training.ignore,
            extras=training.extra_columns,
        )
        if examples.unlabelled:
            raise DataError(f"y is blank or missing in {examples.unlabelled:,} of its rows")
        found = quiet_study(_as_frequencies(examples), target, options, explain=False)
        self.rules_, self.notes_, self.ignored_ = found.rules, found.notes, dict(found.ignored)
        warn_of_ignored(found.ignored)


def _as_array(X: Any) -> Any:
    if not isinstance(X, list | tuple):
        return X
    array = np.asarray(X)
    return np.array(X, object) if array.dtype.kind == "U" else array  # Numbers must stay numbers.


def _gains(rule_base: RuleBase) -> list[tuple[Rule, Any]]:
    if name := rule_base.points_name:
        rules = rule_base.lets_by_name[name].rules
        return [(rule, abs(rule.outcome)) for rule in rules if isinstance(rule.outcome, int)]
    reached = [(r, r.evidence) for r in rule_base.all_rules if r.evidence and r.evidence.rows]
    rows = np.array([found.rows for _, found in reached])
    means = np.array([np.divide(f.counts, f.rows) if f.counts else [f.mean] for _, f in reached])
    gains = rows * ((means - np.average(means, 0, rows)) ** 2).sum(axis=1)
    return [(rule, gain) for (rule, _), gain in zip(reached, gains, strict=True)]


@contextmanager
def _each_warning_once() -> Iterator[None]:
    """A search or a cross-validation fits the same columns again and again."""

    def is_new(record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING or record.getMessage() in _said:
            return False
        _said.add(record.getMessage())
        return True

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


def _as_frequencies(examples: Examples) -> Examples:
    """To scikit-learn, a row of weight 3 is three rows, and one of weight 0 is none."""
    weights = examples.weights
    if weights is None:
        return examples
    if (weights % 1).any() or weights.sum() > _MOST_REPEATED_ROWS:
        return examples.take(np.flatnonzero(weights))
    rows = np.repeat(np.arange(examples.n_rows), weights.astype(np.intp))
    return replace(examples.take(rows), weights=None)


class RuleClassifier(ClassifierMixin, _RuleEstimator):  # type: ignore[misc]
    """A short list of rules that predicts classes; after `fit`, it is in `rules_`.

    It takes the options of `rulegen.learn` as keywords, with `random_state` for the seed. Advice
    is kept in `notes_`, and the columns set aside in `ignored_`.

    >>> X, y = [[age] for age in range(20, 60)], ["young"] * 20 + ["old"] * 20
    >>> RuleClassifier(max_rules=3).fit(X, y).predict([[25], [55]]).tolist()
    ['young', 'old']
    """

    if TYPE_CHECKING:

        def __init__(self, **options: Unpack[ClassifierKeywords]) -> None: ...
    else:
        __init__ = _taking_options(but={"linear"})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from an array or a frame, which may have text columns and gaps."""
        labels = self._checked_target(y, None)
        check_classification_targets(labels)
        with _each_warning_once():
            self._learn(X, labels, getattr(y, "name", None), sample_weight, Task.CLASSIFICATION)
        self.classes_ = np.unique(labels)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of the first rule that each row matches."""
        if single := self._single_row(X):
            return self.classes_[self._positions(single[0].outcomes(single[1]).tolist())]
        table = self._table(X)
        by_rule = self._positions([rule.outcome for rule in self.rules_.all_rules])
        return self.classes_[by_rule][fired_rules(self.rules_, table)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probabilities on that rule, or by a scorecard's scale, in the order of `classes_`."""
        if single := self._single_row(X):
            shares = single[0].probabilities(single[1])
        else:
            table = self._table(X)
            shares = probabilities(self.rules_, table)
        found = np.zeros((len(shares), len(self.classes_)))
        found[:, self._positions(self.rules_.classes)] = shares
        return found

    def _positions(self, labels: Any) -> list[int]:
        classes = self.classes_.tolist()
        found = {label: class_index(label, classes, "rules_") for label in set(labels)}
        return [found[label] for label in labels]


class RuleRegressor(RegressorMixin, _RuleEstimator):  # type: ignore[misc]
    """A short list of rules that predicts numbers; after `fit`, it is in `rules_`.

    It takes the options of `rulegen.learn` as keywords, with `random_state` for the seed. Advice
    is kept in `notes_`, and the columns set aside in `ignored_`.

    >>> X, y = [[age] for age in range(20, 60)], [1.5] * 20 + [4.0] * 20
    >>> RuleRegressor().fit(X, y).predict([[25], [55]]).tolist()
    [1.5, 4.0]
    """

    if TYPE_CHECKING:

        def __init__(self, **options: Unpack[RegressorKeywords]) -> None: ...
    else:
        __init__ = _taking_options(but=_FOR_CLASSES)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from an array or a frame, which may have text columns and gaps."""
        amounts = self._checked_target(y, np.float64)
        with _each_warning_once():
            self._learn(X, amounts, getattr(y, "name", None), sample_weight, Task.REGRESSION)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The number or the formula's value of the first rule that each row matches."""
        if single := self._single_row(X):
            return single[0].outcomes(single[1])
        table = self._table(X)
        return outcomes(self.rules_, table, fired_rules(self.rules_, table))
