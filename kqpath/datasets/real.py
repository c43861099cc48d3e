"""Two public-domain data sets, from the copies that statsmodels distributes."""

from dataclasses import dataclass, field
from importlib.resources import files

import numpy as np

from .._types import Floats


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows X of shape (n, 1) and responses y, with their names and their source."""

    X: Floats = field(repr=False)
    y: Floats = field(repr=False)
    feature_names: tuple[str, ...]
    target_name: str
    credit: str


def load_engel() -> Dataset:
    """Annual food expenditure against income of 235 Belgian households, in francs."""
    income, food = _read_columns("engel.csv").astype(np.float64)
    credit = "Engel (1857), as in Koenker and Bassett (1982), Econometrica 50, 43-61"
    return Dataset(income[:, None], food, ("income",), "food expenditure", credit)


def load_co2() -> Dataset:
    """Weekly mean CO2 at Mauna Loa, in ppm, against the decimal year: 1958 to 2001.

    The 59 weeks without a reading are left out, which leaves 2,225.
    """
    dates, co2 = _read_columns("co2.csv")
    year = 1970 + dates.astype("datetime64[D]").astype(np.float64) / 365.2425
    credit = "Keeling and Whorf (2004), Carbon Dioxide Information Analysis Center"
    return Dataset(year[:, None], co2.astype(np.float64), ("year",), "CO2 (ppm)", credit)


def _read_columns(name: str) -> np.ndarray:
    lines = files(__package__).joinpath(name).read_text().splitlines()[1:]
    return np.array([line.split(",") for line in lines]).T.copy()
