"""What the tests of the default model share."""

import numpy as np

import kqpath

LEVELS = [0.1, 0.5, 0.9]


def fit(X, y, quantile=LEVELS, sample_weight=None, groups=None, **options):
    model = kqpath.KernelQuantileRegressor(quantile, progress=False, **options)
    return model.fit(np.reshape(X, (len(X), -1)), y, sample_weight, groups)


def column(values):
    return np.array(values, dtype=float)[:, None]


def cover(y, band):
    return np.mean((band[:, 0] <= y) & (y <= band[:, -1]))


def fit_frame(frame, y, quantile=LEVELS, groups=None, **options):
    return kqpath.KernelQuantileRegressor(quantile, **options).fit(frame, y, groups=groups)
