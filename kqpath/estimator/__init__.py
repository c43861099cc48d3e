"""The scikit-learn estimator over the exact paths."""

from .regressor import KernelQuantileRegressor

__all__ = ["KernelQuantileRegressor"]
