"""Which columns are learned from, and what the target is."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import rulegen
from rulegen.data.reader import read_labelled
from rulegen.errors import DataError, OptionError, RuleError
from rulegen.limits import MAX_CATEGORIES, MAX_CLASSES, MAX_COLUMNS
from rulegen.model import Kind, Task
from tests.data.support import contents, learned, values, with_column

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("day", [f"D{row}" for row in range(14)]),
        ("day", range(1, 15)),
        ("Unnamed: 0", range(14)),
        ("userid", range(500, 640, 10)),
        ("CustomerID", [1000 + 37 * row % 101 for row in range(14)]),
    ],
)
def test_an_id_is_set_aside_unless_asked_for(examples, name, ids):
    weather = pd.read_csv(examples / "textbook" / "weather.csv")
    weather.insert(0, name, list(ids))
    assert learned(weather, "play").ignored == {name: "looks like an ID"}
    assert name in learned(weather, "play", include=name).table.columns


def test_the_textbook_tables_lose_no_column(examples):
    for path in (examples / "textbook").glob("*.csv"):
        *inputs, target = pd.read_csv(path).columns
        assert list(learned(path, target).table.columns) == inputs


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", range(40)),
        ("year", range(1980, 2020)),
        ("income", RANDOM.permutation(10_000)[:40]),
        ("store_id", np.arange(40) % 4),
        ("note", [""] * 34 + ["late", "late", "lost", "late", "lost", "odd"]),
    ],
)
def test_real_signal_is_kept(name, cells):
    assert not learned({name: list(cells), "other": [1, 2] * 20, "y": ["a", "b"] * 20}).ignored


def test_useless_columns_have_their_reasons():
    table = {
        "one": [1] * 8,
        "none": [None] * 8,
        "gap": [1, None] * 4,
        "list": [[1]] * 8,
        "price": [f"{row}.5" for row in range(8)],
        "y": ["a", "b"] * 4,
    }
    assert learned(table).ignored == {
        "one": "has only one value",
        "none": "has no values",
        "list": "holds list, which rules cannot test",
        "price": "holds numbers as text",
    }


@pytest.mark.parametrize(
    ("name", "cells", "task"),
    [
        ("y", [2, 7] * 20, Task.CLASSIFICATION),
        ("y", [2.0, 7.0, None], Task.CLASSIFICATION),
        ("y", RANDOM.integers(10, size=300), Task.CLASSIFICATION),
        ("y", [1, 2, 3] * 2, Task.CLASSIFICATION),
        ("label", RANDOM.integers(100, size=900), Task.CLASSIFICATION),
        ("y", RANDOM.integers(18, 80, size=300), Task.REGRESSION),
        ("y", RANDOM.poisson(1.5, size=300), Task.REGRESSION),
        ("y", RANDOM.choice([100, 150, 200, 300, 450, 900], 300), Task.REGRESSION),
        ("price", [100, 200, 500] * 9, Task.REGRESSION),
        ("y", [9.99, 19.99, 4.5] * 9, Task.REGRESSION),
        ("y", [25, 30, 46, 45, 52, 23], Task.REGRESSION),
    ],
)
def test_the_task_is_guessed(name, cells, task):
    assert learned({name: cells}, name).target.task is task


def test_only_classes_with_rows_are_classes():
    assert learned({"y": pd.Categorical(["b", "a"], ["z", "b", "a"])}).target.classes == ("a", "b")
    with pytest.raises(DataError, match="holds list"):
        learned({"y": [[1], [2]]})


def test_the_task_can_be_given():
    assert learned({"y": [2, 7]}, task="regression").target.values.tolist() == [2.0, 7.0]
    assert learned({"y": [0.5, 1.5]}, task="classification").target.classes == (0.5, 1.5)
    with pytest.raises(DataError, match="'b' is not a number"):
        learned({"y": ["b"]}, task="regression")


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["01", "1"], ("01", "1")),
        (["true", "false"], (False, True)),
        (["yes", "no"], ("no", "yes")),
    ],
)
def test_labels_keep_their_type(file, cells, classes):
    assert repr(learned(file(with_column(cells)), "x").target.classes) == repr(classes)


@pytest.mark.parametrize(
    ("name", "cells"), [("y", [f"c{n}" for n in range(50)]), ("id", range(50))]
)
def test_a_target_that_looks_like_an_id_is_refused(name, cells):
    with pytest.raises(DataError, match="looks like an ID: it has 50 different values in 50 rows"):
        learned({name: list(cells)}, name)


def test_rows_without_a_target_are_left_out_and_counted():
    table = {"x": list("abca"), "w": [1, 2, None, 4], "g": list("pqrs"), "y": ["u", "v", "", None]}
    examples = learned(table, weights="w", extras=["g"])
    assert (contents(examples), examples.unlabelled) == ({"x": ["a", "b"], "y": ["u", "v"]}, 2)
    assert examples.table.columns["x"].categories == ("a", "b")
    assert (examples.weights.tolist(), values(examples.extras["g"])) == ([1, 2], ["p", "q"])


@pytest.mark.parametrize("weights", [[1, -1], [1, None], [0, 0], [1]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(DataError, match="weight"):
        learned({"y": ["a", "b"]}, weights=weights)


def test_markers_are_stored_in_each_inputs_kind():
    table = {"n": [1, -999, 0], "c": ["a", "?", "-999"], "y": list("aba")}
    examples = learned(table, missing=["?", -999], missing_in={"n": ["0"]})
    assert contents(examples) == {"n": [1, None, None], "c": ["a", None, None], "y": list("aba")}
    assert examples.table.columns["n"].input.missing == ("?", -999.0, 0.0)
    assert examples.table.columns["c"].input.missing == ("?", "-999")


def test_categorical_and_ordered_columns():
    table = {"zone": [3, 1, 2], "size": ["big", "small", "big"], "y": list("aba")}
    columns = learned(table, categorical="zone", ordered={"size": ["small", "big"]}).table.columns
    assert (columns["zone"].kind, columns["zone"].ordered) == (Kind.NUMBER, False)
    assert (columns["size"].categories, columns["size"].ordered) == (("small", "big"), True)
    with pytest.raises(OptionError, match="leaves out 'small' of 'size'; did you mean 'smal'"):
        learned(table, ordered={"size": ["smal", "big"]})


@pytest.mark.parametrize(
    "options",
    [
        {"target": "incme"},
        {"ignore": ["incme"]},
        {"weights": "incme"},
        {"extras": ["incme"]},
        {"categorical": "incme"},
        {"include": "incme"},
        {"ordered": {"incme": ["1"]}},
        {"missing_in": {"incme": ["1"]}},
    ],
)
def test_every_column_option_suggests_the_nearest_name(options):
    with pytest.raises(DataError, match="did you mean 'income'"):
        learned({"income": [1, 2], "y": ["a", "b"]}, **options)


def test_lookalike_categories_are_named(file, caplog):
    learned(file(with_column(["Red", "red", "blue ", "blue"])))
    assert "'Red', 'red'" in caplog.text
    assert "'blue ', 'blue'" in caplog.text
    rules = rulegen.parse('PREDICT y INPUT x CATEGORY R1: IF x = "red" THEN 1 ELSE 0', "dsl")
    assert rulegen.predict(rules, {"x": ["RED"]}).tolist() == [0]
    assert "'RED', which differs from 'red'" in caplog.text


@pytest.mark.parametrize("saved", ["1234", "1234.0", '="01234"'])
def test_a_code_that_was_saved_as_a_number_is_named(saved, caplog):
    rules = rulegen.parse('PREDICT y INPUT x CATEGORY R1: IF x = "01234" THEN 1 ELSE 0', "dsl")
    assert rulegen.predict(rules, {"x": [saved, "12340"]}).tolist() == [0, 0]
    assert caplog.text.count("differs from '01234' only by how a number is written") == 1


def test_limits():
    with pytest.raises(DataError, match=f"limit of {MAX_COLUMNS:,}"):
        learned(np.zeros((1, MAX_COLUMNS + 1)), "x0")
    with pytest.raises(DataError, match=f"limit of {MAX_CLASSES:,}"):
        learned({"y": np.arange(MAX_CLASSES + 1)}, task="classification")
    many = np.arange(MAX_CATEGORIES + 1).astype(str).repeat(2)
    with pytest.raises(DataError, match=f"limit of {MAX_CATEGORIES:,}"):
        learned({"x": many, "y": np.arange(len(many)) % 2})


def test_labelled_rows_use_the_rule_bases_classes(file):
    rules = rulegen.parse(
        "PREDICT y CLASSES (7, 2) INPUT x NUMBER R1: IF x > 1 THEN 7 ELSE 2", "dsl"
    )
    examples = read_labelled(file("y,x\n2,1\n7.0,2\nNA,3\n9,4\n"), rules)
    assert contents(examples) == {"x": [1, 2, 4], "y": [2, 7, 9]}
    assert repr(examples.target.classes) == "(7, 2, 9)"
    assert contents(read_labelled(examples, rules)) == contents(examples)


def test_a_group_may_be_any_text_but_a_time_must_be_clear(file):
    def extra(source):
        return values(learned(source, extras=["x"]).extras["x"])

    assert extra(file(with_column(["1", "2", "3b", "4"]))) == ["1", "2", "3b", "4"]
    assert extra({"x": ["2026-01-02"], "y": ["a"]}) == [date(2026, 1, 2)]
    with pytest.raises(DataError, match="date_format="):
        extra(file(with_column(["01/02/2026", "01/03/2026"])))


def test_an_infinity_is_refused_as_a_marker():
    with pytest.raises(DataError, match="'-inf' is a number that cannot mark"):
        learned({"x": [1.0, 2.0, float("-inf")], "y": ["a", "b", "a"]}, missing="-inf")
    with pytest.raises(RuleError, match="'Inf' is a number that cannot mark"):
        rulegen.parse('PREDICT y INPUT x NUMBER MISSING ("Inf") ELSE 1')


def test_the_target_is_a_name_and_not_its_values():
    with pytest.raises(OptionError, match="the name of a column"):
        learned({"x": [1, 2]}, target=pd.Series(["a", "b"]))
