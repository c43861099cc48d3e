"""From the scores of one quantile to its final curve."""

from typing import NamedTuple

import numpy as np

from .._types import Floats
from ..path import Path
from ..solver import Breakpoint
from .columns import Columns, Stop, point_at
from .predictor import Curve
from .profiles import follow_trusted_range
from .search import Bandwidth, Profiles

# With 100 held-out rows, a fit whose loss is this share above the best has 1 / e of its weight.
_TEMPERATURE = 0.1
# The share of the weight that is left out, since each further bandwidth costs a path.
_DROPPED_WEIGHT = 0.03
_COMPARED_ROWS = 2000


class Choice(NamedTuple):
    """A curve, and the place on one path that stands for it."""

    curve: Curve
    bandwidth: Bandwidth
    path: Path
    s: float


class Share(NamedTuple):
    """The places on one bandwidth's path that take part in a blend, with their weights."""

    bandwidth: Bandwidth
    columns: Columns
    stops: list[Stop]
    weights: Floats


def blend_weights(profiles: Profiles, n_held_out: float) -> dict[Bandwidth, Floats]:
    """Weights that fall exponentially with the held-out loss, and faster with more rows."""
    best = min(profiles.values(), key=lambda profile: profile.score.min())
    excess = np.concatenate([profile.score for profile in profiles.values()]) - best.score.min()
    # The floor makes perfect fits tie, whatever their rounding.
    temperature = _TEMPERATURE * best.noise * _cooling(n_held_out) + 1e-12
    weights = np.exp(-excess / temperature)
    rising = np.sort(weights)
    cut = rising[np.cumsum(rising).searchsorted(_DROPPED_WEIGHT * rising.sum())]
    weights[weights < cut * (1 - 1e-6)] = 0.0
    ends = np.cumsum([len(profile.score) for profile in profiles.values()])
    return dict(zip(profiles, np.split(weights / weights.sum(), ends[:-1]), strict=True))


def choose_by_blend(shares: list[Share], quantile: float, average: bool) -> Choice:
    """Refit the places on all the rows. Give their blend, or the one fit nearest to it.

    The lowest held-out loss is often a lucky one; the fit nearest to the blend is a typical one.
    """
    data = shares[0].columns.problem
    rows = np.arange(0, len(data.y), len(data.y) // _COMPARED_ROWS + 1)
    walks = [share.columns.walk(quantile) for share in shares]
    points = [walk.advance(share.stops) for walk, share in zip(walks, shares, strict=True)]
    values = np.vstack([s.columns.predict(rows, p) for s, p in zip(shares, points, strict=True)])
    weights = np.concatenate([share.weights for share in shares])
    distances = (values - weights @ values) ** 2 @ data.sample_weight[rows]
    places = [(index, point) for index, line in enumerate(points) for point in line]
    index, point = places[np.isclose(distances, distances.min(), rtol=1e-6, atol=1e-18).argmax()]

    share = shares[index]
    path = walks[index].run(share.stops[-1])
    curve = _blend(shares, points) if average else _curve(share.columns, point)
    return Choice(curve, share.bandwidth, path, point.s)


def choose_at(
    columns: Columns, bandwidth: Bandwidth, quantile: float, stop: Stop, whole_range: bool
) -> Choice:
    """The fit at one place, on a path that ends there or covers the criteria's whole range."""
    walk = columns.walk(quantile)
    path = follow_trusted_range(walk, columns) if whole_range else walk.run(stop)
    point = point_at(path, stop)
    return Choice(_curve(columns, point), bandwidth, path, point.s)


def _cooling(n_held_out: float) -> float:
    """Small samples gain from a broad blend. In large ones its bias soon outweighs the gain."""
    return min((100 / n_held_out) ** 0.5, 170 / n_held_out)


def _curve(columns: Columns, point: Breakpoint) -> Curve:
    return Curve.of([(columns.problem.dictionary.take(point.columns), point.coef)], point.intercept)


def _blend(shares: list[Share], points: list[list[Breakpoint]]) -> Curve:
    parts, intercept = [], 0.0
    for share, line in zip(shares, points, strict=True):
        dictionary = share.columns.problem.dictionary
        coef = np.zeros(len(dictionary))
        for weight, point in zip(share.weights.tolist(), line, strict=True):
            coef[point.columns] += weight * point.coef
            intercept += weight * point.intercept
        parts.append((dictionary, coef))
    return Curve.of(parts, intercept)
