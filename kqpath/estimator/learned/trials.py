"""What a location gives rows that it has not seen: one at a time, or by the user's splits."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from ..._types import Floats, Ints
from ...threads import one_blas_thread
from ..settings import Splits
from ..workers import Workers, serial
from .frame import Latent
from .kernel import Covariance
from .location import Draft, Location
from .residuals import spread_within
from .response import ResponseMap


class Trial(NamedTuple):
    """A location fitted on all rows, and its held-out values on the tested ones."""

    location: Location
    rows: Ints
    folds: Ints | None  # the split that tested each, or None if each was left out alone
    level: Floats  # the mean without the linear terms
    mean: Floats
    variance: Floats

    @classmethod
    def run(cls, draft: Draft, detail: Covariance | None, splits: Splits, pool: Workers) -> Self:
        location, (mean, variance) = Location.fit(draft, detail, pool)
        rows, folds = np.arange(len(mean)), None
        if splits is not None:
            smooth, tests = draft.smooth, [test for _, test in splits]
            tasks = ((smooth.covariance, smooth.centers, detail, *s, *draft.data) for s in splits)
            mean, variance = np.hstack(pool.run(_test, tasks))
            rows = np.concatenate(tests)
            folds = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
        level = mean - draft.data.free[rows] @ location.broad.slopes
        return cls(location, rows, folds, level, mean, variance)

    def loss(self, data: Latent) -> float:
        return float(data.weights[self.rows] @ np.abs(data.u[self.rows] - self.mean))

    def residuals(
        self, y: Floats, response: ResponseMap, divide: Callable[[Floats], Floats]
    ) -> Floats:
        """Of the tested rows, standardised by `divide`. Those at an atom are spread over it."""
        low, high = response.limits(y[self.rows])
        return spread_within(divide(low - self.mean), divide(high - self.mean), self.level)


@one_blas_thread()
def _test(
    broad: Covariance,
    centers: Floats,
    detail: Covariance | None,
    train: Ints,
    test: Ints,
    *arrays: Floats,
) -> Floats:
    data = Latent(*arrays)
    location = Location.fit(Draft.fit(broad, centers, data.take(train)), detail, serial())[0]
    level, variance, added = location.predict(data.Z[test])
    return np.array([level + data.free[test] @ location.broad.slopes, variance + added])
