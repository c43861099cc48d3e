"""Exact solution paths for kernel quantile regression."""

__version__ = "0.1.0"

from . import datasets
from .fit import Fit
from .l1_path import SolutionPath, solution_path
from .squared_path import SquaredNormPath, squared_norm_path
from .status import Status
from .storage import load

__all__ = [
    "Fit",
    "SolutionPath",
    "SquaredNormPath",
    "Status",
    "datasets",
    "load",
    "solution_path",
    "squared_norm_path",
]
