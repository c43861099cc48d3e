"""Each metric bounds the change of its lines, in the worst direction for each line too."""

import operator

import l1_checks
import numpy as np
import pytest
from scipy.linalg import block_diag

from kqpath import quantile_path
from kqpath.columns.design import Design
from kqpath.columns.terms import Dictionary, Term
from kqpath.solvers.simplex.screening import metrics, ridge, working_set
from kqpath.solvers.simplex.screening.ridge import sharper_metrics

RNG = np.random.default_rng(0)
X = RNG.standard_t(3, (300, 3))


@pytest.fixture(autouse=True)
def _screened(monkeypatch):
    monkeypatch.setattr(metrics, "SMALLEST_SCREENED", 50)
    monkeypatch.setattr(ridge, "_FEWEST_COLUMN_LANDMARKS", 0)


def tightness(metric, lines, changes):
    """Changes by rows: the fit's change over its bound."""
    norms = metric.norms(np.arange(lines.shape[1]), changes)
    return np.abs(changes @ lines.T) / np.outer(norms, metric.dual_norms)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
@pytest.mark.parametrize("width", [0.1, 2.0, 50.0])
@pytest.mark.parametrize("n_active", [2, 40])
@pytest.mark.parametrize("side", ["rows", "columns"])
def test_ridge_leverage(kernel, width, n_active, side):
    dictionary = Dictionary((Term.of_kernel(kernel, X[::2], width),))
    design = Design.of(dictionary, X).with_intercept()
    both, lines = sharper_metrics(metrics.find_metrics(design), design, n_active), design.matrix()
    if side == "rows":
        metric, gram = both[0], block_diag(lines[::2, :150], 1)
    else:
        metric, lines = both[1]._replace(dual_norms=both[1].dual_norms[:150]), lines[:, :150].T
        gram = l1_checks.gram(X, None, kernel, width)
    square = metric.features @ metric.features.T + metric.share * gram
    worst = np.linalg.lstsq(square, lines.T)[0].T
    found = tightness(metric, lines, np.vstack([worst, RNG.normal(size=(50, len(gram)))]))
    assert 0.5 < found.max() <= 1
    assert all(map(operator.is_, sharper_metrics(both, design, n_active + 1), both))


@pytest.mark.parametrize("kernel", ["precomputed", "gaussian"])
def test_each_metric_of_the_columns_bounds_a_move_of_the_quantile(monkeypatch, kernel):
    """That move changes every dual, with no change in the basis's own."""
    used, use = [], working_set.WorkingColumns.use
    monkeypatch.setattr(working_set.WorkingColumns, "use", lambda *a: used.append(a) or use(*a))
    matrix = l1_checks.gram(X)
    options = {"kernel": kernel} if kernel == "precomputed" else {"bandwidth": 0.7}
    quantile_path(matrix if kernel == "precomputed" else X, X.sum(axis=1), 1e-3, **options)
    in_the_quantile = [metric for columns, metric in used if len(columns.side.base_move)]
    assert in_the_quantile[-1].dual_norms is not None
    for metric in in_the_quantile:
        (norm,) = metric.norms(np.array([0]), np.array([[0.0, 1.0]]))
        bounds = norm * (1.0 if metric.dual_norms is None else metric.dual_norms[:-1])
        assert (np.sort(matrix.mean(axis=0)) <= np.sort(bounds * np.ones(len(X)))).all()


def test_a_stored_column_changes_most_along_itself():
    design = Design.of_matrix(RNG.standard_t(3, (40, 300))).with_intercept()
    metric, lines = metrics.later_metrics((None, None), design)[1], design.matrix().T
    assert 0.9 < tightness(metric, lines, lines).max() <= 1


def test_a_stretched_leverage_metric_is_tighter_along_its_move():
    design = Design.of_matrix(RNG.normal(size=(300, 40))).with_intercept()
    plain, lines = metrics.later_metrics((None, None), design)[0], design.matrix()
    move = RNG.normal(size=41)
    metric = plain.stretched(move, np.abs(lines @ move))
    worst = np.linalg.solve(metric.source.values, lines.T).T
    assert 0.9 < tightness(metric, lines, worst).max() <= 1
    before, after = (tightness(each, lines, move[None]).mean() for each in (plain, metric))
    assert after > 3 * before
