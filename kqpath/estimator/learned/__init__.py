"""The default model: additive and joint terms with learned variances, finished by exact paths."""

from .fitting import fit_learned
from .model import LearnedModel
from .resampling import replicates

__all__ = ["LearnedModel", "fit_learned", "replicates"]
