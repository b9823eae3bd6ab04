"""Learn short IF-THEN rules from a table, and run them as text, Python or SQL."""

from rulegen.display import DISPLAYS
from rulegen.version import VERSION as __version__

# Lazy, so that reading a rule file never loads the learner.
lazy from rulegen.analysis.check import check
lazy from rulegen.analysis.consult import consult
lazy from rulegen.analysis.diff import diff
lazy from rulegen.analysis.explain import explain
lazy from rulegen.analysis.simplify import simplify
lazy from rulegen.api.cross_validate import cross_validate
lazy from rulegen.api.evaluate import evaluate
lazy from rulegen.api.learn import learn, study
lazy from rulegen.api.predict import predict, predict_proba, predict_reasons
lazy from rulegen.api.refit import refit
lazy from rulegen.api.report import report
lazy from rulegen.api.tree import tree
lazy from rulegen.database.stored_types import stored_types
lazy from rulegen.database.verify import verify
lazy from rulegen.errors import RulegenError
lazy from rulegen.formats import emit, load, parse, save
lazy from rulegen.formats.tables import html_table
lazy from rulegen.model import RuleBase

DISPLAYS.update(text=lambda rules: emit(rules), html=lambda rules: html_table(rules))

__all__ = [
    "RuleBase",
    "RulegenError",
    "__version__",
    "check",
    "consult",
    "cross_validate",
    "diff",
    "emit",
    "evaluate",
    "explain",
    "learn",
    "load",
    "parse",
    "predict",
    "predict_proba",
    "predict_reasons",
    "refit",
    "report",
    "save",
    "simplify",
    "stored_types",
    "study",
    "tree",
    "verify",
]
