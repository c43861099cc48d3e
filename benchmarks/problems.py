"""The two problems on which speed is measured, at quantile 0.3 with a penalized intercept."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

import kqpath
from kqpath.datasets import Sample, example1, example2

QUANTILE, MAX_DF = 0.3, 50


class Example(NamedTuple):
    name: str
    generator: Callable[..., Sample]
    kernel: str
    bandwidth: float

    def draw(self, n: int) -> Sample:
        return self.generator(n, random_state=0)

    def follow(self, sample: Sample, **options: Any) -> kqpath.SolutionPath:
        options = {"max_df": MAX_DF, "progress": False, **options}
        return kqpath.solution_path(
            sample.X, sample.y, QUANTILE, kernel=self.kernel, bandwidth=self.bandwidth, **options
        )

    def gram(self, X: np.ndarray, Z: np.ndarray) -> np.ndarray:
        """The kernel matrix by SciPy and NumPy alone, in place."""
        gaussian = self.kernel == "gaussian"
        matrix = cdist(X, Z, "sqeuclidean" if gaussian else "euclidean")
        matrix *= -0.5 / self.bandwidth**2 if gaussian else -1 / self.bandwidth
        return np.exp(matrix, out=matrix)

    def columns(self, sample: Sample) -> np.ndarray:
        """[1 K], for the peers that take a design matrix."""
        return np.column_stack([np.ones(len(sample.y)), self.gram(sample.X, sample.X)])


EXAMPLE_1 = Example("Example 1", example1, "laplacian", 1.0)
EXAMPLE_2 = Example("Example 2", example2, "gaussian", 0.7)
