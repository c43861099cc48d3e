"""What the calendar says of a date, which is given in seconds since 1970."""

import numpy as np

from ...._types import Floats, Ints

DAY, YEAR = 86_400.0, 365.2425

# Days of a month up to this one count from its start, and the others from its end.
_LAST_FROM_START = 25


def months_of(seconds: Floats) -> tuple[Ints, Ints, Ints]:
    """The months since 1970; and the days that lie before each date in its month, and after it."""
    days = np.floor(seconds / DAY).astype(np.int64)
    months = days.astype("M8[D]").astype("M8[M]")
    first, following = ((months + k).astype("M8[D]").astype(np.int64) for k in (0, 1))
    return months.astype(np.int64), days - first, following - 1 - days


def start_of_period(seconds: Floats, length: int, first: int) -> Floats:
    """Periods last `length` months, and one starts in the month `first`. All months are as long."""
    months = months_of(np.nan_to_num(seconds))[0]
    return (months - (months - first) % length) * (YEAR / 12 * DAY) + 0 * seconds


def weekday(seconds: Floats) -> Ints:
    return np.floor(seconds / DAY).astype(np.int64) % 7


def day_of_year(seconds: Floats) -> Ints:
    """As if all months had 31 days, so that a leap day moves no holiday."""
    months, before, _ = months_of(seconds)
    return 31 * (months % 12) + before


def day_of_month(seconds: Floats) -> Ints:
    """From 0 for a month's first day to 30 for its last, however long it is."""
    _, before, after = months_of(seconds)
    return np.where(before < _LAST_FROM_START, before, 30 - after)
