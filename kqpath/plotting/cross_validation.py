"""The held-out loss along a path."""

import numpy as np
from matplotlib.axes import Axes

from ..paths.cross_validation import CrossValidation
from .style import ACCENT, CURVE_POINTS, INK, add_legend_on_top, prepare

_TAIL = 0.02  # the share of a curve's steps, at its end, that may fall outside the picture


def plot_cross_validation(cv: CrossValidation, ax: Axes | None = None) -> Axes:
    """Draw the loss against lam, with one standard error on each side and both rules' choices."""
    ax, has_error = prepare(ax), not np.isnan(cv.std_error).any()
    fits = {"least loss": (cv.select(), ACCENT)}
    if has_error:
        fits["within one standard error"] = cv.select("1se"), INK
    chosen = np.searchsorted(-cv.lam, [-fit.lam for fit, _ in fits.values()])
    drawn = np.flatnonzero((cv.lam > 0) & (cv.lam < np.inf))
    if len(drawn):
        # The last steps of a complete path are few, but can span many decades.
        end = drawn[int((1 - _TAIL) * len(drawn))] if not cv.is_cut else drawn[-1]
        grid = np.geomspace(cv.lam[drawn[0]], cv.lam[max(end, chosen[0])], CURVE_POINTS)
        on_grid = np.searchsorted(-cv.lam, -grid).clip(drawn[0], drawn[-1])
        drawn = np.union1d(on_grid, chosen.clip(drawn[0], drawn[-1]))
        ax.set_xscale("log")
    lam, loss, error = cv.lam[drawn], cv.loss[drawn], cv.std_error[drawn]
    ax.fill_between(lam, loss - error, loss + error, color="C0", alpha=0.15, linewidth=0)
    ax.plot(lam, loss, color="C0", linewidth=1.5, label="held-out loss" + " ± 1 se" * has_error)
    for (name, (fit, colour)), index in zip(fits.items(), chosen, strict=True):
        place = np.clip(fit.lam, lam.min(initial=np.inf), lam.max(initial=0.0))
        label = f"{name}: lam = {fit.lam:.3g}, df = {fit.df}"
        ax.plot(place, cv.loss[index], "o", color=colour, label=label, zorder=3)
    # A penalised intercept starts far off, and a fit near interpolation can end there.
    low, high = ax.get_ylim()
    if high > (ceiling := 2 * max(cv.path.problem.constant_loss, cv.loss.min())) > 0:
        low = max(low, cv.loss.min() - ceiling / 10)
        ax.set_ylim(low, ceiling)
    ax.xaxis.set_inverted(True)
    ax.set(xlabel="penalty lam (falling)", ylabel="mean check loss")
    ax.set_title(f"Cross-validation at quantile {cv.path.quantile:g}")
    add_legend_on_top([ax])
    return ax
