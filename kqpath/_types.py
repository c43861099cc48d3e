"""Array aliases shared by the package, and read-only results."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
KernelFunction = Callable[[Floats, Floats], ArrayLike]
Kernel = str | KernelFunction


def freeze(*arrays: np.ndarray | None) -> None:
    """Make results read-only, so that changing one in place cannot change later answers."""
    for array in arrays:
        if array is not None:
            array.flags.writeable = False
