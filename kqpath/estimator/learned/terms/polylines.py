"""Linear interpolation between rising knots, and past them."""

import numpy as np

from ...._types import Floats, Ints


def polyline(x: Floats, knots: Floats, values: Floats) -> Floats:
    """Linear interpolation that goes on along the first and last segments."""
    return np.interp(x, knots, values) + change_past_ends(x, knots, values)


def change_past_ends(x: Floats, knots: Floats, values: Floats) -> Floats:
    """What the first and last segments add outside the knots. It is 0 between them."""
    first, last = (
        (values[i + 1] - values[i]) / (knots[i + 1] - knots[i]) for i in (0, len(knots) - 2)
    )
    beyond = x - x.clip(knots[0], knots[-1])
    return beyond * np.where(beyond < 0, first, last)


def segments(x: Floats, knots: Floats) -> tuple[Ints, Floats]:
    """The knot to the left of each x, and the share of the way to the next."""
    place = np.interp(x, knots, np.arange(len(knots)))
    left = np.minimum(place.astype(np.int64), len(knots) - 2)
    return left, place - left
