"""What a column of dates can show: its seasons, and whether it stands for whole months."""

import numpy as np

from ...._types import Floats
from ....frames.numeric import fences
from ..model.calendar import YEAR, months_of

WEEK = 7.0

FEWEST_PERIODS = 1.5
"""Over less time, a season cannot be told from the trend."""

# The days by which monthly dates may differ within their months, as first working days do.
_STAMP_DAYS = 4


def usual_dates(values: Floats) -> Floats:
    """The distinct ones, without any far placeholder such as the year 9999."""
    distinct = np.unique(values[~np.isnan(values)])
    low, high = fences(distinct, np.ones(len(distinct))) if len(distinct) else (0, 0)
    return distinct[(distinct >= low) & (distinct <= high)]


def periods(days: Floats) -> dict[float, int]:
    """The seasons that these dates can show, each with the harmonics that their step resolves."""
    distinct = usual_dates(days)
    step, span = np.diff(distinct).min(initial=np.inf), np.diff(distinct).sum()
    shown = [period for period in (YEAR, WEEK, 1.0) if 2 * step <= period <= span / FEWEST_PERIODS]
    return {period: int(period / (2 * step) + 1e-3) for period in shown}


def stamped_period(seconds: Floats) -> tuple[int, int] | None:
    """Its length in months and a month that starts one, if each date has a month to itself.

    The dates must also keep to one part of their months. Late ones close their periods.
    """
    months, before, after = months_of(usual_dates(seconds))
    steps = np.diff(months)
    if len(steps) < 2 or not steps.all() or min(np.ptp(before), np.ptp(after)) > _STAMP_DAYS:
        return None
    length = int(np.gcd.reduce(np.append(steps, 12)))
    return length, int(months[0] + (before.mean() > after.mean())) % length
