"""Time zones, by names that a file can keep."""

import datetime
import re
import zoneinfo

import numpy as np

from .._types import Floats

AS_WRITTEN = "as written"
"""The zone of times that are each read on their own clock: text with offsets, or mixed zones."""

_DAY = 86_400
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
# Python's dates end with the years 1 and 9999, and a zone may need a day on either side.
_FIRST, _LAST = -719_160 * _DAY, 2_932_894 * _DAY


def zone_name(zone: datetime.tzinfo | str) -> str:
    """A name such as "Europe/Oslo" or "UTC+02:00", whichever library made the zone."""
    if isinstance(zone, datetime.tzinfo) and (offset := zone.utcoffset(None)) is not None:
        return str(datetime.timezone(offset))
    from_file = re.fullmatch(r"tzfile\('(?:.*/zoneinfo/)?(.*)'\)", str(zone))  # dateutil's
    return from_file[1] if from_file else str(zone)


def wall_clock(seconds: Floats, zone: str) -> Floats:
    """What a clock in the zone shows, for seconds since 1970 in UTC. NaN stays NaN."""
    rules = _rules(zone)

    def offsets(moments: Floats) -> Floats:
        since = (datetime.timedelta(seconds=t) for t in moments.clip(_FIRST, _LAST).tolist())
        local = ((_EPOCH + time).astimezone(rules) for time in since)
        return np.array([(t.utcoffset() or datetime.timedelta()).total_seconds() for t in local])

    # The zone is asked about each day, and about single rows only where the clocks changed.
    days, day = np.unique(np.nan_to_num(seconds) // _DAY * _DAY, return_inverse=True)
    at_start = offsets(days)
    shifts, changing = at_start[day], (at_start != offsets(days + _DAY))[day]
    shifts[changing] = offsets(np.nan_to_num(seconds[changing]))
    return seconds + shifts


def _rules(zone: str) -> datetime.tzinfo:
    if zone == "UTC":
        return datetime.UTC
    if fixed := re.fullmatch(r"(?:UTC)?([+-])(\d\d):?(\d\d)", zone):
        offset = datetime.timedelta(hours=int(fixed[2]), minutes=int(fixed[3]))
        return datetime.timezone(-offset if fixed[1] == "-" else offset)
    return zoneinfo.ZoneInfo(zone)
