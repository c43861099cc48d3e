"""Fitted models, to and from archives."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._types import KernelFunction
from ..estimator.predictor import Curve, Predictor
from ..estimator.regressor import KernelQuantileRegressor
from ..estimator.scaling import Features
from ..estimator.training import Sample
from . import dictionaries, paths
from .archive import Record

_PLAIN_ATTRIBUTES = ("n_features_in_", "s_", "selection_results_", "_y_name")


def encode(model: KernelQuantileRegressor) -> Record:
    state = vars(model)
    content = {name: state[name] for name in _PLAIN_ATTRIBUTES if name in state}
    content["parameters"] = {key: _plain(v) for key, v in model.get_params(deep=False).items()}
    content["has_kernel_function"] = callable(model.kernel)
    content["predictor"] = _encode_predictor(model.predictor_)
    content["bandwidth_"] = np.asarray(model.bandwidth_).tolist()
    if "feature_names_in_" in state:
        content["feature_names_in_"] = state["feature_names_in_"].tolist()
    if "path_" in state:
        content["paths"] = [paths.encode(path) for path in _listed(model.path_)]
        content["sample"] = list(model._sample)
    return content


def from_version_1(content: Record) -> Record:
    for curve in content["predictor"]["curves"]:
        curve["dictionary"] = dictionaries.from_version_1(curve["dictionary"])
    if "paths" in content:
        content["paths"] = [paths.from_version_1(path) for path in content["paths"]]
    return content


def decode(content: Record, kernel: KernelFunction | None) -> KernelQuantileRegressor:
    model = KernelQuantileRegressor(**content["parameters"])
    if content["has_kernel_function"] != (kernel is not None):
        raise ValueError(
            "this model has a built-in kernel; load it without the kernel argument"
            if kernel is not None
            else f"this model was fitted with the kernel function {model.kernel}, and its file "
            "holds no code; pass it again, as in kqpath.load(file, kernel=...)"
        )
    if kernel is not None:
        model.kernel = kernel
    model.__dict__.update({name: content[name] for name in _PLAIN_ATTRIBUTES if name in content})
    model.predictor_ = _decode_predictor(content["predictor"], kernel)
    several = np.ndim(model.s_) > 0
    model.bandwidth_ = np.array(content["bandwidth_"]) if several else content["bandwidth_"]
    if "feature_names_in_" in content:
        model.feature_names_in_ = np.array(content["feature_names_in_"], dtype=object)
    if "paths" in content:
        fitted = [paths.decode(record, kernel) for record in content["paths"]]
        model.path_, model._sample = fitted if several else fitted[0], Sample(*content["sample"])
    return model


def _plain(value: Any) -> Any:
    """A parameter as plain values. An object becomes its repr, which a refit refuses."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | set | range):
        return [_plain(item) for item in value]
    return value if isinstance(value, str | int | float | None) else repr(value)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _encode_predictor(predictor: Predictor) -> Record:
    curves = [
        vars(curve) | {"dictionary": dictionaries.encode(curve.dictionary)}
        for curve in predictor.curves
    ]
    return vars(predictor) | {"features": vars(predictor.features), "curves": curves}


def _decode_predictor(record: Record, kernel: KernelFunction | None) -> Predictor:
    features = record["features"] | {"knots": tuple(record["features"]["knots"])}
    curves = tuple(
        Curve(**curve | {"dictionary": dictionaries.decode(curve["dictionary"], kernel)})
        for curve in record["curves"]
    )
    return replace(Predictor(**record), features=Features(**features), curves=curves)
