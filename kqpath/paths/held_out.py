"""The exact loss of a path's fits on rows that it has not seen, at every penalty."""

from typing import NamedTuple

import numpy as np

from .._types import Floats
from ..solvers.status import Status
from ..threads import one_blas_thread
from ..weighted import check_losses
from . import follow, residuals
from .fit import Penalty
from .folds import Fold
from .l1 import SolutionPath
from .problem import Problem
from .squared import SquaredNormPath


class HeldOutLoss(NamedTuple):
    """The loss at the falling penalties where it jumps or bends, and why the fold's path ended."""

    lam: Floats
    loss: Floats
    status: Status

    def at(self, lams: Floats, penalty: Penalty) -> Floats:
        """An L1 fit holds from its lam up to the one before. Any other is linear in 1 / lam."""
        if penalty == "l1":
            return self.loss[np.searchsorted(-self.lam, -lams).clip(max=len(self.lam) - 1)]
        return np.interp(1 / lams, 1 / self.lam, self.loss)


@one_blas_thread()
def held_out_loss(problem: Problem, penalty: Penalty, fold: Fold, min_lam: float) -> HeldOutLoss:
    """Follow the path of the fold's training rows as far as `min_lam`, and score its test rows."""
    try:
        path = follow(problem.on_rows(*fold.train), penalty).run(min_lam=min_lam)
    except ValueError as error:
        raise ValueError(f"on the training rows of one fold, {error}") from error
    rows, weights = problem.merged.rows[fold.test.rows], fold.test.weights
    y, shares = problem.y[rows], weights / weights.sum()
    if isinstance(path, SolutionPath):
        return HeldOutLoss(path.lam, _step_losses(path, rows, y, shares), path.status)
    assert isinstance(path, SquaredNormPath)
    lam, loss = _corner_losses(path, rows, y, shares)
    return HeldOutLoss(lam, loss, path.status)


def _step_losses(path: SolutionPath, rows: np.ndarray, y: Floats, weights: Floats) -> Floats:
    design, quantile = path.problem.design_on(rows).with_intercept(), path.quantile
    loss = np.zeros(len(path))
    for run in path.runs():
        columns, coef = path.centred_coef(run)
        own = loss[run[0] : run[-1] + 1]
        for block, is_far in residuals.blocks(design.take(columns=columns), y, coef):
            if is_far:  # on one side of the curve, the loss is linear in the coefficients
                first = block.y - block.matrix @ block.coef[0]
                dual = weights[block.rows] * (quantile - (first < 0))
                moves = block.coef - block.coef[0]
                own[block.fits] += dual @ first - moves @ (dual @ block.matrix)
            else:
                own[block.fits] += check_losses(block.residuals(), quantile) @ weights[block.rows]
    return loss


def _corner_losses(
    path: SquaredNormPath, rows: np.ndarray, y: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """At the breakpoints, and wherever a row crosses the curve between two of them."""
    lams = path.lam[path.lam > 0]  # the fit stands still on the way to 0
    times, losses, last = [], [], np.empty((0, len(y)))
    for part, fits in path.fitted(path.problem.X[rows], lams):
        residual = np.vstack([last, y - fits])
        time = 1 / lams[part[0] - len(last) : part[-1] + 1]
        segment, row = np.nonzero(np.sign(residual[:-1]) * residual[1:] < 0)
        before, after = residual[segment], residual[segment + 1]
        share = residual[segment, row] / (residual[segment, row] - residual[segment + 1, row])
        times += [time, time[segment] + share * np.diff(time)[segment]]
        for corners in residual, before + share[:, None] * (after - before):
            losses.append(check_losses(corners, path.quantile) @ weights)
        last = residual[-1:]
    time, first = np.unique(np.concatenate(times), return_index=True)
    with np.errstate(divide="ignore"):
        return 1 / time, np.concatenate(losses)[first]
