"""Following the paths that correct the residuals' quantiles, one for each anchor."""

from dataclasses import replace

import numpy as np

from ...._types import Floats, Ints
from ....columns.terms import Dictionary, Term
from ....threads import one_blas_thread
from ....workers import Workers
from ..model.corrections import ANCHORS, Corrections, PathRows

_STEPS = 7  # along each feature; they are wide, so that centiles stay smooth


def fit_corrections(rows: PathRows, dictionary: Dictionary, pool: Workers) -> Corrections:
    rest = replace(rows, places=rows.places[:0])
    tasks = ((rows.places, rest, dictionary, level) for level in ANCHORS.tolist())
    intercept, coef = map(np.array, zip(*pool.run(_solve, tasks), strict=True))
    return Corrections(dictionary, intercept, coef.T, len(rows.scale_slopes))


def refit_corrections(corrections: Corrections, rows: PathRows, anchors: Ints) -> Corrections:
    """On other rows, at some of the anchors."""
    intercept, coef = corrections.intercept.copy(), corrections.coef.copy()
    for anchor in anchors:
        fit = rows.follow(corrections.dictionary, float(ANCHORS[anchor]))[1]
        intercept[anchor], coef[:, anchor] = fit.intercept, fit.coef
    return replace(corrections, intercept=intercept, coef=coef)


def step_dictionary(places: Floats, n_linear: int) -> Dictionary:
    """Soft steps along each feature of the places, and then the linear inputs."""
    count, terms = places.shape[1] - n_linear, []
    for feature in range(count):
        values = places[:, feature].astype(np.float64)
        marks = np.unique(np.quantile(values, np.linspace(0.02, 0.98, _STEPS + 1)).round(3))
        marks = marks if len(marks) > 1 else np.array([values.min(), values.max() + 1e-3])
        width = max(np.ptp(marks) / (len(marks) - 1), 0.3) / 2
        centers = (marks[1:, None] + marks[:-1, None]) / 2
        terms.append(Term.of_kernel("rising", centers, width, [feature]))
    return Dictionary((*terms, Term.linear(np.arange(count, places.shape[1]))))


@one_blas_thread()
def _solve(
    places: np.ndarray, rest: PathRows, dictionary: Dictionary, level: float
) -> tuple[float, Floats]:
    """The places come as an argument of their own, so that Dask sends them only once."""
    fit = replace(rest, places=places).follow(dictionary, level)[1]
    return fit.intercept, fit.coef
