"""From the codes of the user's columns to the finite inputs that the terms read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...._types import Floats, Ints
from ....columns.covariance import chunks
from ....frames import Encoding
from ....weighted import rounded
from . import calendar

NUMBER, TREND, MISSING, LINEAR, CALENDAR = range(5)
FACTOR, WEEKDAY, DAY_OF_YEAR, GROUP, DAY_OF_MONTH = range(5, 10)
"""The roles of inputs. A date gives a TREND, which its process reads, and a CALENDAR in days.

Those from FACTOR on hold the numbers of levels. The GROUP of a new row is always unseen.
"""

_CALENDAR_LEVELS = {
    WEEKDAY: calendar.weekday,
    DAY_OF_YEAR: calendar.day_of_year,
    DAY_OF_MONTH: calendar.day_of_month,
}
# In robust standard deviations. It only keeps the squares of wild values finite.
_FARTHEST = 1e9


@dataclass(frozen=True, eq=False)
class Inputs:
    """Each input is read from one `source` column. A factor's last level is any unseen one.

    Attributes
    ----------
    center, spread : a number's median, which also fills its gaps, and its unit
    levels : for each factor, the number of each code, of an unseen one, and of a missing value
    stamps : rows of (source, length, first) for dates that stand for periods of whole months
    """

    source: Ints
    role: Ints
    center: Floats
    spread: Floats
    levels: list[Ints]
    stamps: Ints

    def __len__(self) -> int:
        return len(self.role)

    def having(self, *roles: int) -> Ints:
        return np.flatnonzero(np.isin(self.role, roles))

    @property
    def are_features(self) -> np.ndarray:
        return ~np.isin(self.role, (LINEAR, GROUP))

    @cached_property
    def factors(self) -> dict[int, int]:
        """By each factor's place among the inputs, its count of levels: the number of a new one."""
        places = np.flatnonzero(self.role >= FACTOR).tolist()
        return {place: int(own[-2]) for place, own in zip(places, self.levels, strict=True)}

    def read(self, codes: Floats) -> Floats:
        X = codes.T[self.source]
        for source, length, first in self.stamps.tolist():
            X[self.source == source] = calendar.start_of_period(codes[:, source], length, first)
        missing = np.isnan(X)
        for place, numbers in zip(self.factors, self.levels, strict=True):
            if self.role[place] == GROUP:
                X[place] = self.factors[place]
                continue
            own = np.nan_to_num(X[place])
            own = own if self.role[place] == FACTOR else _CALENDAR_LEVELS[self.role[place]](own)
            X[place] = numbers[np.where(missing[place], -1, own).astype(np.int64)]
        X -= self.center[:, None]
        X /= self.spread[:, None]
        X[missing & (self.role < FACTOR)[:, None]] = 0.0
        X[self.role == MISSING] = missing[self.role == MISSING]
        return X.clip(-_FARTHEST, _FARTHEST, out=X).T

    def read_training(self, codes: Floats, groups: Ints | None) -> Floats:
        X = self.read(codes)
        for part in chunks(*X.shape[::-1]):  # so that the units cannot change the fit
            X[:, part] = rounded(X[:, part])
        X[:, self.having(GROUP)] = 0 if groups is None else groups[:, None]
        return X

    def in_new_groups(self, X: Floats) -> Floats:
        """X is overwritten."""
        for place in self.having(GROUP).tolist():
            X[:, place] = self.factors[place]
        return X


def with_linear_columns(codes: Floats, encoding: Encoding | None) -> Floats:
    """The columns that inputs are read from: the codes, and then the linear features' encoding."""
    return codes if encoding is None else np.hstack([codes, encoding.encode(codes)])
