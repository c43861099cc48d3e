"""The scale on which the spread of y changes along each feature."""

import numpy as np
from scipy.fft import dct
from scipy.special import ndtri

from .._types import Floats
from ..weighted import mid_ranks

# The cosines that are tested, by their half waves over a feature's ranks. Any bandwidth can follow
# a single half wave, which is a steady rise or fall.
_HALF_WAVES = np.arange(2, 20)[:, None]
# The chance that any of them is taken as real where the spread is constant.
_SIGNIFICANCE = 0.005
# A bandwidth that follows one half wave, in the feature's standard deviations. 2 did as well.
_WIDTH = 3.0
# Residuals below this share of the spread of y count as ties. Where y has no noise they are errors
# of the fit, whose pattern is not worth a narrower bandwidth.
_NEGLIGIBLE = 0.1


def spread_log_inverse_scales(Z: Floats, residuals: Floats) -> Floats:
    """For each column, the least that follows the spread; -inf if any would do.

    The residuals are of a standardised y, with the rows in random order. The ranks of their sizes
    are sorted by the column, and expanded in cosines. The fastest cosine that is significant, with
    Bonferroni's correction, sets the scale.
    """
    n, half_waves = len(Z), _HALF_WAVES[: max(len(Z) - 2, 0)]
    sizes = np.maximum(np.abs(residuals), _NEGLIGIBLE)
    # Ties share a rank. In row order, they would make a saw along any discrete column.
    _, size, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    ranks = mid_ranks(counts)[size] * 12**0.5 / n  # of variance 1 at most
    scores = dct(ranks[Z.argsort(axis=0, kind="stable")], axis=0, norm="ortho")[half_waves[:, 0]]
    n_steps = np.count_nonzero(np.diff(np.sort(Z, axis=0), axis=0), axis=0)
    is_real = np.abs(scores) > -ndtri(_SIGNIFICANCE / 2 / max(scores.size, 1))
    fastest = (half_waves * (is_real & (half_waves <= n_steps))).max(axis=0, initial=0)
    with np.errstate(divide="ignore"):
        return np.log(fastest / np.where(fastest, _WIDTH * Z.std(axis=0), 1))
