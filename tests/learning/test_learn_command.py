import json
from xml.etree import ElementTree

import pytest

import rulegen


def test_rules_go_to_stdout_and_the_summary_to_stderr(run, examples):
    result = run("learn", examples / "loans.csv", "--target", "decision")
    assert result.stdout == str(rulegen.learn(examples / "loans.csv", "decision"))
    assert "Learned 4 rules with 7 conditions from 3,000 rows." in result.stderr
    assert "majority baseline 70.9%" in result.stderr
    assert "Ignored loan_id (looks like an ID)" in result.stderr


def test_the_three_forms_predict_alike(run, examples, tmp_path):
    outputs = set()
    for name in ("loans.rules", "loans.py", "loans.sql"):
        run("learn", examples / "loans.csv", "-t", "decision", "-o", tmp_path / name)
        outputs.add(run("predict", tmp_path / name, examples / "loans.csv").stdout)
    assert [output.count("\n") for output in outputs] == [3_001]


def test_yaml_flags_and_keywords_give_the_same_rules(run, examples, monkeypatch):
    monkeypatch.chdir(examples.parent)
    flags = (
        "-t decision --time applied --ignore region --max-rules 5 --cost-matrix decline:approve=4"
    )
    keywords = {"time": "applied", "ignore": "region", "max_rules": 5}
    rules = rulegen.learn(
        "examples/loans.csv", "decision", cost_matrix={"decline": {"approve": 4}}, **keywords
    )
    assert run("learn", "--config", "examples/loans.yaml").stdout == str(rules)
    assert run("learn", "examples/loans.csv", *flags.split()).stdout == str(rules)
    overridden = run("learn", "--config", "examples/loans.yaml", "--max-rules", 1).stdout
    assert len(rulegen.parse(overridden, "dsl").rules) == 1


def test_labels_that_yaml_would_take_for_booleans_stay_text(run, examples, tmp_path):
    (tmp_path / "c.yaml").write_text("target: play\nclass_weights: {no: 3}\n")
    result = run("learn", examples / "textbook/weather.csv", "--config", tmp_path / "c.yaml")
    assert rulegen.parse(result.stdout, "dsl").origin.options == {"class_weights": {"no": 3}}


def test_the_tradeoff_as_a_table_a_plot_and_json(run, examples, tmp_path):
    plot = tmp_path / "tradeoff.svg"
    arguments = ["learn", examples / "loans.csv", "-t", "decision", "--tradeoff", "--plot", plot]
    result = run(*arguments, "--json")
    points = json.loads(result.stdout)["tradeoff"]["points"]
    assert [point["size"] for point in points if point["chosen"]] == [7]
    assert "chosen" in result.stderr
    assert ElementTree.parse(plot).find(".//{*}polyline") is not None


def test_the_classic_pruner_says_what_it_dropped(run, examples):
    arguments = ["-t", "species", "--pruner", "classic", "--show-dropped"]
    assert "validation accuracy" in run("learn", examples / "penguins.csv", *arguments).stderr


@pytest.mark.parametrize(
    ("table", "arguments", "config", "message"),
    [
        ("age,risk\n1,a\n", ["-t", "rsik"], None, "did you mean 'risk'"),
        ("", ["-t", "risk"], None, "empty"),
        ("age,risk\n1,a\n", ["-t", "risk", "--ignore", "aeg"], None, "'aeg'"),
        ("age,risk\n1,a\n", ["-t", "risk", "--max-rules", "many"], None, "--max-rules"),
        ("age,risk\n1,a\n", ["-t", "risk", "--prunner", "none"], None, "--pruner"),
        ("age,risk\n1,a\n", [], None, "--target"),
        ("age,risk\n1,a\n", [], "target: risk\nmax_rule: 3", "did you mean 'max_rules'"),
        ("age,risk\n1,a\n", [], "target: risk\ntarget: age", "line 2: 'target' is given twice"),
        ("age,risk\n1,a\n", [], "target: [risk, age]", "one value"),
        ("age,risk\n1,a\n", [], "a: &a [1]\nb: *a", "alias"),
        ("age,risk\n1,a\n", [], "a: " + "[" * 500, "nested deeper"),
        ("age,risk\n1,a\n", [], "target: risk\nclass_weights: [a]", "CLASS=WEIGHT"),
    ],
)
def test_bad_input_is_one_line_and_leaves_the_output(
    run, tmp_path, table, arguments, config, message
):
    data, output = tmp_path / "table.csv", tmp_path / "old.rules"
    data.write_text(table)
    output.write_text("precious")
    if config:
        (tmp_path / "c.yaml").write_text(config)
        arguments = ["--config", tmp_path / "c.yaml"]
    result = run("learn", data, "-o", output, "--force", *arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert output.read_text() == "precious"


def test_the_table_is_never_overwritten(run, tmp_path):
    data = tmp_path / "table.csv"
    data.write_text("age,risk\n1,a\n")
    assert run("learn", data, "-t", "risk", "-o", data).exit_code == 2
    assert data.read_text() == "age,risk\n1,a\n"
