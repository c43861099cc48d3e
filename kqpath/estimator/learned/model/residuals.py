"""The distribution of the held-out, standardised residuals, taken all together."""

from dataclasses import dataclass

import numpy as np

from ...._types import Floats

SCORES = np.linspace(-5, 5, 501)  # the normal scores at which quantiles are tabled


@dataclass(frozen=True, eq=False)
class Residuals:
    """The quantiles at SCORES. Past those, the tails are normal."""

    table: Floats

    def at(self, scores: Floats) -> Floats:
        return np.interp(scores, SCORES, self.table) + scores - scores.clip(-5, 5)

    def score(self, z: Floats) -> Floats:
        return np.interp(z, self.table, SCORES) + z - z.clip(*self.table[[0, -1]])
