"""Exact solution paths for kernel quantile regression."""

__version__ = "0.4.0"

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import datasets, storage
from .paths.fit import Fit
from .paths.l1 import SolutionPath, solution_path
from .paths.lasso import lasso_path
from .paths.process import QuantilePath, quantile_path
from .paths.squared import SquaredNormPath, squared_norm_path
from .solvers.status import Status
from .storage import load

if TYPE_CHECKING:
    from .estimator import KernelQuantileRegressor, QuantileLasso

__all__ = [
    "Fit",
    "KernelQuantileRegressor",
    "QuantileLasso",
    "QuantilePath",
    "SolutionPath",
    "SquaredNormPath",
    "Status",
    "datasets",
    "lasso_path",
    "load",
    "quantile_path",
    "solution_path",
    "squared_norm_path",
    "storage",
]


def __getattr__(name: str) -> Any:
    # scikit-learn takes a second to import, and the paths do not need it.
    if name in ("KernelQuantileRegressor", "QuantileLasso"):
        return getattr(import_module(".estimator", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
