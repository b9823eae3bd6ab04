"""`rulegen tree`: text, pictures, the curve, and the tutorial."""

import json
import re
import shlex
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

import rulegen
from rulegen.data.table import Table
from rulegen.options.trees import TreeOptions
from rulegen.render.decision_regions import leaf_regions
from rulegen.trees.learner import learn_tree
from tests.trees.tables import labelled, mixed, number

AWKWARD = {"<b>\n&": ['"];x', "</text>\\", "\x01"] * 2, "y": ["<script>", "a\\", "&amp;"] * 2}


def elements(svg, tag):
    return list(ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


@pytest.mark.parametrize("name", ["weather-tutorial.md", "trees.md"])
def test_the_docs_show_what_the_commands_print(run, examples, monkeypatch, name):
    monkeypatch.chdir(examples.parent)
    page = (examples.parent / "docs" / name).read_text("utf-8")
    shown = re.findall(r"```console\n\$ rulegen (.*?)\n(.*?)```", page, re.DOTALL)
    assert len(shown) == page.count("$ rulegen") > 0
    for command, output in shown:
        result = run(*shlex.split(command))
        assert (result.stdout or result.stderr) == output
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})


def test_no_two_boxes_overlap():
    study = rulegen.tree(mixed(300, 0), "y", preset="id3")
    boxes = [
        [float(box.get(name)) for name in ("x", "y", "width", "height")]
        for box in elements(study.svg(), "rect")[1:]
    ]
    assert len(boxes) == len(study.tree.nodes)
    for (x, y, width, height), (x2, y2, width2, height2) in combinations(boxes, 2):
        assert x + width <= x2 or x2 + width2 <= x or y + height <= y2 or y2 + height2 <= y


def test_users_text_stays_text_in_pictures():
    study = rulegen.tree(AWKWARD, "y", preset="id3")
    assert '"<script>"' in [each.text for each in elements(study.svg(), "text")]
    bare = re.sub(r'"(?:[^"\\\n]|\\.)*"', "", study.dot())
    assert not set(bare) & set('"<&\\')
    assert bare.count("->") == 3


def test_the_curve_runs_from_the_majority_to_the_whole_tree():
    training, validation = mixed(400, 1), mixed(400, 2)
    study = rulegen.tree(training, "y", validation=validation)
    points = study.curve()

    def accuracy(examples):
        return pytest.approx(np.mean(study.tree.predict(examples.table) == examples.target.values))

    assert (points[0].leaves, points[0].training) == (
        1,
        np.bincount(training.target.values).max() / 400,
    )
    assert points[-1].leaves == study.tree.n_leaves
    assert (points[-1].training, points[-1].validation) == (
        accuracy(training),
        accuracy(validation),
    )
    assert [each.training for each in points] == sorted(each.training for each in points)
    assert len(elements(study.curve_svg(), "polyline")) == 2


@pytest.mark.parametrize("multivariate", [False, True])
def test_regions_tile_the_plane_and_show_the_trees_answers(multivariate):
    x, z = np.random.default_rng(3).random((2, 600))
    examples = labelled([number("x", x), number("z", z)], (x + z > 1.2) + 2 * (x < 0.2))
    tree, area = learn_tree(examples, TreeOptions(multivariate=multivariate)), 0
    for leaf, corners in leaf_regions(tree, ["x", "z"], (0, 1), (0, 1)):
        across, up = np.array(corners).T
        area += abs(across @ np.roll(up, 1) - up @ np.roll(across, 1)) / 2
        middle = Table({"x": number("x", [across.mean()]), "z": number("z", [up.mean()])}, 1)
        assert tree.predict(middle)[0] == tree.outcome(leaf)
    assert area == pytest.approx(1)


@pytest.fixture
def penguins(run, examples):
    return lambda *arguments: run("tree", examples / "penguins.csv", "-t", "species", *arguments)


def test_the_extension_chooses_the_form(penguins, tmp_path):
    for name, start in (("t.svg", "<svg"), ("t.dot", "digraph"), ("t.json", "{")):
        assert penguins("-o", tmp_path / name).exit_code == 0
        assert (tmp_path / name).read_text().startswith(start)


def test_each_view(penguins):
    regions = penguins("--show", "regions", "--columns", "bill_length_mm", "flipper_length_mm")
    assert len(elements(regions.stdout, "circle")) == 342
    assert json.loads(penguins("--json").stdout)["nodes"][0]["rows"] == 344
    assert json.loads(penguins("--show", "trace", "--json").stdout)[0]["path"] == []
    assert json.loads(penguins("--show", "curve", "--json").stdout)[0]["leaves"] == 1
    assert penguins("--show", "curve").stdout.startswith("leaves  training  validation\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--show regions", "need two number columns"),
        ("--show regions --columns island bill_length_mm", "'island' is not a number input"),
        ("--show trace --to svg", "is written as text or json"),
        ("-o tree.png", "name a .txt, .svg, .dot or .json file"),
        ("--positive Adelie", "goes with --show version-space"),
        ("--confidence 0.1", "needs pessimistic pruning"),
        ("--folds 3", "goes with --show curve"),
        ("--taxonomy absent.yaml", "cannot read absent.yaml"),
    ],
)
def test_a_bad_request_gets_one_line(penguins, arguments, message):
    result = penguins(*arguments.split())
    assert result.exit_code == 2
    assert message in result.stderr.splitlines()[-1]


def test_the_trace_shows_the_figure_that_decided(textbook):
    costly = textbook("weather", preset="id3", input_costs={"outlook": 5}).trace()[0]
    assert costly.columns[0].merit == pytest.approx((2**0.246750 - 1) / 6, abs=1e-6)
    assert (max(costly.columns, key=lambda each: each.merit).column,) == costly.chosen
    by_ratio = textbook("weather", preset="c4.5").trace()[0].columns
    assert [each.column for each in by_ratio if each.merit is None] == ["temperature", "windy"]


def test_the_trace_has_the_root_of_a_tree_with_no_test(textbook):
    (root,) = textbook("temperature", preset="c4.5").trace()
    assert root.chosen == ()
    assert root.columns[0].penalty > root.columns[0].gain > 0


def test_the_trace_has_the_gain_of_a_weighted_sum():
    x, z = np.random.default_rng(0).random((2, 400))
    table = {"x": x, "z": z, "y": np.where(x + z > 1, "high", "low")}
    (root,) = rulegen.tree(table, "y", multivariate=True).trace()
    assert root.weighted_sum_gain == pytest.approx(root.impurity)
