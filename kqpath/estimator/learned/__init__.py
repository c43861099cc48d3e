"""The default model: a learned kernel, one location and one scale, then exact paths."""

from .fitting import fit_learned, refit_learned
from .model import LearnedModel

__all__ = ["LearnedModel", "fit_learned", "refit_learned"]
