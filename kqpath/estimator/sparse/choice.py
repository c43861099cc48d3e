"""From the scores of one quantile to the points of paths that make up its curve."""

from typing import NamedTuple

import numpy as np

from ..._types import Floats
from ...paths.folds import Fold
from ...paths.problem import Problem
from ...weighted import weighted_quantile
from ..settings import Settings
from .lazy_path import PathPoint
from .scores import PathScores
from .terms import Bandwidth
from .validation_rows import ValidationRows


class PathChoice(NamedTuple):
    """The chosen points of one bandwidth's path. With no points, the criterion chooses one.

    Attributes
    ----------
    weights : ndarray
        Of each point's fit in the curve.
    typical : int or None
        The position of the point that `path_` and `s_` report, if it is on this path.
    shift : float
        What is added to each fit.
    """

    bandwidth: Bandwidth
    points: list[PathPoint]
    weights: Floats = np.ones(1)
    typical: int | None = 0
    shift: float = 0.0


def choose_points(
    settings: Settings, problem: Problem, scores: dict[Bandwidth, PathScores], folds: list[Fold]
) -> list[PathChoice]:
    """`scores` run from the widest bandwidth, which wins a tie."""
    given = [] if settings.s is None else [PathPoint(s=settings.s)]
    if settings.criterion is not None:
        risks = np.array([scored.risk for scored in scores.values()])
        best = np.isclose(risks, risks.min(), rtol=1e-9, atol=1e-12).argmax()
        return [PathChoice(list(scores)[best], given)]

    rows = ValidationRows.of(problem, folds)
    values = np.vstack([scored.held_out for scored in scores.values()])
    df = np.concatenate([scored.df for scored in scores.values()])
    weights, shift = rows.wins(values), 0.0
    typical = np.arange(len(values)) == rows.most_typical(values, weights, df)
    if not settings.average:
        weights = 1.0 * typical
    elif weights[0] < 1:  # an average need not be an exact fit, so its level can be corrected
        shift = weighted_quantile(rows.y - weights @ values, problem.quantile, rows.weights)
    # The best lam falls as 1 / sqrt(n), and the final fit has more rows than a fold's had.
    n_trained = np.mean([len(train.rows) for train, _ in folds])
    factor = float(np.sqrt(n_trained / np.count_nonzero(problem.sample_weight)))
    chosen, start = [], 0
    for width, scored in scores.items():
        own = np.arange(start, start + len(scored.lam))
        if len(used := own[weights[own] > 0]):
            pairs = zip(scored.lam[used - start].tolist(), scored.s[used - start], strict=True)
            points = given or [
                PathPoint(factor * lam) if s else PathPoint(s=0.0) for lam, s in pairs
            ]
            position = next(iter(np.flatnonzero(typical[used]).tolist()), None)
            chosen.append(PathChoice(width, points, weights[used], position, shift))
        start += len(own)
    return chosen
