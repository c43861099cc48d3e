"""The schema of the default model. Its paths are not stored, only the rows that give them.

The names here are the file's. Where a class holds something in another form, a codec converts it.
"""

from ..columns.covariance import Covariance
from ..estimator.learned.coordinates import Coordinates
from ..estimator.learned.corrections import Corrections, PathRows
from ..estimator.learned.experts import Experts
from ..estimator.learned.formula import Formula
from ..estimator.learned.held_out import HeldOut, HeldOutPairs
from ..estimator.learned.inputs import Inputs
from ..estimator.learned.intervals import Intervals
from ..estimator.learned.joint import Surface
from ..estimator.learned.location import Location
from ..estimator.learned.model import LearnedModel
from ..estimator.learned.monotone import Monotone
from ..estimator.learned.partition import Partition
from ..estimator.learned.regression import Regression
from ..estimator.learned.residuals import Residuals
from ..estimator.learned.response import Response
from ..estimator.learned.scale import Scale
from ..estimator.learned.shape import Shape
from ..estimator.learned.terms import Curve, Season, StraightLines, Warp
from . import dictionaries
from .codecs import Codec, list_of, one_of, optional, record_of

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
_LINES = record_of(StraightLines, "inputs", "low", "high", "margin", "mean", "spread", "loadings")
_SURFACE = record_of(
    Surface, "centers", "rotation", "is_exact", coordinates=_COORDINATES, covariance=_COVARIANCE
)
_TERM = one_of(
    lines=(StraightLines, _LINES),
    curve=(Curve, record_of(Curve, "size", "first", warp=_WARP)),
    season=(Season, _SEASON),
    surface=(Surface, _SURFACE),
)
_FORMULA = record_of(Formula, "free", "small", "large", "least", terms=list_of(_TERM))
_REGRESSION = record_of(
    Regression,
    "variances",
    "coef",
    "effects",
    "active",
    "root",
    "level_means",
    "level_variances",
    formula=_FORMULA,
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
    regression=_REGRESSION,
    coordinates=_COORDINATES,
    experts=optional(_EXPERTS),
)
_SCALE = record_of(Scale, "factor", "typical", "widest", "fence", regression=_REGRESSION)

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

_INPUTS = record_of(Inputs, "source", "role", "center", "spread", "hashes")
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
    response=_RESPONSE,
    location=_LOCATION,
    scale=_SCALE,
    shape=_SHAPE,
    monotone=optional(_MONOTONE),
    held_out=optional(_HELD_OUT),
)
