"""Check the settings in docs/migrating.md by running each peer beside kqpath.

python -m benchmarks.peer_settings    # needs Rscript, with kernlab and quantreg
"""

import subprocess
from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics.pairwise import rbf_kernel

from kqpath import solution_path, squared_norm_path
from kqpath.datasets import example2

N, QUANTILE, BANDWIDTH, LAM = 61, 0.3, 0.9, 0.004
TOLERANCE = 1e-4  # of sd(y); the R solvers are interior-point methods

DATA = example2(N, random_state=0)
X, y = DATA.X, DATA.y
GAMMA = 1 / (2 * BANDWIDTH**2)
K = rbf_kernel(X, gamma=GAMMA)


def fitted_in_r(expression: str) -> np.ndarray:
    """The values of an R expression of X, y, K and tau."""
    script = f"""
        suppressMessages({{library(kernlab); library(quantreg)}})
        table <- matrix(scan(file("stdin"), quiet = TRUE), nrow = {N}, byrow = TRUE)
        y <- table[, 1]; X <- table[, 2:3]; K <- table[, -(1:3)]; tau <- {QUANTILE}
        cat(format({expression}, digits = 17))
    """
    table = " ".join(map(repr, np.column_stack([y, X, K]).ravel().tolist()))
    run = subprocess.run(["Rscript", "-e", script], input=table, stdout=subprocess.PIPE, text=True)
    run.check_returncode()
    return np.array(run.stdout.split(), dtype=np.float64)


def kernlab_pairs() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    def kqr(kernel: str, sigma: float, scaled: str) -> np.ndarray:
        options = f'kernel = "{kernel}", kpar = list(sigma = {sigma}), scaled = {scaled}'
        return fitted_in_r(f"predict(kqr(X, y, tau = tau, C = {1 / (2 * N * LAM)}, {options}), X)")

    def ours(kernel: str, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        path = squared_norm_path(X, y, QUANTILE, kernel=kernel, bandwidth=BANDWIDTH)
        return path.predict(X, lam=LAM)

    yield "kqr, rbfdot", kqr("rbfdot", GAMMA, "FALSE"), ours("gaussian", X, y)
    yield "kqr, laplacedot", kqr("laplacedot", 1 / BANDWIDTH, "FALSE"), ours("laplacian", X, y)
    Z, z = ((values - values.mean(axis=0)) / values.std(axis=0, ddof=1) for values in (X, y))
    rescaled = y.mean() + y.std(ddof=1) * ours("gaussian", Z, z)
    yield "kqr, scaled", kqr("rbfdot", GAMMA, "TRUE"), rescaled


def l1_pairs() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    linear = solution_path(X, y, QUANTILE, kernel="precomputed", intercept="free")
    free, penalized = (
        solution_path(X, y, QUANTILE, bandwidth=BANDWIDTH, intercept=form).predict(X, lam=LAM)
        for form in ("free", "penalized")
    )
    yield "rq", fitted_in_r("fitted(rq(y ~ X, tau = tau))"), linear.predict(X, lam=0)
    lasso = "y - rq.fit.lasso(cbind(1, {}), y, tau = tau, lambda = {})$residuals[1:length(y)]"
    penalty = 2 * N * LAM
    yield "rq.fit.lasso on X", fitted_in_r(lasso.format("X", penalty)), linear.predict(X, lam=LAM)
    yield "rq.fit.lasso on K", fitted_in_r(lasso.format("K", penalty)), free
    every_column = f"rep({penalty}, {N + 1})"
    yield "rq.fit.lasso, intercept too", fitted_in_r(lasso.format("K", every_column)), penalized
    model = QuantileRegressor(quantile=QUANTILE, alpha=LAM)
    yield "QuantileRegressor on X", model.fit(X, y).predict(X), linear.predict(X, lam=LAM)
    yield "QuantileRegressor on K", model.fit(K, y).predict(K), free


def main() -> None:
    print("Largest difference of the fitted values, in units of sd(y)")
    differences = []
    for name, theirs, ours in [*kernlab_pairs(), *l1_pairs()]:
        differences.append(np.abs(theirs - ours).max() / y.std())
        print(f"  {name:30}{differences[-1]:.0e}")
    if not np.max(differences) <= TOLERANCE:
        raise SystemExit(f"A peer differs by more than {TOLERANCE}.")


if __name__ == "__main__":
    main()
