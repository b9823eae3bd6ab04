"""The whole program as JSON: read back, edited, and given to a template."""

import json
import re
from pathlib import Path
from unittest.mock import ANY

import pytest
from hypothesis import given, settings

import rulegen
from rulegen.errors import OptionError, RuleError
from rulegen.formats import emit, load, parse, save
from rulegen.model.evidence import first_stale
from tests.formats.test_programs import POLICY
from tests.formats.test_python import RULES
from tests.strategies import programs, rule_bases

TEXT = emit(parse(POLICY), "json")
DOC = (Path(__file__).parents[2] / "docs" / "json.md").read_text(encoding="utf-8")


def documented(language):
    return re.findall(f"(?s)```{language}\n(.*?)```", DOC)[0]


@settings(max_examples=150)
@given(programs() | rule_bases())
def test_a_program_reads_back_to_the_same_rules_and_bytes(program):
    text = emit(program, "json")
    assert parse(text, "json") == program
    assert emit(parse(text, "json"), "json") == text


def test_the_documented_file_opens_and_scores():
    rules = parse(documented("json"), "json")
    assert rulegen.predict(rules, {"debt": [5, 5], "income": [10, 0]}).tolist() == [
        "decline",
        "approve",
    ]


def test_a_file_that_another_program_saved_again_is_the_same():
    def whole(text):
        return int(float(text)) if float(text).is_integer() else float(text)

    again = json.dumps(json.loads(emit(RULES, "json"), parse_float=whole), sort_keys=True)
    assert parse("\ufeff" + again, "json") == RULES


def test_an_edit_is_followed_and_not_overwritten(tmp_path):
    save(RULES, tmp_path / "a.rules")
    source, path = load(tmp_path / "a.rules"), tmp_path / "a.json"
    save(parse(POLICY), path)
    save(source, path)
    path.write_text(path.read_text().replace('"<=": 30.0', '"<=": 31'))
    assert "age <= 31" in emit(path)
    assert first_stale(load(path)) == 0
    with pytest.raises(OptionError, match="edited rules"):
        save(source, path)
    path.write_text('[{"age": 30}]')
    with pytest.raises(OptionError, match="force=True"):
        save(source, path)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format": 2,', '"format": 2', "3:3: not valid JSON"),
        ('"format": 2', '"format": 3', "upgrade"),
        ('"format"', '"version"', "holds no rules"),
        ('"or_missing": false', '"or_mising": true', "lets[1].rules[0].when[0].or_mising means"),
        ('"or_missing": false', '"or_missing": "no"', "lets[1].rules[0]: expected bool"),
        ('"kind": "category"', '"kind": "category", "mising": ["?"]', "inputs[3].mising"),
        ('"test": "range"', '"test": "between"', "one of range, in"),
        ('{">": 0.45}', '{"=": 0.45}', "bounds has"),
        ('{">": 0.45}', '{">": NaN}', "nan"),
        ('{">": 0.45}', '{">": "high"}', "takes a number"),
        ('{">": 0.45}', '{">": 9007199254740993}', "CATEGORY"),
        ('"then": "refer"', '"than": "refer"', "rules[1]: no 'then'"),
        ('"then": 45', '"then": 4.5', "whole number"),
        ('{"name": "debt"}', '{"name": "dept"}', "did you mean 'debt'"),
        ('{"name": "debt"}', '"debt"', "lets[0]: expected an expression"),
        ('{"name": "debt"}', '{"negative": ' * 60 + '{"name": "debt"}' + "}" * 60, "nest"),
        ('{"name": "debt"}', '{"negative": ' * 5000 + '{"name": "debt"}' + "}" * 5000, "nest"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named(old, new, words):
    assert old in TEXT
    with pytest.raises(RuleError, match=re.escape(words)):
        parse(TEXT.replace(old, new, 1), "json")


def test_any_value_of_the_wrong_type_gives_rules_or_a_plain_error():
    def places(value):
        if isinstance(value, dict | list):
            for key in value if isinstance(value, dict) else range(len(value)):
                yield value, key
                yield from places(value[key])

    whole, refused = json.loads(TEXT), 0
    for holder, key in list(places(whole)):
        kept = holder[key]
        for holder[key] in (None, 7, "x", [], [[]], {}):
            try:
                parse(json.dumps(whole), "json")
            except RuleError:
                refused += 1
        holder[key] = kept
    assert refused > 500


def test_a_template_has_the_same_structure(tmp_path):
    (tmp_path / "t.j2").write_text("{{ plain | tojson }}")
    given = json.loads(emit(parse(POLICY), template=str(tmp_path / "t.j2")))
    assert given | {"written_as": ANY} == json.loads(TEXT)


def test_the_documented_template_writes_r_for_rules_that_sql_refuses(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("r.j2").write_text(documented("jinja"))
    Path("risk.rules").write_text("""PREDICT y INPUT a NUMBER INPUT A NUMBER
        IF 1 < a <= 2 AND (A > 3 OR A IS MISSING) THEN "bad" ELSE "good" """)
    assert run("emit", "risk.rules", "--template", "r.j2", "-o", "risk.R").exit_code == 0
    assert Path("risk.R").read_text().splitlines() == [
        "y <- dplyr::case_when(",
        '  TRUE & (a > 1.0) & (a <= 2.0) & (A > 3.0 | is.na(A)) ~ "bad",',
        '  TRUE ~ "good",',
        ")",
    ]
