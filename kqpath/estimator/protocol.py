"""What the estimator asks of a fitted model, whichever kind it is."""

from typing import Protocol, Self

from .._types import Floats, Ints
from ..frames import Encoding
from ..paths.path import Path


class Model(Protocol):
    """It takes rows as `Schema.codes`, and y in its own units."""

    @property
    def encoding(self) -> Encoding | None:
        """Of those features that it reads as standardised and indicator columns."""

    @property
    def has_distribution(self) -> bool:
        """Whether it gives every level, and not only its `quantiles`."""

    @property
    def quantiles(self) -> Floats:
        """The levels that it was fitted at. They are distinct, and rise."""

    @property
    def paths(self) -> list[Path]:
        """One for each fitted level. Empty for a compact model."""

    @property
    def budgets(self) -> Floats:
        """Where each fitted level stands on its path."""

    @property
    def selection_results(self) -> dict[str, Floats]: ...

    @property
    def used_features(self) -> Ints:
        """Those of the user's columns that reach the model, or in a wide table stand out there."""

    @property
    def exact_range(self) -> Floats:
        """The values of y past which censoring left no exact one; otherwise infinite."""

    def predict(self, codes: Floats, quantiles: Floats, smooth: bool = False) -> Floats:
        """Rows by levels. With `smooth`, those of y before any rounding."""

    def cdf(self, codes: Floats, y: Floats) -> Floats: ...

    def z_score(self, codes: Floats, y: Floats) -> Floats: ...

    def linear_coef_at(self, quantiles: Floats) -> Floats | None:
        """Levels by the encoding's linear columns, in units of y. None if slopes mean nothing."""

    def bandwidths_of(self, n_features: int) -> Floats:
        """With a distribution, one for each feature in its units; otherwise for each level."""

    def compact(self) -> Self:
        """The model without its training rows."""
