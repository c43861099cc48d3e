"""Array aliases shared by the package."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
KernelFunction = Callable[[Floats, Floats], ArrayLike]
Kernel = str | KernelFunction
