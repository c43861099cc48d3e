"""The schema of the default model. Its paths are not stored, only the rows that give them.

The names here are the file's. Where a class holds something in another form, a codec converts it.
"""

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
from ..estimator.learned.terms.kalman import Dynamics
from ..estimator.learned.terms.lines import StraightLines
from ..estimator.learned.terms.process import Process
from ..estimator.learned.terms.protocol import Key
from ..estimator.learned.terms.seasons import Season, SeasonDrift
from ..estimator.learned.terms.surface import Surface
from . import dictionaries
from .archive import pick
from .codecs import Codec, list_of, one_of, optional, record_of
from .version3 import DetrendedCurve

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
    curve=(Curve, record_of(Curve, "size", warp=_WARP)),
    detrended_curve=(DetrendedCurve, record_of(DetrendedCurve, "size", warp=_WARP)),
    season=(Season, _SEASON),
    season_drift=(SeasonDrift, record_of(SeasonDrift, "size", season=_SEASON, warp=_WARP)),
    surface=(Surface, _SURFACE),
)
_DYNAMICS = record_of(
    Dynamics, "walk", "slope", "slope_memory", "swing", "swing_memory", "shock", "start"
)
_PROCESS = record_of(
    Process, "input", "keys", "places", "series", "times", "shifts", dynamics=_DYNAMICS
)
_FORMULA = record_of(
    Formula, "free", "small", "large", terms=list_of(_TERM), processes=list_of(_PROCESS)
)
_REGRESSION = record_of(
    Regression,
    "coef",
    "effects",
    "active",
    "root",
    "level_means",
    "level_variances",
    "node_weights",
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
    "reach",
    "factor_ahead",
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

_INPUTS = record_of(Inputs, "source", "role", "center", "spread", "levels", "stamps")
_WILD = record_of(WildValues, "values", "shares", "usual_range", "size")
_RESPONSE = record_of(Response, "center", "spread", "knots", "latent", "bounds", "atoms", "edges")
_MONOTONE = record_of(Monotone, "inputs", "directions", "grids", "n_outer", "is_sorted")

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
