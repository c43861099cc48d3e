"""What a model does with each of the user's columns."""

import numpy as np

from .._types import Floats
from ..weighted import weighted_sample
from .training import Trained

# Rows over which effects are averaged. An importance is then known to about a tenth of its size.
_BACKGROUND_ROWS = 200
# A partial dependence curve takes only some of those rows, spread evenly over their predictions,
# which does nearly as well.
_CURVE_ROWS = 50


def background(codes: Floats, weights: Floats) -> Floats:
    return codes[weighted_sample(weights, _BACKGROUND_ROWS)]


def curve_rows(trained: Trained, codes: Floats, weights: Floats, quantiles: Floats) -> Floats:
    """All of a small sample, or else background rows whose predictions are evenly spread."""
    rows = background(codes, weights)
    if len(rows) == len(codes):
        return rows
    order = trained.predict(rows, quantiles, smooth=True).mean(axis=1).argsort(kind="stable")
    return rows[order[(2 * np.arange(_CURVE_ROWS) + 1) * len(rows) // (2 * _CURVE_ROWS)]]


def importances(trained: Trained, rows: Floats, quantiles: Floats) -> Floats:
    """For each column, how far a prediction moves on average if it takes another row's value."""
    before, moves = trained.predict(rows, quantiles, smooth=True), np.zeros(rows.shape[1])
    order = np.random.default_rng(0).permutation(len(rows))
    for feature in trained.model.used_features:
        changed = rows.copy()
        changed[order, feature] = rows[np.roll(order, 1), feature]
        moves[feature] = np.abs(trained.predict(changed, quantiles, smooth=True) - before).mean()
    return moves


def partial_dependence(
    trained: Trained, rows: Floats, feature: int, values: Floats, quantiles: Floats
) -> Floats:
    """Values by quantiles: the mean prediction over the rows, with one column set to each value."""
    table = np.tile(rows, (len(values), 1))
    table[:, feature] = values.repeat(len(rows))
    curves = trained.predict(table, quantiles, smooth=True)
    return curves.reshape(len(values), len(rows), -1).mean(axis=1)
