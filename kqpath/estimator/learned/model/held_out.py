"""What a model keeps of the rows that were held out, for `bootstrap`."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...._types import Floats
from .intervals import Intervals


class HeldOutPairs(NamedTuple):
    """Each pair that was held out as a test row, its split or else 0, and its weight there."""

    pairs: np.ndarray
    folds: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What `bootstrap` needs of the fit, in single precision.

    Attributes
    ----------
    weights, errors : for each training pair, in the location's regression
    center, deviation, z : for each test; z holds its standardised residual
    design_effect : how many tests are worth one independent observation
    """

    weights: np.ndarray
    errors: np.ndarray
    tests: HeldOutPairs
    center: np.ndarray
    deviation: np.ndarray
    z: Intervals
    design_effect: float


def as_float32(values: Floats) -> np.ndarray:
    """In single precision. Only what was infinite becomes so."""
    return np.where(np.isinf(values), values, values.clip(-1e30, 1e30)).astype(np.float32)
