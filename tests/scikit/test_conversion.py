import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulegen
from rulegen.errors import RuleError
from rulegen.sklearn import from_tree


def near_thresholds(tree, X):
    """Copies of the rows with values on each threshold and on the edges of float32 rounding."""
    rows = []
    for feature, threshold in zip(tree.tree_.feature, tree.tree_.threshold, strict=True):
        if feature >= 0 and np.isfinite(threshold):
            single = np.float32(threshold)
            sides = [float(np.nextafter(single, np.float32(way))) for way in (-np.inf, np.inf)]
            for edge in [threshold, *((float(single) + side) / 2 for side in sides)]:
                for value in (
                    np.nextafter(edge, -np.inf),
                    edge,
                    np.nextafter(edge, np.inf),
                    np.nan,
                ):
                    rows.append(X[:20].copy())
                    rows[-1][:, feature] = value
    return np.vstack(rows)


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_rules_predict_as_the_tree_does(kind, gaps):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 4)) * [1, 1e-3, 1e6, 1]
    X[random.random(X.shape) < gaps] = np.nan
    y = (X[:, 0] > 0) + 2 * np.isnan(X[:, 3]) + 5 * (random.random(300) < 0.2)
    tree = kind(max_leaf_nodes=40, random_state=0).fit(X, y)
    rules = rulegen.parse(rulegen.emit(from_tree(tree), "dsl"), "dsl")
    rows = np.vstack([X, near_thresholds(tree, X)])
    assert rulegen.predict(rules, rows).tolist() == tree.predict(rows).tolist()
    counted = rulegen.evaluate(rules, {f"x{at}": X[:, at] for at in range(4)} | {"target": y})
    assert [each.rows for each in counted.rules] == [r.evidence.rows for r in rules.all_rules]


def people(rows, seed, colours=("red", "green", "blue", "", np.nan, "rare")):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "colour": random.choice(
                np.array(colours, object), rows, p=[0.3, 0.3, 0.2, 0.09, 0.09, 0.02]
            ),
            "age": random.integers(18, 80, rows),
            "zone": random.choice([1, 2, 5 + seed], rows),
            "member": random.random(rows) < 0.5,
        }
    )


@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(handle_unknown="ignore"),
        OneHotEncoder(handle_unknown="ignore", drop="first", sparse_output=False),
        OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=20),
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
    ],
)
@pytest.mark.filterwarnings("ignore:Found unknown categories")
def test_encoded_columns_fold_back_into_categories(encoder):
    train, test = people(400, 0), people(400, 1, ("red", "new", "blue", "", np.nan, "rare"))
    encode = make_column_transformer(
        (encoder, ["colour", "zone", "member"]), remainder="passthrough"
    )
    model = make_pipeline(encode, DecisionTreeClassifier(random_state=0))
    model.fit(train, np.random.default_rng(2).choice(["a", "b", "c"], 400))
    rules = from_tree(model)
    assert {each.name for each in rules.used_inputs} == set(train)
    for rows in (train, test):
        assert rulegen.predict(rules, rows).tolist() == model.predict(rows).tolist()


def test_an_encoder_beside_a_tree_with_named_columns():
    frame = people(200, 0).dropna()
    encoder = OneHotEncoder(sparse_output=False).set_output(transform="pandas")
    X = pd.concat([frame[["age"]], encoder.fit_transform(frame[["colour"]])], axis=1)
    y = frame["colour"].isin(["red", "blue"])
    rules = from_tree(DecisionTreeClassifier(random_state=0).fit(X, y), encoder=encoder)
    assert [each.name for each in rules.used_inputs] == ["colour"]
    assert all(len(rule.conditions) == 1 for rule in rules.rules)
    assert rulegen.predict(rules, frame).tolist() == y.tolist()


def test_a_tree_of_one_leaf_is_an_else():
    rules = from_tree(DecisionTreeClassifier().fit([[1], [2]], ["a", "a"]))
    assert (rules.rules, rules.default.outcome) == ((), "a")


def test_what_rules_cannot_express_is_refused():
    scale = make_column_transformer((StandardScaler(), make_column_selector("age")))
    scaled = make_pipeline(scale, DecisionTreeClassifier()).fit(people(9, 0), [0, 1, 2] * 3)
    for model, message in [(scaled, "StandardScaler"), (DecisionTreeClassifier(), "fitted")]:
        with pytest.raises(RuleError, match=message):
            from_tree(model)


def test_a_boolean_column_can_be_tested_as_one():
    X = pd.DataFrame({"owner": [0, 1, np.nan] * 4, "age": [20, 60] * 6})
    tree = DecisionTreeClassifier(random_state=0).fit(
        X, np.where(X.owner == 1, X.age, X.owner.isna())
    )
    rules = from_tree(tree, booleans=["owner"])
    spelt = X.assign(owner=X.owner.map({0: "false", 1: "true"}))
    assert rulegen.predict(rules, spelt).tolist() == tree.predict(X).tolist()
    with pytest.raises(rulegen.RulegenError, match="did you mean 'owner'"):
        from_tree(tree, booleans=["ownr"])


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize(
    "for_text",
    [
        (SimpleImputer(strategy="most_frequent"), OneHotEncoder(sparse_output=False)),
        (SimpleImputer(strategy="constant"), OrdinalEncoder()),
        (OrdinalEncoder(), SimpleImputer()),
    ],
)
@pytest.mark.parametrize("numbers", [{}, {"add_indicator": True}, {"missing_values": -1}])
def test_a_gap_goes_where_its_imputed_value_goes(output, for_text, numbers):
    table = people(300, 0, ("red", "green", "blue", "grey", np.nan, "rare"))
    gaps = np.arange(300) % 7 == 0
    table["age"] = table["age"].mask(gaps, numbers.get("missing_values", np.nan))
    y = np.where(gaps, 2, table["colour"].isna() + np.arange(300) % 2)
    columns = make_column_transformer(
        (make_pipeline(*for_text), ["colour"]), (SimpleImputer(**numbers), ["age"])
    )
    model = make_pipeline(columns, DecisionTreeClassifier(random_state=0))
    model.set_output(transform=output).fit(table, y)
    assert rulegen.predict(from_tree(model), table).tolist() == model.predict(table).tolist()
