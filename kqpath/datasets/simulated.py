"""Examples 1 to 3 of Zhang, Liu and Wu (JMLR 17, 2016), with their four noise laws."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .. import validation
from .._types import Floats

Seed = int | np.random.SeedSequence | np.random.Generator | np.random.RandomState | None


class _Noise(NamedTuple):
    """A standard law, times a scale that may depend on the Euclidean norm of x."""

    draw: Callable[[np.random.Generator, int], Floats]
    quantile: Callable[[float], float]
    scale: Callable[[Floats], Floats]


_LAWS = {
    "normal": _Noise(lambda rng, n: rng.standard_normal(n), special.ndtri, np.ones_like),
    "t3": _Noise(
        lambda rng, n: rng.standard_t(3, n), lambda q: special.stdtrit(3, q), np.ones_like
    ),
    "heteroscedastic_uniform": _Noise(
        lambda rng, n: rng.uniform(-1, 1, n), lambda q: 2 * q - 1, lambda norm: norm / 1.5
    ),
    # The paper writes N(0, |x| / 3). Neither reading gives its best error of 0.60 at the median;
    # a standard deviation (0.31 to 0.47 over the examples) comes nearer than a variance does.
    "heteroscedastic_normal": _Noise(
        lambda rng, n: rng.standard_normal(n), special.ndtri, lambda norm: norm / 3
    ),
}

NOISES = tuple(_LAWS)
"""N(0, 1); t with 3 degrees of freedom; uniform within |x| / 1.5; normal with sd |x| / 3."""


@dataclass(frozen=True, eq=False)
class Sample:
    """A draw of y = signal(x) + noise.

    Attributes
    ----------
    X : ndarray of shape (n, n_features)
    y : ndarray of shape (n,)
    noise : str
        One of `NOISES`.
    signal : callable
        The noise-free function of a matrix of rows, which is also the true median.
    """

    X: Floats = field(repr=False)
    y: Floats = field(repr=False)
    noise: str
    signal: Callable[[Floats], Floats] = field(repr=False)

    def true_quantile(self, X: ArrayLike, quantile: float) -> Floats:
        """The conditional quantile of y at each row of X."""
        rows, law = validation.as_matrix(X), _LAWS[self.noise]
        if rows.shape[1] != self.X.shape[1]:
            raise ValueError(f"X has {rows.shape[1]} columns; this example has {self.X.shape[1]}")
        offset = law.quantile(validation.check_fraction(quantile, "quantile"))
        return self.signal(rows) + offset * law.scale(np.linalg.norm(rows, axis=1))


def example1(n: int = 30, noise: str = "normal", random_state: Seed = None) -> Sample:
    """One peak, 10 exp(-x^2), for x uniform on [-6, 6]. `noise` is one of `NOISES`."""
    return _draw(_one_peak, 6.0, 1, n, noise, random_state)


def example2(n: int = 50, noise: str = "normal", random_state: Seed = None) -> Sample:
    """Three peaks h exp(-|x - c|^2), for x uniform on [-3, 3]^2. `noise` is one of `NOISES`.

    Their heights are 10, 5 and 2, at (-2, -2), (-1, 1) and (2, -1).
    """
    return _draw(_three_peaks, 3.0, 2, n, noise, random_state)


def example3(n: int = 30, noise: str = "normal", random_state: Seed = None) -> Sample:
    """A wave, 5 sin(2.5 x), for x uniform on [-7, 7]. `noise` is one of `NOISES`."""
    return _draw(_wave, 7.0, 1, n, noise, random_state)


def _one_peak(X: Floats) -> Floats:
    return 10 * np.exp(-(X[:, 0] ** 2))


def _three_peaks(X: Floats) -> Floats:
    offsets = X[:, None, :] - np.array([(-2, -2), (-1, 1), (2, -1)])
    return np.exp(-(offsets**2).sum(axis=2)) @ np.array([10.0, 5.0, 2.0])


def _wave(X: Floats) -> Floats:
    return 5 * np.sin(2.5 * X[:, 0])


def _draw(
    signal: Callable[[Floats], Floats], edge: float, n_features: int, n: int, noise: str, seed: Seed
) -> Sample:
    if not isinstance(n, numbers.Integral) or n < 1:
        raise ValueError(f"n must be a whole number, 1 or more, not {n!r}")
    law, rng = _LAWS[validation.check_choice(noise, "noise", NOISES)], validation.as_generator(seed)
    X = rng.uniform(-edge, edge, (n, n_features))
    y = signal(X) + law.draw(rng, n) * law.scale(np.linalg.norm(X, axis=1))
    return Sample(X, y, noise, signal)
