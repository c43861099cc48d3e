"""The shape of the distribution: the residuals' quantiles, and the paths that correct them."""

from dataclasses import dataclass

from ...._types import Ints
from .corrections import Corrections, PathRows
from .residuals import Residuals


@dataclass(frozen=True, eq=False)
class Shape:
    """The paths read the `chosen` coordinates. A compact model has no `path_rows`."""

    residuals: Residuals
    chosen: Ints
    corrections: Corrections
    path_rows: PathRows | None
