"""The schema of the default model. Its paths are not stored, only the rows that give them.

The names here are the file's. Where a class holds something in another form, a codec converts it.
"""

import numpy as np

from ..columns.covariance import Covariance
from ..estimator.learned.model.corrections import Corrections, PathRows
from ..estimator.learned.model.experts import Experts
from ..estimator.learned.model.formula import Formula
from ..estimator.learned.model.held_out import HeldOut, HeldOutPairs
from ..estimator.learned.model.inputs import Inputs
from ..estimator.learned.model.intervals import Intervals
from ..estimator.learned.model.location import Location
from ..estimator.learned.model.monotone import Monotone
from ..estimator.learned.model.partition import Partition
from ..estimator.learned.model.regression import Regression
from ..estimator.learned.model.residuals import Residuals
from ..estimator.learned.model.response import Response
from ..estimator.learned.model.scale import Scale
from ..estimator.learned.model.shape import Shape
from ..estimator.learned.model.whole import LearnedModel
from ..estimator.learned.model.wild import WildValues
from ..estimator.learned.terms.coordinates import Coordinates
from ..estimator.learned.terms.curves import Curve, Warp
from ..estimator.learned.terms.lines import StraightLines
from ..estimator.learned.terms.protocol import Key
from ..estimator.learned.terms.seasons import Season
from ..estimator.learned.terms.surface import Surface
from . import dictionaries
from .archive import Record, pick
from .codecs import Codec, list_of, one_of, optional, record_of

_KEY = ("kind", "input", "variant")
_VARIANCES = Codec(
    lambda variances: [pick(key, _KEY) | {"size": size} for key, size in variances.items()],
    lambda records: {Key(**pick(record, _KEY)): record["size"] for record in records},
)
_COVARIANCE = record_of(Covariance, "inverse_scales", "signal", "linear", "noise", "smoothness")
_WARP = record_of(Warp, "input", "knots", "positions")
_SEASON = record_of(Season, "input", "period", "size")
_COORDINATES = record_of(
    Coordinates,
    "factors",
    "tables",
    "owner",
    "groups",
    "mean",
    "spread",
    warps=list_of(_WARP),
    seasons=list_of(_SEASON),
)
_LINES = record_of(
    StraightLines, "inputs", "low", "high", "margin", "mean", "spread", "loadings", "is_exact"
)
_SURFACE = record_of(
    Surface, "centers", "rotation", "is_exact", coordinates=_COORDINATES, covariance=_COVARIANCE
)
_TERM = one_of(
    lines=(StraightLines, _LINES),
    curve=(Curve, record_of(Curve, "size", "first", warp=_WARP)),
    season=(Season, _SEASON),
    surface=(Surface, _SURFACE),
)
_FORMULA = record_of(Formula, "free", "small", "large", terms=list_of(_TERM))
_REGRESSION = record_of(
    Regression,
    "coef",
    "effects",
    "active",
    "root",
    "level_means",
    "level_variances",
    formula=_FORMULA,
    variances=_VARIANCES,
)
_PARTITION = record_of(Partition, "axes", "cuts", "children", "reach")
_EXPERTS = record_of(
    Experts,
    "Z",
    "points",
    "bounds",
    "coef",
    "power_law",
    covariance=_COVARIANCE,
    partition=_PARTITION,
)
_LOCATION = record_of(
    Location,
    "noise",
    "share",
    "is_geometric",
    regression=_REGRESSION,
    coordinates=_COORDINATES,
    experts=optional(_EXPERTS),
)
_SCALE = record_of(
    Scale,
    "factor",
    "typical",
    "narrowest",
    "widest",
    "fence",
    regression=_REGRESSION,
    center_warp=_WARP,
)

_RESIDUALS = record_of(Residuals, "table")
_DICTIONARY = Codec(
    lambda dictionary: {"terms": dictionaries.encode(dictionary)},
    lambda record: dictionaries.decode(record["terms"], None),
)
_CORRECTIONS = record_of(Corrections, "intercept", "coef", "n_linear", dictionary=_DICTIONARY)
_PATH_ROWS = record_of(
    PathRows, "places", "z", "weights", "size", "scale_slopes", residuals=_RESIDUALS
)
_SHAPE = record_of(
    Shape, "chosen", residuals=_RESIDUALS, corrections=_CORRECTIONS, path_rows=optional(_PATH_ROWS)
)
_HELD_OUT = record_of(
    HeldOut,
    "weights",
    "errors",
    "center",
    "deviation",
    "design_effect",
    tests=record_of(HeldOutPairs, "pairs", "folds", "weights"),
    z=record_of(Intervals, "low", "high"),
)

_INPUTS = record_of(Inputs, "source", "role", "center", "spread", "levels")
_WILD = record_of(WildValues, "values", "shares", "usual_range", "size")
_RESPONSE = record_of(Response, "center", "spread", "knots", "latent", "bounds", "atoms", "edges")
_MONOTONE = record_of(Monotone, "inputs", "directions", "grids", "n_outer")

encode, decode = record_of(
    LearnedModel,
    "quantiles",
    "directions",
    "bandwidths",
    "exact_range",
    "kept_figures",
    inputs=_INPUTS,
    wild=_WILD,
    response=_RESPONSE,
    location=_LOCATION,
    scale=_SCALE,
    shape=_SHAPE,
    monotone=optional(_MONOTONE),
    held_out=optional(_HELD_OUT),
)


def from_version_3(record: Record) -> Record:
    """Levels were numbered in order, and only the scale's last term held its warp.

    Wild values stayed among the residuals.
    """
    location, scale = (
        record[name] | {"regression": _regression_from_version_3(record[name]["regression"])}
        for name in ("location", "scale")
    )
    location["is_geometric"], scale["narrowest"] = True, 0.0
    scale["center_warp"] = scale["regression"]["formula"]["terms"][-1]["warp"]
    counts = (len(hashes) - 1 for hashes in record["inputs"]["hashes"])
    levels = [np.append(np.arange(count), [count + 1, count]) for count in counts]
    inputs = record["inputs"] | {"levels": levels}
    wild = _WILD.encode(WildValues.none())
    return record | {"inputs": inputs, "wild": wild, "location": location, "scale": scale}


def _regression_from_version_3(record: Record) -> Record:
    """Variances had names such as "joint", "shared line", "rough 3" and "season 1 365.2425 4"."""
    variances = []
    for name, size in record["variances"].items():
        kind, *rest = name.removeprefix("shared ").split()
        key = {"kind": kind, "input": int(rest[0]) if rest else None, "variant": " ".join(rest[1:])}
        variances.append(key | {"size": size})
    terms = [{"is_exact": False} | term for term in record["formula"]["terms"]]
    return record | {"variances": variances, "formula": record["formula"] | {"terms": terms}}
