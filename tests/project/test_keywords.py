"""The typed keywords are the options that each function takes."""

import ast
import inspect
from typing import get_args

import pytest

import rulegen
from rulegen.errors import OptionError
from rulegen.options import base
from tests.project import keywords

TABLE = {"x": [0, 2], "y": ["a", "b"]}
RULES = rulegen.refit(rulegen.parse('PREDICT y INPUT x NUMBER IF x < 1 THEN "a" ELSE "b"'), TABLE)


def test_the_file_is_current():
    written, due = (ast.parse(t) for t in (keywords.FILE.read_text(), keywords.current_source()))
    assert ast.dump(written) == ast.dump(due), "run python -m tests.project.reference"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *((name, (TABLE, "y")) for name in ("learn", "study", "cross_validate", "tree")),
        *((name, (RULES, TABLE)) for name in ("refit", "verify", "check", "explain", "report")),
        *((name, (RULES, "bank.db")) for name in ("evaluate", "predict_proba")),
        ("diff", (RULES, RULES)),
    ],
)
def test_a_function_takes_what_its_type_says(monkeypatch, name, arguments):
    known = []
    monkeypatch.setattr(base, "suggestion", lambda _, names: known.extend(names) or "")
    function = getattr(rulegen, name)
    with pytest.raises(OptionError, match="unknown option"):
        function(*arguments, no_such_option=1)
    (typed,) = get_args(inspect.get_annotations(function)["options"])
    assert typed.__optional_keys__ == set(known)
