"""Worm plots (van Buuren and Fredriks 2001): normal QQ plots of z-scores, less their diagonal."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from scipy.stats import norm

from .._types import Floats
from ..estimator.distribution import fixed_draws
from ..estimator.sample import CodedData
from ..estimator.training import Trained
from ..weighted import mid_ranks
from .axes import spread
from .chance import share_errors
from .panels import panels, strata
from .style import MUTED, add_legend

_MOST_POINTS = 600
_TALLEST = 2.0  # a few wild z-scores would flatten the rest


def plot_worms(
    trained: Trained, sample: CodedData, by: int, axes: Sequence[Axes] | None
) -> np.ndarray:
    """A worm off 0 shows a bias, a slope a wrong spread, and a bow a wrong skew."""
    z, parts = _z_scores(trained, sample), strata(trained.schema, by, sample.codes)
    drawn, height = panels(axes, len(parts), "levels or ranges", sharex=True, sharey=True), 0.0
    for ax, (title, rows) in zip(drawn, parts, strict=True):
        rows = rows[np.argsort(z[rows])]
        shares = sample.weights[rows] / sample.weights[rows].sum()
        expected = norm.ppf(np.clip(mid_ranks(shares), 1e-9, 1 - 1e-9))
        grid = np.linspace(expected[0] - 0.1, expected[-1] + 0.1, 101)
        groups = sample.take(rows).groups
        chance = 1.96 * share_errors(norm.cdf(grid), z[rows], shares, groups) / norm.pdf(grid)
        label = "95% range of a calibrated model"
        ax.fill_between(grid, -chance, chance, color=MUTED, alpha=0.3, lw=0, label=label)
        shown = spread(len(rows), _MOST_POINTS)
        offsets = z[rows[shown]] - expected[shown]
        ax.plot(expected[shown], offsets.clip(-_TALLEST, _TALLEST), ".", color="C0", markersize=3)
        ax.axhline(0, color=MUTED, linewidth=0.8)
        ax.set(title=title, xlabel="normal quantile")
        height = max(height, np.abs(offsets).max(), 3 * chance.min())
    for ax in drawn:
        ax.set_ylim(np.array([-1.08, 1.08]) * min(height, _TALLEST))
    drawn[0].set_ylabel("z-score less normal quantile")
    add_legend(drawn[0])
    return drawn


def _z_scores(trained: Trained, sample: CodedData) -> Floats:
    """Where `cdf` jumps they are drawn within the jump, as in Dunn and Smyth (1996)."""
    X, model = sample.codes, trained.model
    low, high = (model.cdf(X, y) for y in (np.nextafter(sample.y, -np.inf), sample.y))
    drawn = norm.ppf(low + fixed_draws(len(low)) * (high - low))
    return np.where(high - low > 1e-9, drawn, model.z_score(X, sample.y))
