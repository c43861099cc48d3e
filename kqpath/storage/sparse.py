"""The schema of the sparse model. A file's "shares" are the model's components."""

import numpy as np

from .._types import KernelFunction
from ..estimator.sparse.inputs import SparseInputs
from ..estimator.sparse.model import Component, SparseCurve, SparseModel
from ..estimator.sparse.terms import PricedDictionary
from ..frames import Encoding
from . import dictionaries, paths
from .archive import Record, pick

_MODEL = ("penalty", "quantiles", "bandwidths", "budgets", "selection_results")
_INPUTS = ("low", "high", "knots", "y_center", "y_scale")
_CURVE = ("coef", "intercept")
_COMPONENT = ("budgets", "weights", "shift")


def encode(model: SparseModel) -> Record:
    return pick(model, _MODEL) | {
        "linear": model.linear.tolist(),
        "inputs": pick(model.inputs, _INPUTS),
        "curves": [
            pick(curve, _CURVE) | {"dictionary": dictionaries.encode(curve.dictionary)}
            for curve in model.curves
        ],
        "paths": [paths.encode(path) for path in model.paths],
        "shares": [list(map(_encode_component, own)) for own in model.components],
    }


def decode(record: Record, encoding: Encoding, kernel: KernelFunction | None) -> SparseModel:
    return SparseModel(
        **pick(record, _MODEL),
        encoding=encoding,
        linear=np.array(record["linear"], dtype=np.int64),
        inputs=SparseInputs(**pick(record["inputs"], _INPUTS)),
        curves=[
            SparseCurve(dictionaries.decode(curve["dictionary"], kernel), **pick(curve, _CURVE))
            for curve in record["curves"]
        ],
        paths=[paths.decode(path, kernel) for path in record["paths"]],
        components=[[_decode_component(each, kernel) for each in own] for own in record["shares"]],
    )


def from_version_1(content: Record) -> Record:
    """The quantiles were in the user's order, and no feature was held within the data's range."""
    predictor = content["predictor"]
    quantiles, first = np.unique(predictor["quantiles"], return_index=True)
    unbounded, curves = np.full(content["n_features_in_"], np.inf), predictor["curves"]
    inputs = {"low": -unbounded, "high": unbounded, "knots": predictor["features"]["knots"]}
    return {
        "penalty": content["parameters"]["penalty"],
        "quantiles": quantiles,
        "linear": np.arange(0),
        "bandwidths": np.ravel(content["bandwidth_"])[first].tolist(),
        "budgets": np.ravel(content["s_"])[first],
        "selection_results": content.get("selection_results_", {}),
        "inputs": inputs | pick(predictor, ("y_center", "y_scale")),
        "curves": [
            curves[i] | {"dictionary": dictionaries.from_version_1(curves[i]["dictionary"])}
            for i in first
        ],
        "paths": [paths.from_version_1(content["paths"][i]) for i in first if "paths" in content],
        "shares": [],
    }


def from_version_2(record: Record) -> Record:
    return record | {"paths": list(map(paths.from_version_2, record["paths"]))}


def _encode_component(component: Component) -> Record:
    dictionary, prices = component.columns
    columns = {"dictionary": dictionaries.encode(dictionary), "prices": prices}
    return pick(component, _COMPONENT) | columns


def _decode_component(record: Record, kernel: KernelFunction | None) -> Component:
    columns = PricedDictionary(dictionaries.decode(record["dictionary"], kernel), record["prices"])
    return Component(columns, **pick(record, _COMPONENT))
