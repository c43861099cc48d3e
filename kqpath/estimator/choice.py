"""From the scores of one quantile to its final curve."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from .._types import Floats
from ..columns.geometry import weighted_quantile
from ..paths.path import Path
from ..selection import Criterion, independent_rows
from ..solvers.simplex import Breakpoint
from .columns import Bandwidth, Columns, ColumnStore, Stop, point_at
from .folds import Fold
from .predictor import Curve
from .profiles import Member, Profile, follow_trusted_range
from .search import Profiles, Search, best_bandwidth

# With 100 held-out rows, a fit whose loss is this share above the best has 1 / e of its weight.
_TEMPERATURE = 0.08
# The share of the weight that is left out, since each further bandwidth costs a path.
_DROPPED_WEIGHT = 0.03
_COMPARED_ROWS = 2000
# A lam found on a sample falls as this power of the number of rows.
_LAM_POWER = {"l1": 0.5, "squared_norm": 1.0}


class Choice(NamedTuple):
    """A curve, and the place on one path that stands for it."""

    curve: Curve
    bandwidth: Bandwidth
    path: Path
    s: float


class Share(NamedTuple):
    """The places on one path that take part in a blend, with their weights."""

    bandwidth: Bandwidth
    columns: Columns
    quantile: float
    stops: list[Stop]
    weights: Floats
    members: list[Member]


def blend_shares(search: Search, scored: dict[float, Profiles], whole: ColumnStore) -> list[Share]:
    """The blend of these profiles, which are keyed by the quantile that their paths fit.

    The first quantile is the wanted one. Its best place is always listed, if only with weight 0.
    """
    searched, folds = search.columns.data, search.folds
    paths = [(q, width, profile) for q in scored for width, profile in scored[q].items()]
    n_held_out = independent_rows(searched) * min(sum(fold.test.weights.sum() for fold in folds), 1)
    weights = _weights([profile for _, _, profile in paths], n_held_out)
    factor = (len(searched.y) / len(whole.data.y)) ** _LAM_POWER[whole.penalty]
    with_folds = search.shifted and _cover_the_data(folds)
    wanted, shares = paths[0][0], []
    for (quantile, width, profile), part in zip(paths, weights, strict=True):
        listed = part > 0
        if (quantile, width) == (wanted, best_bandwidth(scored[wanted])):
            listed[profile.score.argmin()] |= not listed.any()
        stops = [Stop(factor * lam, s) for lam, s in compress(profile.stops, listed)]
        members = [
            Member(shift, fits if with_folds else ())
            for shift, fits in compress(profile.members, listed)
        ]
        if stops:
            shares.append(Share(width, whole[width], quantile, stops, part[listed], members))
    return shares


def choose_by_blend(shares: list[Share], average: bool) -> Choice:
    """Refit the places on all the rows. Give their blend, or the one fit nearest to it.

    The lowest held-out loss is often a lucky one; the fit nearest to the blend is a typical one.
    """
    data = shares[0].columns.problem
    rows = np.arange(0, len(data.y), len(data.y) // _COMPARED_ROWS + 1)
    walks = [share.columns.walk(share.quantile) for share in shares]
    points = [walk.advance(share.stops) for walk, share in zip(walks, shares, strict=True)]
    values = np.vstack([s.columns.predict(rows, p) for s, p in zip(shares, points, strict=True)])
    weights = np.concatenate([share.weights for share in shares])
    shift = weights @ [member.shift for share in shares for member in share.members]
    distances = (values - weights @ values - shift) ** 2 @ data.sample_weight[rows]

    own = [index for index, share in enumerate(shares) if share.quantile == shares[0].quantile]
    places = [(index, point) for index in own for point in points[index]]
    distances = distances[: len(places)]
    index, point = places[np.isclose(distances, distances.min(), rtol=1e-6, atol=1e-18).argmax()]
    share = shares[index]
    curve = _blend(shares, points) if average else _curve(share.columns, point)
    return Choice(curve, share.bandwidth, walks[index].run(share.stops[-1]), point.s)


def choose_at_budget(columns: Columns, bandwidth: Bandwidth, quantile: float, s: float) -> Choice:
    path = columns.walk(quantile).run(Stop(max_s=s))
    point = point_at(path, Stop(max_s=s))
    return Choice(_curve(columns, point), bandwidth, path, point.s)


def choose_by_criterion(
    columns: Columns, bandwidth: Bandwidth, quantile: float, criterion: Criterion
) -> Choice:
    path = follow_trusted_range(columns, quantile)
    fit = path.select(criterion)
    curve = Curve.of([(columns.problem.dictionary, fit.coef)], fit.intercept)
    return Choice(curve, bandwidth, path, fit.s)


def _weights(profiles: list[Profile], n_held_out: float) -> list[Floats]:
    """Weights that fall exponentially with the held-out loss."""
    best = min(profiles, key=lambda profile: profile.risk)
    excess = np.concatenate([profile.score for profile in profiles]) - best.risk
    # Small samples gain from a broad blend. In large ones its bias soon outweighs the gain.
    cooling = min((100 / n_held_out) ** 0.5, 170 / n_held_out)
    # The floor makes perfect fits tie, whatever their rounding.
    weights = np.exp(-excess / (_TEMPERATURE * cooling * best.noise + 1e-9))
    rising = np.sort(weights)
    cut = rising[np.cumsum(rising).searchsorted(_DROPPED_WEIGHT * rising.sum())]
    weights[weights < cut * (1 - 1e-6)] = 0.0
    ends = np.cumsum([len(profile.score) for profile in profiles])
    return np.split(weights / weights.sum(), ends[:-1])


def _cover_the_data(folds: list[Fold]) -> bool:
    """Whether the folds' fits, taken together, stand for all the rows. A time series' do not."""
    trained = min(fold.train.weights.sum() for fold in folds)
    return bool(trained > 0.6 and sum(fold.test.weights.sum() for fold in folds) > 0.99)


def _curve(columns: Columns, point: Breakpoint) -> Curve:
    return Curve.of([(columns.problem.dictionary.take(point.columns), point.coef)], point.intercept)


def _blend(shares: list[Share], points: list[list[Breakpoint]]) -> Curve:
    data = shares[0].columns.problem
    constant = weighted_quantile(data.y, shares[0].quantile, data.sample_weight)
    dictionaries = {share.bandwidth: share.columns.problem.dictionary for share in shares}
    coefs = {width: np.zeros(len(dictionary)) for width, dictionary in dictionaries.items()}
    intercept = 0.0
    for share, line in zip(shares, points, strict=True):
        for weight, member, refit in zip(share.weights.tolist(), share.members, line, strict=True):
            if not len(refit.columns):  # a constant cannot overfit, so the sample's own is best
                intercept += weight * constant
                continue
            # Half the weight goes to the folds' fits, which chose other centres.
            fits = [*member.fold_fits, *[refit] * max(len(member.fold_fits), 1)]
            for fit in fits:
                coefs[share.bandwidth][fit.columns] += weight / len(fits) * fit.coef
                intercept += weight / len(fits) * (fit.intercept + member.shift)
    return Curve.of(zip(dictionaries.values(), coefs.values(), strict=True), intercept)
