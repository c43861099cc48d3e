"""The schema of the estimator: its parameters, features, model and training rows."""

import numpy as np

from .._types import KernelFunction
from ..estimator.learned.model.whole import LearnedModel
from ..estimator.protocol import Model
from ..estimator.regressor import KernelQuantileRegressor
from ..estimator.sample import CodedData
from ..estimator.sparse import SparseModel
from ..estimator.training import Trained
from ..frames import Encoding
from . import frames, learned, parameters, seeds, sparse, version3
from .archive import Record, pick
from .version2 import Version2Model

_PARAMETERS = (
    "quantile", "penalty", "kernel", "bandwidth", "terms", "selection", "s", "centers", "linear",
    "monotonic_cst", "cv", "n_jobs", "random_state", "progress",
)  # fmt: skip
_SAMPLE = ("codes", "y", "weights", "groups", "splits", "censored")


def encode(estimator: KernelQuantileRegressor) -> Record:
    given = parameters.encode(estimator, _PARAMETERS)
    return {
        "parameters": given | {"random_state": seeds.encode(estimator.random_state)},
        "has_kernel_function": callable(estimator.kernel),
        "fit": _encode_fit(estimator) if hasattr(estimator, "quantiles_") else None,
    }


def decode(content: Record, kernel: KernelFunction | None) -> KernelQuantileRegressor:
    given = parameters.decode(content["parameters"], _PARAMETERS)
    given["random_state"] = seeds.decode(given["random_state"])
    estimator = KernelQuantileRegressor(**given)
    if kernel is not None and not content["has_kernel_function"]:
        raise ValueError("this model has a built-in kernel; load it without the kernel argument")
    if content["has_kernel_function"] and not callable(kernel or estimator.kernel):
        raise ValueError(
            f"this model was fitted with the kernel function {estimator.kernel}, and its file "
            "holds no code; pass it again, as in kqpath.load(file, kernel=...)"
        )
    estimator.kernel = kernel or estimator.kernel
    if content["fit"] is not None:
        _restore_fit(estimator, content["fit"], kernel)
    return estimator


def from_version_1(content: Record) -> Record:
    """Every model was the sparse one, of numeric features."""
    names, sample = content.get("feature_names_in_"), content.get("sample")
    labels = names or [f"x{index}" for index in range(content["n_features_in_"])]
    fit = {
        "quantiles": content["predictor"]["quantiles"],
        "is_single": np.ndim(content["s_"]) == 0,
        "has_names": names is not None,
        "y_name": content["_y_name"],
        "features": frames.from_version_1(content["predictor"]["features"], labels),
        "linear": np.arange(0),
        "sparse": sparse.from_version_1(content),
        "learned": None,
        "sample": sample and dict(zip(_SAMPLE[:5], [*sample, None, None], strict=True)),
    }
    given = content["parameters"] | {"linear": None, "monotonic_cst": None}
    return pick(content, ["has_kernel_function"]) | {"parameters": given, "fit": fit}


def from_version_2(content: Record) -> Record:
    if isinstance(content["parameters"]["random_state"], str):  # only a generator's description
        content = content | {"parameters": content["parameters"] | {"random_state": None}}
    if (fit := content["fit"]) is None:
        return content
    changes = {
        "features": frames.from_version_2(fit["features"]),
        "sparse": fit["sparse"] and sparse.from_version_2(fit["sparse"]),
        "learned": None,
        "learned_version_2": fit["learned"],
        "sample": fit["sample"] and fit["sample"] | {"censored": None},
    }
    return content | {"fit": fit | changes}


def from_version_3(content: Record) -> Record:
    if (fit := content["fit"]) is None or fit["learned"] is None:
        return content
    return content | {"fit": fit | {"learned": version3.migrated(fit["learned"])}}


def _encode_fit(estimator: KernelQuantileRegressor) -> Record:
    trained = estimator._trained
    model = trained.model
    return {
        "quantiles": estimator.quantiles_.tolist(),
        "is_single": estimator._is_single,
        "has_names": hasattr(estimator, "feature_names_in_"),
        "y_name": trained.y_name,
        "features": frames.encode(trained.schema, model.encoding),
        "linear": trained.linear.tolist(),
        "sparse": sparse.encode(model) if isinstance(model, SparseModel) else None,
        "learned": learned.encode(model) if isinstance(model, LearnedModel) else None,
        "learned_version_2": model.record if isinstance(model, Version2Model) else None,
        "sample": trained.sample and pick(trained.sample, _SAMPLE),
    }


def _restore_fit(
    estimator: KernelQuantileRegressor, fit: Record, kernel: KernelFunction | None
) -> None:
    schema, encoding = frames.decode(fit["features"])
    model = _decode_model(fit, encoding, kernel)
    sample = fit["sample"] and CodedData(**pick(fit["sample"], _SAMPLE))
    linear = np.array(fit["linear"], dtype=np.int64)
    estimator._trained = Trained(schema, model, linear, sample, fit["y_name"])
    estimator.quantiles_, estimator._is_single = np.array(fit["quantiles"]), fit["is_single"]
    estimator.n_features_in_ = len(schema.names)
    if fit["has_names"]:
        estimator.feature_names_in_ = np.array(schema.names, dtype=object)


def _decode_model(fit: Record, encoding: Encoding | None, kernel: KernelFunction | None) -> Model:
    if fit["learned"]:
        return learned.decode(fit["learned"], encoding=encoding)
    if encoding is None:
        raise LookupError("the encoding of the features is missing")
    if fit["sparse"]:
        return sparse.decode(fit["sparse"], encoding, kernel)
    return Version2Model(dict(fit["learned_version_2"]), encoding)
