"""The paper's model: a few kernels, at one point of an exact path."""

from .model import SparseModel
from .training import fit_sparse

__all__ = ["SparseModel", "fit_sparse"]
