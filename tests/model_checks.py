"""What the tests of the estimator share."""

import numpy as np
from sklearn.metrics import d2_pinball_score

import kqpath

LEVELS = [0.1, 0.5, 0.9]


def fit(X, y, quantile=LEVELS, sample_weight=None, groups=None, **options):
    model = kqpath.KernelQuantileRegressor(quantile, progress=False, **options)
    return model.fit(np.reshape(X, (len(X), -1)), y, sample_weight, groups)


def checked_predictions(model, X, y):
    """`model.predict(X)`, which must vary and clearly beat the best constant on y.

    Use it for one side of a comparison, since two fits that learned nothing would agree too.
    """
    predictions = model.predict(X)
    curves = zip(predictions.reshape(len(y), -1).T, model.quantiles_, strict=True)
    assert np.ptp(predictions, axis=0).all()
    assert np.mean([d2_pinball_score(y, curve, alpha=level) for curve, level in curves]) > 0.1
    return predictions


def column(values):
    return np.array(values, dtype=float)[:, None]


def cover(y, band):
    return np.mean((band[:, 0] <= y) & (y <= band[:, -1]))


def fit_frame(frame, y, quantile=LEVELS, groups=None, **options):
    return kqpath.KernelQuantileRegressor(quantile, **options).fit(frame, y, groups=groups)
