"""The schema of the sparse model."""

import numpy as np

from .._types import KernelFunction
from ..estimator.sparse.inputs import Inputs
from ..estimator.sparse.model import Curve, Share, SparseModel
from ..estimator.sparse.terms import Columns
from . import dictionaries, paths
from .archive import Record, pick

_MODEL = ("penalty", "quantiles", "bandwidths", "budgets", "selection_results")
_INPUTS = ("low", "high", "knots", "y_center", "y_scale")
_CURVE = ("coef", "intercept")
_SHARE = ("budgets", "weights", "shift")


def encode(model: SparseModel) -> Record:
    return pick(model, _MODEL) | {
        "linear": model.linear.tolist(),
        "inputs": pick(model.inputs, _INPUTS),
        "curves": [
            pick(curve, _CURVE) | {"dictionary": dictionaries.encode(curve.dictionary)}
            for curve in model.curves
        ],
        "paths": [paths.encode(path) for path in model.paths],
        "shares": [list(map(_encode_share, shares)) for shares in model.shares],
    }


def decode(record: Record, kernel: KernelFunction | None) -> SparseModel:
    return SparseModel(
        **pick(record, _MODEL),
        linear=np.array(record["linear"], dtype=np.int64),
        inputs=Inputs(**pick(record["inputs"], _INPUTS)),
        curves=[
            Curve(dictionaries.decode(curve["dictionary"], kernel), **pick(curve, _CURVE))
            for curve in record["curves"]
        ],
        paths=[paths.decode(path, kernel) for path in record["paths"]],
        shares=[[_decode_share(share, kernel) for share in shares] for shares in record["shares"]],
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


def _encode_share(share: Share) -> Record:
    dictionary, prices = share.columns
    return pick(share, _SHARE) | {"dictionary": dictionaries.encode(dictionary), "prices": prices}


def _decode_share(record: Record, kernel: KernelFunction | None) -> Share:
    columns = Columns(dictionaries.decode(record["dictionary"], kernel), record["prices"])
    return Share(columns, **pick(record, _SHARE))
