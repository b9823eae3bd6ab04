"""A fitted scikit-learn decision tree as a rule base that predicts exactly as it does."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rulegen.errors import RuleError
from rulegen.model import ELSE, Condition, Evidence, Origin, Rule, RuleBase, Task
from rulegen.model.algebra import conjoin
from rulegen.model.categories import with_named_categories
from rulegen.model.evidence import class_evidence, with_evidence
from rulegen.model.validation import validate
from rulegen.scoring.counts import regression_evidence
from rulegen.sklearn.features import Encoded, Feature, features_of, input_names, with_booleans
from rulegen.version import VERSION

_LEAF = -1


def from_tree(
    model: Any,
    *,
    encoder: Any = None,
    feature_names: Sequence[str] | None = None,
    booleans: Sequence[str] = (),
    target: str = "target",
) -> RuleBase:
    """One rule for each leaf of a fitted tree, or of a Pipeline that ends in one.

    With the fitted `encoder` that fed the tree (a OneHotEncoder, an OrdinalEncoder or a
    ColumnTransformer of them), the rules test the original categories. `feature_names` names the
    columns of a tree that was fitted on an array. `booleans` names those that hold true and false,
    which a tree remembers only as numbers.

    >>> tree = DecisionTreeClassifier().fit([[1.0], [2.0], [6.0]], ["low", "low", "high"])
    >>> rules = from_tree(tree, feature_names=["debt"], target="risk")
    >>> import rulegen
    >>> rulegen.predict(rules, {"debt": [3.5, 4.5]}).tolist()
    ['low', 'high']
    """
    if isinstance(model, Pipeline):
        model, encoder = model[-1], model[:-1] if len(model) > 1 else encoder
    if not isinstance(model, DecisionTreeClassifier | DecisionTreeRegressor):
        raise RuleError(f"expected a scikit-learn decision tree, not a {type(model).__name__}")
    if not hasattr(model, "tree_") or model.n_outputs_ != 1:
        raise RuleError("the tree must be fitted, and to one target")
    features = with_booleans(_features(model, encoder, feature_names), booleans)
    paths = dict(_leaves(model.tree_, features))
    leaves = list(paths)
    is_classifier = isinstance(model, DecisionTreeClassifier)
    classes = tuple(model.classes_.tolist()) if is_classifier else ()
    values = model.tree_.value[leaves, 0]
    given = [classes[at] for at in values.argmax(axis=1)] if classes else values[:, 0].tolist()
    rules = [Rule(f"R{at + 1}", paths[leaf], given[at]) for at, leaf in enumerate(leaves[:-1])]
    inputs = {feature.input.name: feature.input for feature in features if feature.input.name}
    rule_base = RuleBase(
        target,
        Task.CLASSIFICATION if is_classifier else Task.REGRESSION,
        tuple(inputs.values()),
        tuple(rules),
        Rule(ELSE, (), given[-1]),
        classes,
        Origin(VERSION),
    )
    # An encoder does not say which of its categories are rare.
    encoded = [each for each in features if isinstance(each, Encoded)]
    every = {each.input.name: [v for v in each.values if isinstance(v, str)] for each in encoded}
    rule_base = with_named_categories(rule_base, every)
    validate(rule_base)
    evidence = _evidence(model, leaves)
    return with_evidence(rule_base, evidence) if evidence else rule_base


def _features(model: Any, encoder: Any, given: Sequence[str] | None) -> list[Feature]:
    """A feature for each of the tree's columns."""
    names = input_names(model) if given is None else list(map(str, given))
    columns = names if encoder is None else input_names(encoder)
    made = features_of(encoder, columns)
    if encoder is not None and (given is not None or hasattr(model, "feature_names_in_")):
        # Named columns may hold the encoder's outputs in any order, among other columns.
        by_name = dict(zip(map(str, encoder.get_feature_names_out()), made, strict=True))
        if by_name.keys() & set(names):
            plain = features_of(None, names)
            made = [by_name.get(name, each) for name, each in zip(names, plain, strict=True)]
        elif len(names) == len(columns) and not hasattr(encoder, "feature_names_in_"):
            made = features_of(encoder, names)
    if len(made) != model.n_features_in_:
        raise RuleError(
            f"the tree has {model.n_features_in_} features, but {len(made)} are accounted for; "
            "give feature_names, with the encoder's get_feature_names_out() among them"
        )
    declared = {feature.input for feature in made}
    if len({each.name for each in declared}) < len(declared):
        raise RuleError("a column reaches the tree both as a number and as categories")
    return made


def _leaves(tree: Any, features: Sequence[Feature]) -> Iterator[tuple[int, tuple[Condition, ...]]]:
    """Each leaf that a row can reach, left to right, with the merged tests on the way to it."""
    lefts, rights = tree.children_left.tolist(), tree.children_right.tolist()
    tested, thresholds = tree.feature.tolist(), tree.threshold.tolist()
    missing_left = tree.missing_go_to_left.astype(bool).tolist()
    pending: list[tuple[int, tuple[Condition, ...]]] = [(0, ())]
    while pending:
        node, path = pending.pop()
        if lefts[node] == _LEAF:
            yield node, path
            continue
        left, right = features[tested[node]].sides(thresholds[node], missing_left[node])
        for child, test in ((rights[node], right), (lefts[node], left)):
            merged = (path if test else None) if isinstance(test, bool) else conjoin((*path, test))
            if merged is not None:
                pending.append((child, merged))


def _evidence(model: Any, leaves: Sequence[int]) -> list[Evidence] | None:
    """The leaves' counts, unless weights or constraints have hidden them."""
    tree = model.tree_
    rows, values = tree.n_node_samples[leaves], tree.value[leaves, 0]
    is_weighted = (tree.weighted_n_node_samples != tree.n_node_samples).any()
    if is_weighted or model.monotonic_cst is not None:
        return None
    if isinstance(model, DecisionTreeClassifier):
        return class_evidence(np.rint(values * rows[:, None]).astype(int).tolist())
    if model.criterion != "squared_error":
        return None
    errors = np.sqrt(np.maximum(tree.impurity[leaves], 0))
    return list(map(regression_evidence, rows, values[:, 0], errors, strict=True))
