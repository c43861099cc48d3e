"""The score of predicted quantiles on test rows, some of which may be censored."""

from typing import Any

import numpy as np
from sklearn.metrics import d2_pinball_score

from .. import validation
from .._types import Floats
from .sample import checked_censoring, checked_response


def pinball_d2(
    predictions: Floats, quantiles: Floats, y: Any, sample_weight: Any, censored: Any
) -> float:
    """The mean over the quantiles, of what `predict` gives."""
    predictions = predictions.reshape(len(predictions), -1)
    y = checked_response(y, len(predictions))
    weights = validation.as_weights(sample_weight, len(y))
    if (codes := checked_censoring(censored, weights)) is not None:
        weights, highest = _redistributed_upwards(y, codes > 0, weights)
        weights, lowest = _redistributed_upwards(-y, codes < 0, weights)
        y, predictions = y.clip(-lowest, highest), predictions.clip(-lowest, highest)
    scores = [
        d2_pinball_score(y, column, sample_weight=weights, alpha=quantile)
        for column, quantile in zip(predictions.T, quantiles, strict=True)
    ]
    return float(np.mean(scores))


def _redistributed_upwards(
    y: Floats, is_censored: np.ndarray, weights: Floats
) -> tuple[Floats, float]:
    """Kaplan and Meier's weights: each censored row hands its own to the rows above it.

    Also the first limit that no exact value passes. The rows from there on keep their weight, since
    they are exact once y is capped at that limit.
    """
    rows = np.lexsort((is_censored, y))
    rows = rows[weights[rows] > 0]
    last_exact = np.flatnonzero(~is_censored[rows])[-1]
    hands_on = is_censored[rows] & (np.arange(len(rows)) < last_exact)
    at_risk = weights[rows][::-1].cumsum()[::-1]
    raised = np.zeros(len(y))
    raised[rows] = weights[rows] * ~hands_on / np.cumprod(1 - hands_on * weights[rows] / at_risk)
    return raised, y[rows[last_exact + 1 :]].min(initial=np.inf)
