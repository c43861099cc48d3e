"""The processes of the dates, and the factors that name separate series."""

from dataclasses import replace

import numpy as np

from ...._types import Floats, Ints
from ..mixed.dynamics import first_dynamics
from ..mixed.weighted_fit import WeightedFit
from ..model.inputs import FACTOR, MISSING, TREND, Inputs
from ..terms.kalman import Dynamics
from ..terms.process import Process

# The normal score that series must show, and the factor by which a further key must raise it.
_LEAST_SCORE, _LEAST_RISE = 3.5, 1.05


def shared_processes(inputs: Inputs, X: Floats) -> list[Process]:
    """One for each date. Rows that lack the date are a series apart."""
    return [_process(inputs, date, [], X) for date in inputs.having(TREND).tolist()]


def own_processes(inputs: Inputs, smoother: WeightedFit) -> list[Process]:
    """For the date and the factors within whose levels the errors most persist, if any do.

    A fit that has its series gets no more.
    """
    if len(smoother.regression.formula.processes) > len(inputs.having(TREND)):
        return []
    data, best, found = smoother.data, _LEAST_SCORE, []
    held_out = smoother.held_out
    errors = data.sums(smoother.weights * (smoother.target - held_out.mean) / held_out.deviation)
    for date in inputs.having(TREND).tolist():
        keys: list[int] = []
        while free := [index for index in inputs.having(FACTOR).tolist() if index not in keys]:
            tried = [_process(inputs, date, [*keys, index], data.X) for index in free]
            scores = [_persistence(each, data.X, errors) for each in tried]
            if max(scores) < best:
                break
            chosen = int(np.argmax(scores))
            best, found, keys = _LEAST_RISE * scores[chosen], [tried[chosen]], [*keys, free[chosen]]
    return found


def _persistence(process: Process, X: Floats, errors: Floats) -> float:
    """The normal score of the products of neighbouring errors."""
    sums = np.bincount(process.nearest(X), errors)
    products = (sums * np.roll(sums, 1))[np.isfinite(process.steps)]
    return round(float(products.sum() / np.sqrt(products @ products + 1e-300)), 6)


def _process(inputs: Inputs, date: int, factors: list[int], X: Floats) -> Process:
    flags: Ints = inputs.having(MISSING)
    keys = np.array([*flags[inputs.source[flags] == inputs.source[date]], *factors], np.int64)
    places: np.ndarray = np.cumprod(
        [1.0, *(inputs.factors.get(key, 1) + 1 for key in keys.tolist())]
    )[:-1]
    nothing = np.empty(0)
    process = Process(date, keys, places, Dynamics(*np.ones(7)), nothing, nothing, nothing).on(X)
    return replace(process, dynamics=first_dynamics(process))
