"""What each feature of a fitted tree means in terms of the user's own columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder

from rulegen.data.frames import array_names, text_of
from rulegen.errors import RuleError, suggestion
from rulegen.model import Condition, Input, Interval, Kind, Member, Missing, Range, Value
from rulegen.process_settings import WARNINGS_IGNORED

Sides = tuple[Condition | bool, Condition | bool]
"""What holds on the left and on the right of a split; a bool if it is all rows, or none."""


@dataclass(frozen=True)
class Number:
    """A column that reaches the tree as it is, or with `imputed` for each gap."""

    input: Input
    imputed: Any = None

    def sides(self, threshold: float, missing_left: bool) -> Sides:
        name = self.input.name
        if self.imputed is not None:
            missing_left = float(np.float32(self.imputed)) <= threshold
        if threshold == np.inf:
            return (True, False) if missing_left else (Missing(name, negated=True), Missing(name))
        bound = float32_bound(threshold)
        left = Range(name, Interval(high=bound), or_missing=missing_left)
        return left, Range(name, Interval(low=bound), or_missing=not missing_left)


def float32_bound(threshold: float) -> float:
    """The greatest float64 that is at most `threshold` once a tree has rounded it to float32.

    >>> float32_bound(2.5)
    2.5000001192092896
    """
    below = np.float32(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, np.float32(-np.inf))
    middle = (float(below) + float(np.nextafter(below, np.float32(np.inf)))) / 2
    return middle if np.float32(middle) == below else float(np.nextafter(middle, -np.inf))


@dataclass(frozen=True)
class Encoded:
    """An encoder's output: what it is for each of `values`, for an unseen one and for a gap."""

    input: Input
    values: tuple[Value, ...]
    outputs: NDArray[np.float32]
    if_unseen: float | None
    if_missing: tuple[float, ...]

    def filled(self, fill: float) -> Encoded:
        """The same, with a number for each output that was NaN."""
        fill = float(np.float32(fill))
        return replace(
            self,
            outputs=np.where(np.isnan(self.outputs), fill, self.outputs),
            if_unseen=fill if self.if_unseen != self.if_unseen else self.if_unseen,
            if_missing=tuple(fill if np.isnan(each) else each for each in self.if_missing),
        )

    def sides(self, threshold: float, missing_left: bool) -> Sides:
        def goes_left(output: float) -> bool:
            return missing_left if np.isnan(output) else float(output) <= threshold

        lefts = [goes_left(output) for output in self.outputs]
        # Where the encoder refuses a value, any side is exact, and the larger reads best.
        unseen = (
            2 * sum(lefts) >= len(lefts) if self.if_unseen is None else goes_left(self.if_unseen)
        )
        gaps = {goes_left(output) for output in self.if_missing} or {unseen}
        if len(gaps) > 1:
            raise RuleError(
                f"the tree tells None from NaN in {self.input.name!r}, but rules have one kind of "
                "missing value; fit it on a column with only one of the two"
            )
        apart = tuple(
            value for value, left in zip(self.values, lefts, strict=True) if left != unseen
        )
        gap_apart, name = gaps != {unseen}, self.input.name
        sides: Sides = (True, False)
        if apart:
            sides = Member(name, apart, True, not gap_apart), Member(name, apart, False, gap_apart)
        elif gap_apart:
            sides = Missing(name, negated=True), Missing(name)
        return sides if unseen else (sides[1], sides[0])


@dataclass(frozen=True)
class Indicator:
    """An imputer's column that is 1 for a gap, and otherwise 0."""

    input: Input

    def sides(self, threshold: float, missing_left: bool) -> Sides:
        return Missing(self.input.name, negated=True), Missing(self.input.name)


Feature = Number | Encoded | Indicator


def features_of(step: Any, names: Sequence[str]) -> list[Feature]:
    """The features that a fitted step makes from columns of these names."""
    features = _after(step, [Number(Input(name, Kind.NUMBER)) for name in names], names)
    # An indicator is of the kind that the column has elsewhere.
    declared = {each.input.name: each.input for each in features if not isinstance(each, Indicator)}
    return [
        Indicator(declared.get(each.input.name, each.input))
        if isinstance(each, Indicator)
        else each
        for each in features
    ]


def _after(step: Any, features: Sequence[Feature], names: Sequence[str]) -> list[Feature]:
    """What a step makes of some features, which it knows by `names`."""
    if _changes_nothing(step):
        return list(features)
    if isinstance(step, Pipeline):
        for _, each in step.steps:
            features = _after(each, features, names)
            names = names if _changes_nothing(each) else array_names(len(features))
        return list(features)
    if isinstance(step, ColumnTransformer) and not step.transformer_weights:
        names = input_names(step) if hasattr(step, "feature_names_in_") else names
        made = []
        for label, part, columns in step.transformers_:
            if step.output_indices_[label].stop > step.output_indices_[label].start:
                chosen = _selected(columns, names)
                made += _after(part, [features[names.index(name)] for name in chosen], chosen)
        return made
    plain = [each for each in features if isinstance(each, Number)]
    if isinstance(step, SimpleImputer):
        return _imputed(step, features)
    if isinstance(step, OneHotEncoder | OrdinalEncoder) and len(plain) == len(features):
        return _encoded(step, plain)
    raise RuleError(
        f"rules cannot express this {type(step).__name__}: only a SimpleImputer and one "
        "OneHotEncoder or OrdinalEncoder may come between a column and the tree, alone, in a "
        "Pipeline or in a ColumnTransformer"
    )


def _imputed(imputer: Any, features: Sequence[Feature]) -> list[Feature]:
    """A gap goes where the value that fills it goes."""
    if text_of(marker := imputer.missing_values) is not None:
        if not all(isinstance(each, Number) for each in features):
            raise RuleError(f"rules cannot impute {marker!r} after an encoder")
        features = [
            replace(f, input=replace(f.input, missing=(_marker(marker),))) for f in features
        ]
    made: list[Feature] = []
    for feature, fill in zip(features, imputer.statistics_, strict=True):
        if text_of(fill) is None:  # The imputer drops a column that had no values.
            continue
        if isinstance(feature, Encoded):
            made.append(feature.filled(fill))
        elif isinstance(feature, Number) and feature.imputed is None:
            made.append(replace(feature, imputed=fill))
        else:
            made.append(feature)
    for at in imputer.indicator_.features_ if imputer.add_indicator else ():
        if isinstance(features[at], Encoded):
            raise RuleError("rules cannot express add_indicator after an encoder")
        made.append(Indicator(features[at].input))
    return made


def _marker(value: Any) -> Value:
    return value if isinstance(value, str) else float(value)


def with_booleans(features: Sequence[Feature], names: Sequence[str]) -> list[Feature]:
    """The features, with the number columns of these names taken for booleans."""
    numbers = {each.input.name for each in features if isinstance(each, Number)}
    if (name := min(set(names) - numbers, default=None)) is not None:
        raise RuleError(f"the tree has no plain column {name!r}{suggestion(name, numbers)}")
    as_numbers = np.array([0, 1], np.float32)

    def boolean(feature: Feature) -> Feature:
        declared = Input(feature.input.name, Kind.BOOLEAN)
        if not isinstance(feature, Number):
            return replace(feature, input=declared)
        gap = np.nan if feature.imputed is None else float(feature.imputed)
        return Encoded(declared, (False, True), as_numbers, None, (gap,))

    return [boolean(each) if each.input.name in names else each for each in features]


def input_names(fitted: Any) -> list[str]:
    """The names of the columns that a step was fitted on."""
    names = getattr(fitted, "feature_names_in_", None)
    return array_names(fitted.n_features_in_) if names is None else list(map(str, names))


def _changes_nothing(step: Any) -> bool:
    is_identity = isinstance(step, FunctionTransformer) and step.func is None
    return step is None or step == "passthrough" or is_identity


def _selected(columns: Any, names: Sequence[str]) -> list[str]:
    if isinstance(columns, slice):
        start, stop = columns.start, columns.stop
        first = names.index(start) if isinstance(start, str) else start
        end = names.index(stop) + 1 if isinstance(stop, str) else stop
        return list(names[first : end : columns.step])
    keys = np.atleast_1d(columns)
    return list(map(str, keys if isinstance(keys[0], str) else np.array(names, object)[keys]))


def _encoded(encoder: Any, columns: Sequence[Number]) -> list[Feature]:
    """Learns the encoding by trying it, which covers dropped and infrequent categories alike."""
    found = dict(pair for at, each in enumerate(columns) for pair in _probe(encoder, at, each))
    width = len(encoder.get_feature_names_out())
    # An output that never varies is one that no tree can have split on.
    constant = Encoded(Input("", Kind.CATEGORY), (), np.zeros(0, np.float32), 0.0, ())
    return [found.get(position, constant) for position in range(width)]


def _probe(encoder: Any, at: int, source: Number) -> Iterator[tuple[int, Feature]]:
    """The outputs that depend on one column, each with its position."""
    known = encoder.categories_[at].tolist()
    present = [index for index, value in enumerate(known) if text_of(value) is not None]
    gaps = sorted(set(range(len(known))) - set(present))
    declared, values = _declared(source.input.name, [known[index] for index in present])
    declared = replace(declared, missing=source.input.missing)
    if source.imputed is not None:  # If no gap was filled in fitting, the value is an unseen one.
        gaps += [known.index(source.imputed)] if source.imputed in known else []
    if encoder.handle_unknown != "error":
        is_text = declared.kind is Kind.CATEGORY
        known.append(max(map(str, values), default="") + "?" if is_text else max(values) * 2 + 2.5)
    rows = np.array([[each[0] for each in encoder.categories_]] * len(known), object)
    rows[:, at] = known
    with WARNINGS_IGNORED:  # About the unseen value, and the want of column names.
        encoded = encoder.transform(rows)
    outputs = np.asarray(encoded.toarray() if hasattr(encoded, "toarray") else encoded, np.float32)
    alike = (outputs == outputs[0]) | (np.isnan(outputs) & np.isnan(outputs[0]))
    for position in np.flatnonzero(~alike.all(axis=0)).tolist():
        column = outputs[:, position]
        unseen = None if encoder.handle_unknown == "error" else float(column[-1])
        missing = tuple(column[gaps].tolist())
        yield position, Encoded(declared, tuple(values), column[present], unseen, missing)


def _declared(name: str, values: Sequence[Any]) -> tuple[Input, Sequence[Any]]:
    if all(isinstance(value, str) for value in values):
        return Input(name, Kind.CATEGORY, keeps_blank="" in values), values
    if all(isinstance(value, bool | np.bool_) for value in values):
        return Input(name, Kind.BOOLEAN), list(map(bool, values))
    if all(isinstance(value, int | float | np.number) for value in values):
        return Input(name, Kind.NUMBER), list(map(float, values))
    raise RuleError(f"the categories of {name!r} must be text, numbers or booleans")
