"""From the scores of one quantile to the places that make up its curve."""

from typing import NamedTuple

import numpy as np

from ..._types import Floats
from ...paths.problem import Problem
from ...weighted import weighted_quantile
from ..settings import Settings
from .evidence import HeldOut
from .folds import Fold
from .profiles import Profile
from .terms import Bandwidth
from .walk import Stop


class Places(NamedTuple):
    """Those of one bandwidth's path. With no stops, the criterion chooses the place.

    Attributes
    ----------
    typical : int or None
        The one that stands for the whole curve, if it is among them.
    """

    bandwidth: Bandwidth
    stops: list[Stop]
    weights: Floats = np.ones(1)
    typical: int | None = 0
    shift: float = 0.0


def choose_places(
    settings: Settings, problem: Problem, profiles: dict[Bandwidth, Profile], folds: list[Fold]
) -> list[Places]:
    """`profiles` run from the widest bandwidth, which wins a tie."""
    given = [] if settings.s is None else [Stop(s=settings.s)]
    if settings.criterion is not None:
        risks = np.array([profile.risk for profile in profiles.values()])
        best = np.isclose(risks, risks.min(), rtol=1e-9, atol=1e-12).argmax()
        return [Places(list(profiles)[best], given)]

    rows = HeldOut.of(problem, folds)
    values = np.vstack([profile.held_out for profile in profiles.values()])
    df = np.concatenate([profile.df for profile in profiles.values()])
    weights, shift = rows.wins(values), 0.0
    typical = np.arange(len(values)) == rows.most_typical(values, weights, df)
    if not settings.average:
        weights = 1.0 * typical
    elif weights[0] < 1:  # a blend is no path's point, so it may move to its held-out quantile
        shift = weighted_quantile(rows.y - weights @ values, problem.quantile, rows.weights)
    # Chance correlations, which lam must keep out, fall with the root of the number of rows.
    n_trained = np.mean([len(train.rows) for train, _ in folds])
    factor = float(np.sqrt(n_trained / np.count_nonzero(problem.sample_weight)))
    chosen, start = [], 0
    for width, profile in profiles.items():
        own = np.arange(start, start + len(profile.lam))
        if len(used := own[weights[own] > 0]):
            pairs = zip(profile.lam[used - start].tolist(), profile.s[used - start], strict=True)
            stops = given or [Stop(factor * lam) if s else Stop(s=0.0) for lam, s in pairs]
            place = next(iter(np.flatnonzero(typical[used]).tolist()), None)
            chosen.append(Places(width, stops, weights[used], place, shift))
        start += len(own)
    return chosen
