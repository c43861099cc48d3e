"""The record of a `QuantileLasso`: its parameters, and each level's path, fit and folds' curve."""

import numpy as np

from .._types import KernelFunction
from ..estimator.lasso import QuantileLasso
from ..paths.cross_validation import CrossValidation
from . import fits, parameters, paths
from .archive import Record, pick

_PARAMETERS = (
    "quantile", "selection", "cv", "standardize", "penalty_factor", "max_df", "n_jobs", "progress"
)  # fmt: skip
_CURVE = ("lam", "loss", "std_error", "is_cut")


def encode(model: QuantileLasso) -> Record:
    content = {"parameters": parameters.encode(model, _PARAMETERS), "fit": None}
    if not hasattr(model, "quantiles_"):
        return content
    levels = [
        {"path": paths.encode(path), "fit": fits.POINT.encode(fit), "cv": cv and pick(cv, _CURVE)}
        for path, fit, cv in zip(model._paths, model._fits, model._curves, strict=True)
    ]
    fit = {"levels": levels, "is_single": model._is_single}
    return content | {"fit": fit | {"has_names": hasattr(model, "feature_names_in_")}}


def decode(content: Record, kernel: KernelFunction | None) -> QuantileLasso:
    model = QuantileLasso(**parameters.decode(content["parameters"], _PARAMETERS))
    if (fit := content["fit"]) is None:
        return model
    model._paths, model._fits, model._curves = [], [], []
    for level in fit["levels"]:
        model._paths.append(path := paths.decode(level["path"], kernel))
        model._fits.append(fits.POINT.decode(level["fit"], problem=path.problem))
        model._curves.append(level["cv"] and CrossValidation(path, **pick(level["cv"], _CURVE)))
    model.quantiles_ = np.array([path.quantile for path in model._paths])
    names = path.problem.features.schema.names
    model._is_single, model.n_features_in_ = fit["is_single"], len(names)
    if fit["has_names"]:
        model.feature_names_in_ = np.array(names, dtype=object)
    return model
