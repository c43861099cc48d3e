"""What tied y costs beside continuous y, through every interface, on one thread.

    python -m benchmarks.ties [--rows 800] [--features 1 3] [--only INTERFACE ...]

X is standard normal. With f = sin 2x and noise e of 0.5, y is f + e, max(f + e - 0.5, 0), whether
f + e > 0, or a Poisson count of mean exp(f). Each cell sums the processor time over the quantiles
0.25 and 0.75, and a path that ends early is marked. The paths have a bandwidth of 0.5 for each
feature, times the root of their number.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import kqpath

from .measure import clocked, describe_machine, duration, print_table, threads

KINDS = "continuous", "mostly zero", "binary", "counts"
KERNELS = "gaussian", "laplacian", "matern"
QUANTILES, LAM = (0.25, 0.75), 1e-3


def draw(kind: str, n: int, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(n, n_features)), 0.5 * rng.normal(size=n)
    signal = np.sin(2 * X[:, 0])
    responses = signal + noise, np.maximum(signal + noise - 0.5, 0), signal + noise > 0
    return X, 1.0 * (*responses, rng.poisson(np.exp(signal)))[KINDS.index(kind)]


def paths(follow: Callable, values: tuple, kernel: str, X: np.ndarray, y: np.ndarray) -> None:
    for value in values:
        follow(X, y, value, kernel=kernel, bandwidth=0.5 * X.shape[1] ** 0.5, progress=False)


def sparse_model(kernel: str, X: np.ndarray, y: np.ndarray) -> None:
    kqpath.KernelQuantileRegressor(list(QUANTILES), kernel=kernel).fit(X, y)


INTERFACES = {
    "l1": partial(paths, kqpath.solution_path, QUANTILES),
    "squared": partial(paths, kqpath.squared_norm_path, QUANTILES),
    "quantile": partial(paths, kqpath.quantile_path, (LAM,)),
    "sparse": sparse_model,
}


def cells(fit: Callable, n: int, n_features: int) -> Iterator[str]:
    fit(*draw(KINDS[0], 300, n_features))  # compiles or loads the code
    times = []
    for kind in KINDS:
        X, y = draw(kind, n, n_features)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            times.append(clocked(fit, X, y)[0])
        figure = duration(times[0]) if len(times) == 1 else f"{times[-1] / times[0]:.1f}x"
        yield figure + ", ended early" * any("ended early" in str(w.message) for w in caught)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=800)
    parser.add_argument("--features", type=int, nargs="+", default=(1, 3))
    parser.add_argument("--only", nargs="+", choices=INTERFACES, default=INTERFACES)
    options = parser.parse_args()
    print(f"{describe_machine()}. One thread, {options.rows:,} rows.")
    rows = (
        [name, kernel, count, *cells(partial(INTERFACES[name], kernel), options.rows, count)]
        for name in options.only
        for kernel in KERNELS
        for count in options.features
    )
    with threads(1):
        print_table(("interface", "kernel", "features", *KINDS), rows)


if __name__ == "__main__":
    main()
