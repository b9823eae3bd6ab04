"""How the page names, explains and prints each figure."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_NONE = "\u2013"


def number(value: Any, form: str = "") -> str:
    if value is None:
        return _NONE
    is_whole = isinstance(value, int) or 1e4 <= abs(value) < 1e15
    return format(value, form or (",.0f" if is_whole else ",.4g"))


def share(value: float | None) -> str:
    """A percentage that is never rounded to none or to all.

    >>> share(0.5), share(0.0042), share(0.00001), share(0.9999)
    ('50.0%', '0.42%', '<0.01%', '>99.9%')
    """
    if value is not None and 0 < value < 0.01:
        return "<0.01%" if value < 0.00005 else f"{value:.2%}"
    return ">99.9%" if value is not None and 0.9995 <= value < 1 - 1e-12 else number(value, ".1%")


def _two_places(value: float | None) -> str:
    return number(value, ",.2f")


def _three_places(value: float | None) -> str:
    return number(value, ",.3f")


@dataclass(frozen=True)
class Term:
    """`interval` names the figure that holds its 95% interval. `meaning` may name `{positive}`."""

    title: str
    text: Callable[[Any], str] = share
    meaning: str = ""
    interval: str = ""


# By the names of the figures of `evaluate`.
TERMS = {
    "rows": Term("Rows", number),
    "coverage": Term("Coverage", share, "the share of all rows that the rule takes"),
    "rate": Term("Share of rows", interval="rate_interval"),
    "ratio": Term("Ratio", _two_places, "that share over the highest of any group"),
    "accuracy": Term("Accuracy", share, "the share of rows with the right answer", "interval"),
    "precision": Term("Precision", share, "how often this answer is right", "interval"),
    "recall": Term("Recall", share, "the share of the class's rows that are found"),
    "lift": Term("Lift", _two_places, "how many times commoner the class is here than in all rows"),
    "risk": Term("Risk", share, "the share of the rows that are {positive}", "risk_interval"),
    "expected_risk": Term("Expected", share, "the risk that the rule file gives these rows"),
    "auc": Term("AUC", _three_places, "how well the rows are ranked: 0.5 is chance, 1 is perfect"),
    "ks": Term("KS", _three_places, "how far the best cut-off parts the classes, from 0 to 1"),
    "calibration_error": Term("Calibration", share, "the mean gap from expected to actual risk"),
    "cost": Term("Cost", number, "the mean cost of a row's mistake, by the cost matrix"),
    "alert_rate": Term("Alerts", share, "the share of all rows in this line and those above"),
    "value": Term("Value", number, "the weight of the {positive} rows among them"),
    "mean": Term("Actual mean", number, interval="interval"),
    "mean_prediction": Term("Mean answer", number),
    "bias": Term("Bias", number, "the mean answer less the actual mean"),
    "r2": Term("R squared", _three_places, "the share of the variance that the rules explain"),
    "rmse": Term("RMSE", number, "the typical error, as the root of its mean square"),
    "mae": Term("MAE", number, "the mean error, without its sign"),
    "missing_rate": Term("Missing"),
    "unseen_rate": Term("Unseen", share, "the share of rows with a category new to the rule file"),
}
# In the table of risks these are of a line and all those above it.
CUMULATIVE_TERMS = TERMS | {
    "precision": Term("Precision", share, "the share of the alerts that are {positive}"),
    "recall": Term("Recall", share, "the share of all {positive} rows that the alerts catch"),
    "lift": Term("Lift", _two_places, "that precision over the risk of all rows"),
}
ACTION_TERMS = TERMS | {
    "recall": Term("Recall", share, "the share of all {positive} rows that get the action"),
    "lift": Term("Lift", _two_places, "the action's risk over that of all rows"),
}


def present(names: list[str], items: list[Any]) -> list[str]:
    """The figures that some item has."""
    return [n for n in names if any(getattr(item, n, None) is not None for item in items)]
