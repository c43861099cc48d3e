"""Cross-validation along a path, with no grid of penalties."""

import warnings
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .. import selection, validation
from .._types import Floats, freeze
from ..gaps import usual_range
from ..solvers.status import Status
from ..weighted import check_losses
from ..workers import Shared, workers
from .fit import Fit
from .folds import Fold
from .held_out import HeldOutLoss, held_out_loss
from .path import Path
from .problem import Problem

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RULES = ("min", "1se")

# In breakpoints of the whole path: the folds first go this far past its own estimate, and start
# again to go twice as far if they fell short. That was rare on kernel paths of four real tables.
_MARGIN = 1.4
# Penalties or losses that agree to this share are equal, but for rounding.
_TIE = 1e-9


class Curve(NamedTuple):
    """`is_cut` says that the fits go on changing below the last penalty."""

    lam: Floats
    loss: Floats
    std_error: Floats
    is_cut: bool


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """The held-out loss of the folds' exact fits. `path.cross_validate` builds it.

    Attributes
    ----------
    lam : ndarray
        Falling penalties. On an L1 path the loss is a step function, and these are one inside each
        step. On a squared-norm path they are its corners, between which it is linear in 1 / lam.
    loss : ndarray
        The weighted mean check loss of the held-out rows.
    std_error : ndarray
        That of `loss`, from the differences between the folds, wild values of y aside. It is
        NaN for a single split.
    """

    path: Path
    lam: Floats
    loss: Floats
    std_error: Floats
    is_cut: bool

    def __post_init__(self) -> None:
        freeze(self.lam, self.loss, self.std_error)

    def select(self, rule: str = "min") -> Fit:
        """The whole path's fit at the penalty of least loss.

        "1se" takes the largest penalty whose loss is within one standard error of the least.
        """
        path, chosen = self.path, _least(self.loss, self.path)
        if validation.check_choice(rule, "rule", RULES) == "1se":
            if np.isnan(self.std_error[chosen]):
                raise ValueError('"1se" needs a standard error, and so at least 2 splits')
            chosen = int(np.argmax(self.loss <= self.loss[chosen] + self.std_error[chosen]))
        index, last = map(int, np.searchsorted(-path.lam, -self.lam[[chosen, -1]]))
        name = selection.CROSS_VALIDATION + " within one standard error" * (rule == "1se")
        is_at_edge = self.is_cut and index == last
        how = selection.Selection.of(path, name, self.loss[chosen], index, 0, last, is_at_edge)
        return replace(path.at(lam=float(self.lam[chosen])), selection=how)

    def up_to(self, last: int) -> "CrossValidation":
        """Only as far as one of the whole path's breakpoints."""
        count = max(int(np.sum(self.lam >= self.path.lam[last])), 1)
        lam, loss, error = (values[:count] for values in (self.lam, self.loss, self.std_error))
        return CrossValidation(self.path, lam, loss, error, self.is_cut or count < len(self.lam))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the loss with its standard error, and the choices of both rules."""
        from ..plotting import plot_cross_validation

        return plot_cross_validation(self, ax)

    def __repr__(self) -> str:
        best = _least(self.loss, self.path)
        return (
            f"CrossValidation at {len(self.lam):,} penalties, down to {self.lam[-1]:.4g}\n"
            f"  least loss {self.loss[best]:.6g} at lam = {self.lam[best]:.4g}, "
            f"with standard error {self.std_error[best]:.2g}"
        )


def held_out_curve(path: Path, folds: list[Fold], n_jobs: int | None, progress: bool) -> Curve:
    """The folds go as far as the whole path's estimated risk says that its fits overfit.

    They then go on, until their own loss has risen by a standard error.
    """
    if not folds:  # one row, which the first fit suits
        return Curve(path.lam[:1], np.full(1, np.nan), np.full(1, np.nan), False)
    last, reach = len(path) - 1, int(_MARGIN * selection.clear_overfit(path)) + 1
    problem = Shared(path.problem)
    with workers(n_jobs, progress, "Cross-validation") as pool:
        while True:
            reach = last if _MARGIN * reach > last else reach
            floor = float(path.lam[reach])
            losses = pool.run(
                held_out_loss, [(problem, path.penalty, fold, floor) for fold in folds]
            )
            curve = _mean_curve(path, folds, losses, floor)
            best = _least(curve.loss, path)
            if reach == last or curve.loss[-1] > curve.loss[best] + curve.std_error[best]:
                break
            reach *= 2
    for fold in losses:
        if fold.status.is_cut_short:
            warnings.warn(
                f"cross-validation ends early, at lam = {curve.lam[-1]:.6g}, with the path of one "
                f"fold: {fold.status.explanation}",
                RuntimeWarning,
                stacklevel=3,
            )
            break
    return curve


def _mean_curve(path: Path, folds: list[Fold], losses: list[HeldOutLoss], floor: float) -> Curve:
    """Down to the least penalty that every fold has reached."""
    floor = max([floor, *(each.lam[-1] for each in losses if each.status != Status.COMPLETE)])
    knots = np.concatenate([*(each.lam for each in losses), path.lam[:1]])
    knots = np.unique(np.append(knots[knots > floor], floor))[::-1]
    lam = _inside_steps(knots) if path.penalty == "l1" else knots[(knots > 0) | (knots == knots[0])]
    table = np.array([each.at(lam, path.penalty) for each in losses])
    sizes = np.array([fold.test.weights.sum() for fold in folds])
    loss = np.average(table, axis=0, weights=sizes)
    table -= _wild_losses(path.problem, folds)[:, None]
    table -= np.average(table, axis=0, weights=sizes)
    variance = np.average(table**2, axis=0, weights=sizes)
    return Curve(lam, loss, np.sqrt(variance / (len(folds) - 1 or np.nan)), floor > 0)


def _wild_losses(problem: Problem, folds: list[Fold]) -> Floats:
    """What wild values of y add to each fold's loss by lying past the others.

    It is the same at every penalty, so it says nothing of how well the folds agree on one.
    """
    y, weights = problem.y[problem.merged.rows], problem.merged.weights
    losses = check_losses(y - y.clip(*usual_range(y, weights)), problem.quantile)
    return np.array([np.average(losses[rows], weights=shares) for _, (rows, shares) in folds])


def _inside_steps(knots: Floats) -> Floats:
    """A penalty above the first knot, and one between any two. On a knot, no fit is unique."""
    high, low = np.append(1.1 * knots[0], knots[:-1]), knots
    return ((high + low) / 2)[high >= low * (1 + _TIE)]


def _least(loss: Floats, path: Path) -> int:
    """Of equal losses, the simplest fit's."""
    scale = min(float(np.ptp(loss)), path.problem.constant_loss)  # an intercept may start far off
    return int(np.argmax(loss <= loss.min() + _TIE * scale))
