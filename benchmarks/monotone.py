"""How well the estimator's intervals cover, what a monotone constraint gains, and its times.

python -m benchmarks.effects coefficient|curves|monotone [--runs 200] [--refits 39]
python -m benchmarks.effects times --folder DATA_FOLDER
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn.metrics import mean_pinball_loss

from kqpath import KernelQuantileRegressor

from .measure import describe_machine, duration, print_table, threads
from .real_data import QUANTILES, read_table

MODELS = {"default": {}, "sparse": {"kernel": "gaussian"}}
Row = tuple[object, ...]

# Each takes rows of two features in [0, 1], and rises with the first.
RISING: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "a step": lambda X: np.tanh(20 * (X[:, 0] - 0.5)),
    "a saturating curve": lambda X: 2 - 2 * np.exp(-5 * X[:, 0]),
    "a staircase": lambda X: 2 * X[:, 0] + np.sin(12 * X[:, 0]) / 6,
    "a hinge, plus a wave in another feature": lambda X: (
        4 * np.maximum(X[:, 0] - 0.5, 0) + np.sin(6 * X[:, 1])
    ),
    "a product with another feature": lambda X: 3 * X[:, 0] ** 2 * X[:, 1],
}
TIMED = (
    ("large/dbbmi", 1000), ("large/dbbmi", 5000), ("large/california", 1000),
    ("tables/kin8nm", 2000), ("large/elecdemand", 3000), ("large/california", 4000),
    ("tables/power_plant", 8000),
)  # fmt: skip


def coefficient(model: dict, runs: int, refits: int) -> Iterator[Row]:
    """y = treatment + sin(2x) + x + noise on 500 rows, where treatment is likelier at large x."""
    results = []
    for run in range(runs):
        rng = np.random.default_rng(run)
        x = rng.uniform(-2, 2, 500)
        treated = rng.random(500) < 1 / (1 + np.exp(-1.5 * x))
        y = treated + np.sin(2 * x) + x + 0.5 * rng.standard_normal(500)
        fitted = KernelQuantileRegressor(QUANTILES, linear=[0], progress=False, **model)
        low, high = fitted.fit(np.c_[treated, x], y).bootstrap(refits).coef_interval(0.9)
        results.append([fitted.coef_["x0"], low["x0"], high["x0"]])
    for quantile, (coef, low, high) in zip(
        QUANTILES, np.transpose(results, (2, 1, 0)), strict=True
    ):
        covered = np.mean((low <= 1) & (high >= 1))
        yield quantile, f"{coef.mean() - 1:+.3f}", f"{coef.std():.3f}", f"{covered:.1%}"


def curves(model: dict, runs: int, refits: int) -> Iterator[Row]:
    """A wave with one narrow peak, and noise that grows, on 500 rows."""

    def truth(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.sin(2 * x) + 2 * np.exp(-16 * x**2), 0.4 + 0.1 * x

    grid, covered = np.linspace(-2, 2, 81), []
    center, spread = truth(grid[:, None])
    wanted = center + spread * stats.norm.ppf(QUANTILES)
    for run in range(runs):
        rng = np.random.default_rng(run)
        center, spread = truth(x := rng.uniform(-2, 2, 500))
        fitted = KernelQuantileRegressor(QUANTILES, progress=False, **model)
        fitted.fit(x[:, None], rng.normal(center, spread))
        low, high = fitted.bootstrap(refits).interval(grid[:, None], 0.9)
        covered.append((low <= wanted) & (wanted <= high))
    for quantile, shares in zip(QUANTILES, np.mean(covered, axis=0).T, strict=True):
        figures = shares.mean(), shares[len(grid) // 2], shares[[0, -1]].mean()
        yield quantile, *(f"{share:.0%}" for share in figures)


def monotone(runs: int) -> Iterator[Row]:
    """Test loss with the constraint, over the sparse model's without it, on 150 rows."""
    for name, truth in RISING.items():
        width, losses = 2 if "another" in name else 1, []
        for run in range(runs):
            rng = np.random.default_rng(run)
            X = rng.uniform(size=(3150, width))
            y = truth(X) + 0.4 * rng.standard_normal(len(X))
            settings = {"monotonic_cst": {0: 1}}, MODELS["sparse"], MODELS["default"]
            losses.append([fit_and_test(options, X, y, 150)[1] for options in settings])
        constrained, *others = np.mean(losses, axis=0)
        yield name, *(f"{constrained / other:.3f}" for other in others)


def times(folder: Path) -> Iterator[Row]:
    """The sparse model on the first rows of a shuffled table, tested on the others."""
    # Large enough to compile every part of the solver.
    fit_and_test(MODELS["sparse"], *read_table(folder / "tables/kin8nm.csv"), 5000)
    for name, n_rows in TIMED:
        X, y = read_table(folder / f"{name}.csv")
        order = np.random.default_rng(0).permutation(len(y))
        seconds, loss = fit_and_test(MODELS["sparse"], X[order], y[order], n_rows)
        yield Path(name).name, f"{n_rows:,}", X.shape[1], duration(seconds), f"{loss:.5g}"


def fit_and_test(options: dict, X: np.ndarray, y: np.ndarray, n_rows: int) -> tuple[float, float]:
    """The processor time of a fit on the first rows, and its summed loss on the rest."""
    start = time.process_time()
    model = KernelQuantileRegressor(QUANTILES, progress=False, **options)
    model.fit(X[:n_rows], y[:n_rows])
    seconds = time.process_time() - start
    pairs = zip(model.predict(X[n_rows:]).T, QUANTILES, strict=True)
    return seconds, sum(mean_pinball_loss(y[n_rows:], values, alpha=q) for values, q in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=["coefficient", "curves", "monotone", "times"])
    parser.add_argument("--model", choices=MODELS, default="default")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--refits", type=int, default=39)
    parser.add_argument("--folder", type=Path, help="the data, for the times")
    options = parser.parse_args()
    if options.study == "times" and options.folder is None:
        parser.error("times needs --folder")
    sizes = MODELS[options.model], options.runs, options.refits
    studies = {
        "coefficient": (("quantile", "bias", "sd", "90% intervals cover"), coefficient(*sizes)),
        "curves": (("quantile", "on average", "at the peak", "at the edges"), curves(*sizes)),
        "monotone": (
            ("truth", "over the sparse model", "over the default"),
            monotone(options.runs),
        ),
        "times": (("table", "rows", "features", "fit", "test loss"), times(options.folder)),
    }
    print(describe_machine("scikit-learn"))
    with threads(1):
        print_table(*studies[options.study])


if __name__ == "__main__":
    main()
