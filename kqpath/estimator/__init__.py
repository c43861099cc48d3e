"""The scikit-learn estimators over the exact paths."""

from .lasso import QuantileLasso
from .regressor import KernelQuantileRegressor

__all__ = ["KernelQuantileRegressor", "QuantileLasso"]
