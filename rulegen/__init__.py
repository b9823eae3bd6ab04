"""Learn short IF-THEN rules from a table, and run them as text, Python or SQL."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rulegen.version import VERSION as __version__

if TYPE_CHECKING:
    from rulegen.api.learning import learn as learn
    from rulegen.api.learning import study as study
    from rulegen.api.scoring import evaluate as evaluate
    from rulegen.api.scoring import predict as predict
    from rulegen.api.scoring import predict_proba as predict_proba
    from rulegen.api.trees import tree as tree
    from rulegen.api.validating import cross_validate as cross_validate
    from rulegen.database.verifying import verify as verify
    from rulegen.errors import RulegenError as RulegenError
    from rulegen.formats import emit as emit
    from rulegen.formats import load as load
    from rulegen.formats import parse as parse
    from rulegen.formats import save as save
    from rulegen.model import RuleBase as RuleBase
    from rulegen.review.checking import check as check
    from rulegen.review.comparing import diff as diff
    from rulegen.review.consulting import consult as consult
    from rulegen.review.explaining import explain as explain
    from rulegen.review.refitting import refit as refit
    from rulegen.review.reporting import report as report

# Each name is imported at its first use, so that reading a rule file never loads the learner.
_HOMES = {
    "RuleBase": "model",
    "RulegenError": "errors",
    "check": "review.checking",
    "consult": "review.consulting",
    "cross_validate": "api.validating",
    "diff": "review.comparing",
    "emit": "formats",
    "evaluate": "api.scoring",
    "explain": "review.explaining",
    "learn": "api.learning",
    "load": "formats",
    "parse": "formats",
    "predict": "api.scoring",
    "predict_proba": "api.scoring",
    "refit": "review.refitting",
    "report": "review.reporting",
    "save": "formats",
    "study": "api.learning",
    "tree": "api.trees",
    "verify": "database.verifying",
}

__all__ = ["__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rulegen' has no attribute {name!r}")
    return getattr(import_module(f"rulegen.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
