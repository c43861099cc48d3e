"""The choice of a date's seasons, and of the terms that let them change."""

from collections.abc import Iterator

import numpy as np

from ...._types import Floats
from ..data.dates import FEWEST_PERIODS, WEEK, periods, usual_dates
from ..model.calendar import YEAR
from ..model.inputs import CALENDAR, Inputs
from ..terms.curves import Warp
from ..terms.seasons import Season, SeasonDrift

# Enough for a year's peak of two weeks, for a day's of an hour, and for a week's of three hours.
_HARMONICS = {YEAR: 12, WEEK: 28, 1.0: 12}
# To bound the time: the harmonics that drift in each season, and the columns for all seasons.
_DRIFTING, _DRIFT_COLUMNS = {YEAR: 6, WEEK: 3, 1.0: 6}, 120


def seasons(inputs: Inputs, X: Floats) -> list[Season]:
    """The week's days are a factor, so it has a curve only to give them their own hours."""
    return [
        Season(index, period, min(resolved, _HARMONICS[period]))
        for index, shown in _shown(inputs, X)
        for period, resolved in shown.items()
        if period != WEEK or 1.0 in shown
    ]


def circles(inputs: Inputs, X: Floats) -> list[Season]:
    """The places in the year and in the day, as a kernel reads them."""
    return [season.coarser(1) for season in seasons(inputs, X) if season.period != WEEK]


def season_drifts(inputs: Inputs, X: Floats) -> list[SeasonDrift]:
    drifts, dates = [], list(_shown(inputs, X))
    columns = _DRIFT_COLUMNS / max(sum(len(shown) for _, shown in dates), 1)
    for index, shown in dates:
        warp = Warp.even(index, usual_dates(X[:, index])[[0, -1]])
        for period, resolved in shown.items():
            season = Season(index, period, min(resolved, _DRIFTING[period]))
            waves = min(np.ptp(warp.knots) / period / FEWEST_PERIODS + 1, columns / 2 / season.size)
            drifts.append(SeasonDrift(season, warp, int(waves)))
    return [drift for drift in drifts if drift.size]


def _shown(inputs: Inputs, X: Floats) -> Iterator[tuple[int, dict[float, int]]]:
    return ((index, periods(X[:, index])) for index in inputs.having(CALENDAR).tolist())
