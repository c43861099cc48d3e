"""Learning the shape: the residuals' quantiles, and then the paths that correct them."""

import numpy as np

from ...._types import Floats, Ints
from ....weighted import reweighted_sample
from ....workers import Workers
from ..data.observations import Observations
from ..data.screening import InputScreen
from ..model.corrections import PathRows
from ..model.held_out import HeldOut, as_float32
from ..model.intervals import Intervals
from ..model.residuals import Residuals
from ..model.scale import Scale
from ..model.shape import Shape
from .corrections import fit_corrections, step_dictionary
from .residuals import fit_residuals, spread_evenly

# The number of features along which the shape may change, beside the location itself.
_COORDINATES = 3
# The size of the sample that the paths fit, which bounds their time. `linear` slopes lift it.
_PATH_ROWS = 8_000
# The imputed values that replace one censored residual. One alone doubled the variance of slopes.
_OPEN_VALUES = 4
_MOST_VALUES = 200  # for the many equal observations of a table of counts
# A limit on the typical deviation over a row's own. Past it, float64 could not follow the paths.
_MOST_RATIO = 1e3


def fit_shape(
    tested: Observations,
    held_out: HeldOut,
    Z: Floats,
    scale: Scale,
    growth: float,
    pool: Workers,
) -> Shape:
    """Z has the coordinates of the tested points, and `growth` is that of the response."""
    tests, z, draws, weights = imputations(held_out, tested)
    size = tested.size / held_out.design_effect
    residuals, values = fit_residuals(z, draws, weights, size, growth)
    one_each = values[np.unique(tests, return_index=True)[1]]
    chosen = _most_shaping(tested._replace(X=Z), one_each, residuals)
    linear = tested.X[:, scale.regression.formula.free]
    rows, path_weights = path_sample(weights, linear.shape[1])
    points, center = tested.point[tests[rows]], held_out.center[tests[rows]]
    # A slope in the response is one of the input over the deviation, in the residual.
    linear = linear[points] * np.minimum(
        scale.typical / held_out.deviation[tests[rows], None], _MOST_RATIO
    )
    places = np.column_stack([Z[:, chosen][points], scale.standard_center(center), linear])
    path_rows = PathRows(
        as_float32(places),
        as_float32(values[rows]),
        as_float32(path_weights),
        residuals,
        min(size, _PATH_ROWS / held_out.design_effect) if len(rows) < len(values) else size,
        scale.regression.slopes,
    )
    dictionary = step_dictionary(path_rows.places, linear.shape[1])
    return Shape(residuals, chosen, fit_corrections(path_rows, dictionary, pool), path_rows)


def imputations(held_out: HeldOut, tested: Observations) -> tuple[Ints, Intervals, Floats, Floats]:
    """For each imputed value: its test, its interval, its level within that, and its weight.

    Test rows with neighbouring centers get values far apart.
    """
    z, draws = Intervals(*(end.astype(np.float64) for end in held_out.z)), np.empty(len(tested.y))
    draws[np.argsort(held_out.center, kind="stable")] = spread_evenly(len(draws))
    least = np.where(np.isinf(z.high - z.low), _OPEN_VALUES, 1)
    counts = np.where(z.is_wide, tested.counts.round().astype(int).clip(least, _MOST_VALUES), 1)
    tests = np.arange(len(counts)).repeat(counts)
    stratum = np.arange(len(tests)) - (counts.cumsum() - counts)[tests]
    draws = (stratum + draws[tests]) / counts[tests]
    return tests, z.take(tests), draws, (tested.weights / counts)[tests]


def path_sample(weights: Floats, n_linear: int) -> tuple[Ints, Floats]:
    return reweighted_sample(weights, len(weights) if n_linear else _PATH_ROWS)


def _most_shaping(tested: Observations, z: Floats, residuals: Residuals) -> Ints:
    """The columns on which the share of rows in a tail, or below the median, depends most."""
    if (count := tested.X.shape[1]) <= _COORDINATES:
        return np.arange(count)
    cuts = residuals.at(np.array([-1.5, 0, 1.5]))
    scores = InputScreen(tested, np.zeros(count, np.int64)).scores(*(z < cut for cut in cuts))
    return np.sort(np.argsort(-scores.round(6), kind="stable")[:_COORDINATES])
