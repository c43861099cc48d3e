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


LASSO_QUANTILE = 0.3
LASSO_SHAPES = (
    (200, 50), (100, 5000), (500, 2000), (2000, 200), (1000, 10_000), (20_000, 100), (200_000, 30)
)  # fmt: skip


def lasso_sample(n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray, tuple[float, float]]:
    """Standardised columns with correlation 0.5, of which ten matter, and y with t noise.

    Also the penalty at which the first column enters, and a twentieth of it, as in hqreg.
    """
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = X[:, :10].sum(axis=1) + rng.standard_t(4, n_rows)
    theta = LASSO_QUANTILE - (y < np.quantile(y, LASSO_QUANTILE))
    first = float(np.abs(theta @ X).max() / n_rows)
    return X, y, (first, first / 20)
