"""Any text gives a rule base or a located error, and the limits hold."""

import random
import re
from dataclasses import replace
from pathlib import Path

import pytest

from rulegen import limits
from rulegen.errors import RuleError
from rulegen.formats import emit, load, parse
from rulegen.formats.dsl.syntax import GRAMMAR
from rulegen.formats.parsing import ParseError
from rulegen.model import Comments, Evidence, Formula, Input, Interval, Kind, Member, Range, Term
from rulegen.model.validation import validate
from tests.backends import python_module

STORED = [load(path) for path in sorted(Path(__file__).parent.glob("format-1*.rules"))]
ODD = [*"\0\\\"'`()[]{}#-*:,\n\f\u2028", "9" * 400, "1e999", "None", "NULL", "\ud800", "1j", "[]"]
HEAD = "PREDICT y INPUT x NUMBER "


def mutants(text, count, region=slice(None)):
    """The text with a few of the words in a region dropped, replaced or doubled."""
    chance = random.Random(1)
    before, inside, after = (
        text[: region.start or 0],
        text[region],
        text[region.stop or len(text) :],
    )
    words = re.findall(r'"[^"\n]*"|[\w.]+|\s+|.', inside)
    for _ in range(count):
        changed = list(words)
        for _ in range(chance.randint(1, 2)):
            place = chance.randrange(len(changed))
            other = chance.choice(words if chance.random() < 0.8 else ODD)
            changed[place] = chance.choice(["", other, f"{changed[place]} {other}"])
        yield before + "".join(changed) + after


def survives(text, format):
    """Whether the text parses. If it does, it must also be written and read again."""
    try:
        rule_base = parse(text, format)
    except ParseError as error:
        assert error.line >= 1 and str(error).endswith("^")
        return False
    assert parse(emit(rule_base, format), format) == rule_base
    return True


@pytest.mark.parametrize("stored", STORED, ids=lambda stored: Path(stored.source).stem)
def test_damaged_rule_files(stored):
    assert {survives(text, "dsl") for text in mutants(emit(stored), 300)} == {True, False}


@pytest.mark.parametrize("stored", STORED, ids=lambda stored: Path(stored.source).stem)
@pytest.mark.parametrize("ends", [("def decide", "def predict"), ("ABOUT: dict", '"support"')])
def test_damaged_modules(stored, ends):
    code = emit(stored, "python")
    texts = mutants(code, 60, slice(*map(code.index, ends)))
    assert {survives(text, "python") for text in texts} == {True, False}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEAD + "IF " + "(" * 100_000, "nest"),
        (HEAD + "IF " + " AND ".join(["x > 1"] * 1001) + " THEN 1 ELSE 0", "1,001 conditions"),
        (HEAD + "IF " + " + ".join(["x"] * 301) + " > 1 THEN 1 ELSE 0", "301 terms"),
        (f"PREDICT y CLASSES {tuple(range(1001))} ELSE 0", "1,001 classes"),
        (HEAD + 'ELSE 1 ORIGIN {"a": ' + "[" * 100_000, "JSON"),
        (HEAD + 'ELSE "' + "a" * 1_000_000, "never closed"),
    ],
    ids=["nesting", "conditions", "terms", "classes", "origin", "text"],
)
def test_a_text_past_a_limit_is_refused(text, words):
    with pytest.raises(ParseError, match=words) as caught:
        parse(text)
    assert len(str(caught.value)) < 400


@pytest.mark.parametrize(
    "test", ["(" * 5000 + "x" + ")" * 5000, "-" * 5000 + "x", "x+" * 5000 + "x"], ids=len
)
def test_deep_python_is_refused(test):
    code = emit(parse(HEAD + "IF x > 1 THEN 1 ELSE 0"), "python")
    with pytest.raises(ParseError):
        parse(code.replace("if x > 1.0", f"if {test} > 1.0"), "python")


def test_nesting_up_to_the_limit_is_read():
    depth = limits.MAX_NESTING
    assert (
        parse(HEAD + "IF " + "(x > 1 AND " * depth + "x > 1" + ")" * depth + " THEN 1 ELSE 0").size
        == depth + 1
    )


def test_a_rule_at_the_limits_runs_as_python():
    tests = " AND ".join(["x > 1"] * limits.MAX_CONDITIONS_PER_RULE)
    rule_base = parse(f"{HEAD} IF {tests} THEN {' + '.join(['x'] * limits.MAX_TERMS)} ELSE 0")
    assert python_module(rule_base)["predict"]({"x": 2}) == 600
    assert parse(emit(rule_base, "python"), "python") == rule_base


@pytest.mark.parametrize("statement", ["IF x > 1 THEN 1", "INPUT z NUMBER"])
def test_too_many_statements_are_refused_before_the_rest_is_read(statement, monkeypatch):
    opener = statement.split()[0]
    monkeypatch.setitem(GRAMMAR.openers, opener, (GRAMMAR.openers[opener][0], 5))
    with pytest.raises(ParseError, match="s are over the limit of 5"):
        parse(HEAD + f"{statement}\n" * 7 + "$")


def test_a_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.rules", "wb") as file:
        file.truncate(limits.MAX_RULE_FILE_BYTES + 1)
    with pytest.raises(RuleError, match="64 MiB"):
        load(tmp_path / "huge.rules")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"conditions": (Member("z", (1.0,)),)}, "not a declared INPUT"),
        ({"conditions": (Member("x", ("a",)),)}, "takes a number"),
        ({"conditions": (Member("x", ()),)}, "empty"),
        ({"conditions": (Range("x", Interval()),)}, "no bound"),
        ({"conditions": (Range("x", Interval(float("inf"))),)}, "not inf"),
        ({"outcome": "a"}, "finite number"),
        ({"conditions": (), "outcome": Formula.linear(0.0, (Term(1.0, "x"),))}, "is missing"),
        ({"comments": Comments(("two\nlines",))}, "comment"),
        ({"evidence": Evidence(1, (1,), (1.0,))}, "do not match"),
        ({"name": "ELSE"}, "a second rule"),
    ],
)
def test_a_faulty_rule_is_never_written(change, words):
    sound = parse(HEAD + "IF x > 1 THEN 1.5 ELSE 0")
    with pytest.raises(RuleError, match=words):
        emit(replace(sound, rules=(replace(sound.rules[0], **change),)))


def test_a_marker_must_suit_its_input():
    faulty = replace(parse(HEAD + "ELSE 0"), inputs=(Input("x", Kind.CATEGORY, missing=(1.0,)),))
    with pytest.raises(RuleError, match="takes text"):
        validate(faulty)
