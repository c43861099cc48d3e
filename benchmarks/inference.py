"""How well the bootstrap's intervals cover, how they compare with quantreg's, and their time.

    python -m benchmarks.inference coverage [--runs 300] [--refits 50] [--first-seed 1000]
    python -m benchmarks.inference curves|quantreg
    python -m benchmarks.inference time --folder DATA_FOLDER

`quantreg` needs R with that package. `time` also runs under an earlier kqpath on PYTHONPATH.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import stats

import kqpath
from kqpath import KernelQuantileRegressor

from .measure import clocked, describe_machine, duration, fit_in_r, print_table, threads
from .real_data import QUANTILES, first_rows

SETTINGS = ("plain", "groups", "uneven noise", "censoring")
ROWS = 500
Row = tuple[object, ...]


def trial(setting: str, seed: int) -> tuple[np.ndarray, np.ndarray, dict, np.ndarray]:
    """y = treatment + sin(2x) + x + noise, where treatment is likelier at large x.

    Returns X, y, further arguments of `fit`, and the treatment's true slope at each level.
    """
    rng, groups = np.random.default_rng(seed), np.arange(ROWS) // 10
    x, chance, noise = rng.uniform(-2, 2, ROWS), rng.random(ROWS), rng.standard_normal(ROWS)
    options, slopes = {}, np.ones(len(QUANTILES))
    if setting == "groups":  # a group shares its draw for the treatment, and half of its noise
        chance, options = chance[groups], {"groups": groups}
        noise = (noise + rng.standard_normal(ROWS)[groups]) / np.sqrt(2)
    treated = chance < 1 / (1 + np.exp(-x))
    if setting == "uneven noise":
        noise, slopes = noise * (1 + treated), 1 + 0.5 * stats.norm.ppf(QUANTILES)
    y = treated + np.sin(2 * x) + x + 0.5 * noise
    if setting == "censoring":  # about a third
        limits = rng.permutation(y) + 1.2
        y, options = np.minimum(y, limits), {"censored": y > limits}
    return np.c_[treated, x], y, options, slopes


def coverage(settings: list[str], seeds: range, refits: int) -> Iterator[Row]:
    for setting in settings:
        results = []
        for seed in seeds:
            X, y, options, slopes = trial(setting, seed)
            model = KernelQuantileRegressor(
                QUANTILES, linear=[0], progress=False, random_state=seed
            )
            table = model.fit(X, y, **options).bootstrap(refits).coef_table(0.9)
            is_covered = (table["low"] <= slopes) & (slopes <= table["high"])
            results.append([is_covered, table["coef"] - slopes, table["std_error"]])
        for quantile, (covered, error, standard) in zip(
            QUANTILES, np.transpose(results, (2, 1, 0)), strict=True
        ):
            figures = f"{error.mean():+.3f}", f"{error.std():.3f}", f"{standard.mean():.3f}"
            yield setting, quantile, *figures, f"{covered.mean():.1%}"


def curves(seeds: range, refits: int) -> Iterator[Row]:
    """A wave with one narrow peak, and noise that grows."""

    def truth(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.sin(2 * x) + 2 * np.exp(-16 * x**2), 0.4 + 0.1 * x

    grid, covered = np.linspace(-2, 2, 81), []
    center, spread = truth(grid[:, None])
    wanted = center + spread * stats.norm.ppf(QUANTILES)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        center, spread = truth(x := rng.uniform(-2, 2, ROWS))
        model = KernelQuantileRegressor(QUANTILES, progress=False, random_state=seed)
        model.fit(x[:, None], rng.normal(center, spread))
        low, high = model.bootstrap(refits).interval(grid[:, None], 0.9)
        covered.append((low <= wanted) & (wanted <= high))
    for quantile, shares in zip(QUANTILES, np.mean(covered, axis=0).T, strict=True):
        figures = shares.mean(), shares[len(grid) // 2], shares[[0, -1]].mean()
        yield quantile, *(f"{share:.0%}" for share in figures)


def quantreg() -> Iterator[Row]:
    """With linear features alone: differences in `rq`'s bootstrap standard errors, and ratios."""
    rng, engel = np.random.default_rng(0), kqpath.datasets.load_engel()
    X = np.c_[rng.uniform(size=(2000, 2)), rng.random(2000) < 0.3]
    cases = {
        "Engel": (engel.X, engel.y),
        "normal noise": (X, X @ [1, -2, 0.5] + rng.standard_normal(2000)),
        "uneven t(3) noise": (X, X @ [1, -2, 0.5] + (0.5 + X[:, 0]) * rng.standard_t(3, 2000)),
        "200 rows, skewed noise": (X[:200], X[:200] @ [1, -2, 0.5] + rng.gamma(2, size=200)),
    }
    for name, (X, y) in cases.items():
        model = KernelQuantileRegressor(QUANTILES, linear=list(range(X.shape[1])), progress=False)
        table = model.fit(X, y).bootstrap(400).coef_table()
        theirs = fit_in_r(Path(__file__).with_suffix(".R"), X, y, *QUANTILES)[1]
        coef, error = theirs.reshape(2, -1)
        apart, ratios = np.abs(table["coef"] - coef) / error, table["std_error"] / error
        yield name, f"{apart.max():.2f}", f"{ratios.min():.2f} to {ratios.max():.2f}"


def refit_time(folder: Path) -> Iterator[Row]:
    for n in (1000, 5000):
        model = KernelQuantileRegressor(QUANTILES, progress=False)
        model.fit(*first_rows(folder, "california", n)).bootstrap(2)
        times = (duration(clocked(model.bootstrap, count)[0] / count) for count in (20, 100))
        yield f"{n:,}", *times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=["coverage", "curves", "quantreg", "time"])
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=SETTINGS)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--refits", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--folder", type=Path, help="the data, for the time")
    options = parser.parse_args()
    if options.study == "time" and options.folder is None:
        parser.error("time needs --folder")
    sizes = range(options.first_seed, options.first_seed + options.runs), options.refits
    studies = {
        "coverage": (
            ("setting", "quantile", "bias", "sd", "standard error", "90% intervals cover"),
            coverage(options.settings, *sizes),
        ),
        "curves": (("quantile", "on average", "at the peak", "at the edges"), curves(*sizes)),
        "quantreg": (("data", "largest difference of slopes", "standard errors"), quantreg()),
        "time": (("rows", "each of 20 refits", "each of 100"), refit_time(options.folder)),
    }
    print(describe_machine("scikit-learn"), "kqpath", kqpath.__version__)
    with threads(1):
        print_table(*studies[options.study])


if __name__ == "__main__":
    main()
