"""What a linear smoother gives an observation that is left out, with no refit (Allen's PRESS).

Every held-out error of the default model comes from here, unless there are splits.
"""

import numpy as np

from ...._types import Floats


def held_out_error(residual: Floats, leverage: Floats) -> Floats:
    """`leverage` is the share of its own fitted value that the observation supplies."""
    return residual / (1 - leverage)


def held_out_mean(fitted: Floats, target: Floats, leverage: Floats) -> Floats:
    return target - held_out_error(target - fitted, leverage)


def leverage_of(weight: Floats, fit_variance: Floats) -> Floats:
    """From an observation's weight, and the variance of its mean without it, over the noise."""
    return 1 - 1 / (1 + weight * fit_variance)


def errors_with_slopes_held(
    residual: Floats, leverage: Floats, of_other_terms: Floats
) -> tuple[Floats, Floats]:
    """Where only part of the leverage, that `of_other_terms`, is left out.

    Returns that error, and the same studentised for the slopes and widened to that of a new row.
    """
    error = held_out_error(residual, of_other_terms)
    of_slopes = (leverage - of_other_terms) / (1 - of_other_terms)
    return error, error * np.sqrt((1 + of_slopes) / (1 - of_slopes))
