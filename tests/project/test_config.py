"""Options from a YAML file, as people type and save it."""

import pytest

from rulegen.cli.group import COMMANDS
from rulegen.limits import MAX_NESTING, MAX_YAML_BYTES

CONFIG = "file: m.rules\ndata: t.csv\nkeep: [x]\nrule: true\nprefix: é_\n"
EXPECTED = "x,é_prediction,é_rule\n0,low,ELSE\n2,high,R1\n"


@pytest.fixture
def configured(run, folder):
    def invoke(config, *arguments, command="predict"):
        (folder / "c.yaml").write_bytes(config if isinstance(config, bytes) else config.encode())
        return run(command, "--config", "c.yaml", *arguments)

    return invoke


VARIANTS = {
    "plain": CONFIG,
    "byte-order mark": CONFIG.encode("utf-8-sig"),
    "utf-16": CONFIG.encode("utf-16"),
    "crlf": CONFIG.replace("\n", "\r\n"),
    "letter case": CONFIG.replace("rule: true", "Rule: TRUE"),
    "one value for a list": CONFIG.replace("[x]", "x"),
    "a curly quote in straight ones": CONFIG + 'missing: "\u201c"',
    "an empty value": CONFIG + "delimiter:\n",
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_same_run(configured, variant):
    assert configured(VARIANTS[variant]).stdout == EXPECTED


def test_the_command_line_wins(configured):
    assert configured(CONFIG, "--keep", "y", "--prefix", "").stdout.startswith("y,prediction,rule")


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unknown_key_is_refused_with_the_nearest(configured, command):
    result = configured("qiet: true", command=command)
    assert result.exit_code == 2
    assert result.stderr == "error: c.yaml: unknown option 'qiet'; did you mean 'quiet'?\n"


FAULTS = {
    "line 6: 'rule' is given twice": CONFIG + "rule: false",
    "line 2: write the value out": "a: &a [x]\nb: *a",
    "prefix takes one value": "prefix: [a, b]",
    "line 1: '\u201c?\u201d' has a curly quote": "missing: \u201c?\u201d",
    "has a non-breaking space": CONFIG.replace(": ", ":\xa0"),
    "save it as UTF-8": CONFIG.encode("cp1252"),
    "`option: value`": "rule:true",
    f"limit of {MAX_NESTING}": "keep: " + "[" * 5000,
    f"limit of {MAX_YAML_BYTES:,}": "#" * (MAX_YAML_BYTES + 1),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_one_line(configured, message):
    result = configured(FAULTS[message])
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr
