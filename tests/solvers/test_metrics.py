"""Each row metric bounds the change of the fit, in the worst direction for each row too."""

import numpy as np
import pytest

from kqpath.columns.design import Design
from kqpath.columns.terms import Dictionary, Term
from kqpath.solvers.simplex.screening import metrics
from kqpath.solvers.simplex.screening.ridge import sharper_metric

RNG = np.random.default_rng(0)
X = RNG.standard_t(3, (300, 3))


@pytest.fixture(autouse=True)
def _screened(monkeypatch):
    monkeypatch.setattr(metrics, "SMALLEST_SCREENED", 50)


def tightness(metric, lines, changes):
    """Changes by rows: the fit's change over its bound."""
    norms = metric.norms(np.arange(lines.shape[1]), changes)
    return np.abs(changes @ lines.T) / np.outer(norms, metric.dual_norms)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian"])
@pytest.mark.parametrize("width", [0.1, 2.0, 50.0])
@pytest.mark.parametrize("n_active", [2, 40])
def test_ridge_leverage(kernel, width, n_active):
    dictionary = Dictionary((Term.of_kernel(kernel, X[::2], width),))
    design = Design.of(dictionary, X).with_intercept()
    plain, lines = metrics.find_metrics(design)[0], design.matrix()
    metric = sharper_metric(plain, design, n_active)
    gram = np.zeros((151, 151))
    gram[:150, :150], gram[150, 150] = lines[::2, :150], 1
    square = metric.features @ metric.features.T + metric.share * gram
    worst = np.linalg.lstsq(square, lines.T)[0].T
    found = tightness(metric, lines, np.vstack([worst, RNG.normal(size=(50, 151))]))
    assert 0.5 < found.max() <= 1
    assert sharper_metric(metric, design, n_active + 1) is None


def test_a_stretched_leverage_metric_is_tighter_along_its_move():
    design = Design.of_matrix(RNG.normal(size=(300, 40))).with_intercept()
    plain, lines = metrics.find_metrics(design, is_long=True)[0], design.matrix()
    move = RNG.normal(size=41)
    metric = plain.stretched(move, np.abs(lines @ move))
    worst = np.linalg.solve(metric.source.values, lines.T).T
    assert 0.9 < tightness(metric, lines, worst).max() <= 1
    before, after = (tightness(each, lines, move[None]).mean() for each in (plain, metric))
    assert after > 3 * before
