"""Writes rulegen/options/keywords.py, the options as an editor and a type checker see them."""

import inspect
import re
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from rulegen.options.analysis import (
    CheckOptions,
    DiffOptions,
    ExplainOptions,
    RefitOptions,
    ReportOptions,
)
from rulegen.options.base import without_none
from rulegen.options.data import FileOptions, ReadOptions
from rulegen.options.database import DatabaseOptions, SampleOptions, VerifyOptions
from rulegen.options.learning import LearnOptions, TrainingOptions
from rulegen.options.scoring import EvaluateOptions, PredictOptions
from rulegen.options.sql import SqlOptions, SqlReadOptions
from rulegen.options.trees import TreeOptions
from rulegen.sklearn import RuleClassifier, RuleRegressor

FILE = Path(__file__).parents[2] / "rulegen" / "options" / "keywords.py"
HEAD = '''"""The keywords of the public functions, typed for editors and type checkers.

Written by `python -m tests.project.reference` from the classes beside it, which say what each
means. None leaves an option at its default.
"""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Literal, TypedDict
'''
LEARNING = (LearnOptions, TreeOptions, ReadOptions)


def not_taken_by(estimator):
    every = {name for group in LEARNING for name in group.names()}
    return every - inspect.signature(estimator).parameters.keys()


# The groups of options that each function takes, and the names in them that it does not.
TAKEN = {
    "Learn": ((*LEARNING, SampleOptions), ()),
    "CrossValidate": (LEARNING, ()),
    "Tree": ((TreeOptions, TrainingOptions, ReadOptions), ()),
    "Refit": ((RefitOptions, LearnOptions, ReadOptions), {"task", "style"}),
    "Predict": ((FileOptions, DatabaseOptions, PredictOptions), ()),
    "PredictProba": ((FileOptions, DatabaseOptions), ()),
    "Evaluate": ((EvaluateOptions, FileOptions, DatabaseOptions), ()),
    "Verify": ((VerifyOptions, FileOptions, SqlReadOptions), ()),
    "Check": ((CheckOptions,), ()),
    "Diff": ((DiffOptions,), ()),
    "Explain": ((ExplainOptions,), ()),
    "Report": ((ReportOptions,), ()),
    "SqlRead": ((SqlReadOptions,), {"dialect"}),
    "Sql": ((SqlOptions,), {"dialect"}),
    "Classifier": (LEARNING, not_taken_by(RuleClassifier)),
    "Regressor": (LEARNING, not_taken_by(RuleRegressor)),
}


def accepted(annotation, metavar):
    """What `Options` takes for a field of this type, which is more than it stores."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is tuple:
        return "{0} | Iterable[{0}]".format(accepted(parts[0], metavar))
    if origin is Mapping:
        key = "Any" if re.match("CLASS|ACTUAL", metavar) else "str"
        return f"Mapping[{key}, {accepted(parts[1], metavar)}]"
    if origin is Literal:
        return f"Literal{list(parts)}"
    if annotation is str and metavar == "FILE":
        return "str | PathLike[str]"
    if annotation is str and re.search("CLASS|OUTCOME|MARKER|A,B", metavar):
        return "str | float"
    return annotation.__name__


def lines(home, but=()):
    for each in fields(home):
        if each.name in inspect.get_annotations(home) and each.name not in but:
            spelling = accepted(without_none(each.type), each.metadata["metavar"] or "")
            yield f"{each.name}: {spelling}{' | None' * (each.type is not Any)}"


def typed_dict(name, bases, body):
    head = f"class {name}({', '.join(bases or ['TypedDict'])}, total=False):"
    return "\n    ".join([head, *(body or ["pass"])])


def current_source():
    shared, public = {}, []
    for name, (groups, but) in TAKEN.items():
        bases, body = [], []
        for home in dict.fromkeys(each for group in groups for each in group.__mro__[:-2]):
            if inspect.get_annotations(home).keys().isdisjoint(but):
                bases.append(f"_{home.__name__}")
                shared[home] = typed_dict(bases[-1], [], list(lines(home)))
            else:
                body += lines(home, but)
        body += ["random_state: Any"] * (name in ("Classifier", "Regressor"))
        public.append(typed_dict(f"{name}Keywords", bases, body))
    return "\n\n".join([HEAD, *shared.values(), *public]) + "\n"


def write():
    FILE.write_text(current_source(), "utf-8")
    subprocess.run([sys.executable, "-m", "ruff", "format", "-q", FILE], check=True)
