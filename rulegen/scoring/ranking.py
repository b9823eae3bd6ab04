"""Rows in falling order of risk: the cumulative table, and how well the risks are calibrated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.scoring.figures import Band
from rulegen.scoring.metrics import ratio, share_interval

# Deciles, and finer at the top, where a rare class's alerts are cut off.
_ALERT_RATES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_FEWEST_IN_BAND = 20


@dataclass(frozen=True)
class Ranking:
    """Steps of rows that share a rule or a score, the riskiest first; each array is (steps,).

    `values` sums the weights of the positive rows. What is not known is None.
    """

    rules: Sequence[str] | None
    scores: NDArray[np.float64] | None
    rows: NDArray[np.int64]
    positives: NDArray[np.int64] | None
    chances: NDArray[np.float64] | None
    values: NDArray[np.float64] | None

    def bands(self) -> tuple[Band, ...]:
        """One for each rule, or for each tenth of a scorecard's rows. Ties stay together."""
        alerts = np.cumsum(self.rows)
        ends = np.arange(len(alerts))
        if self.rules is None and len(alerts) > len(_ALERT_RATES):
            wanted = [
                r * alerts[-1]
                for r in _ALERT_RATES
                if r >= 0.1 or r * alerts[-1] >= _FEWEST_IN_BAND
            ]
            ends = np.unique(np.searchsorted(alerts, wanted))
        stops = (ends + 1).tolist()
        return tuple(map(self._band, [0, *stops], stops, strict=False))

    def _band(self, start: int, stop: int) -> Band:
        own, total = slice(start, stop), int(self.rows.sum())
        rows, alerts = int(self.rows[own].sum()), int(self.rows[:stop].sum())
        known: dict[str, Any] = {}
        if self.rules is not None:
            known["rule"] = self.rules[start]
        if self.scores is not None:
            known |= {"low": int(self.scores[own].min()), "high": int(self.scores[own].max())}
        if self.chances is not None:
            known["expected_risk"] = ratio(self.chances[own] @ self.rows[own], rows)
        if self.positives is not None:
            hits, caught = int(self.positives[own].sum()), int(self.positives[:stop].sum())
            recall = ratio(caught, self.positives.sum())
            known |= {
                "positives": hits,
                "risk": ratio(hits, rows),
                "risk_interval": share_interval(hits, rows),
                "caught": caught,
                "precision": ratio(caught, alerts),
                "recall": recall,
                "lift": ratio(recall, alerts / total),
            }
        if self.values is not None:
            value = float(self.values[:stop].sum())
            known |= {"value": value, "value_share": ratio(value, self.values.sum())}
        return Band(rows=rows, alerts=alerts, alert_rate=alerts / total, **known)


def calibration_error(bands: Sequence[Band]) -> float | None:
    """The mean, over the rows, of the gap between their band's expected and actual risk."""
    gaps = [
        band.rows * abs(band.risk - band.expected_risk)
        for band in bands
        if band.risk is not None and band.expected_risk is not None
    ]
    return ratio(sum(gaps), sum(band.rows for band in bands)) if gaps else None
