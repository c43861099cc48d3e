"""How the default estimator's time and memory grow with the rows, the columns and the levels.

    python -m benchmarks.growth [--cases base rows ...]

The base is 100,000 rows of 16 columns: three factors of 100 levels, two small ones, two flags, a
date and eight numbers. Each case runs in a process of its own, on one thread, for three levels.
"""

import argparse

import numpy as np
import pandas as pd

from .measure import clocked, describe_machine, duration, isolated, peak_bytes, print_table, threads
from .messy import for_lightgbm
from .tables import fit_kqpath, fit_lightgbm, loss

TEST_ROWS = 10_000
# Rows, copies of the 16 columns, and levels of the large factors.
CASES = {
    "base": (100_000, 1, 100),
    "LightGBM": (100_000, 1, 100),
    "rows": (1_000_000, 1, 100),
    "columns": (100_000, 10, 100),
    "levels": (100_000, 1, 1000),
}


def mixed_table(n: int, copies: int, levels: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng, columns, y = np.random.default_rng(0), [], np.zeros(n)
    for _ in range(copies):
        for count in (levels, levels, levels, 5, 3):
            codes = rng.integers(count, size=n)
            columns.append(pd.Categorical.from_codes(codes, [f"level {k}" for k in range(count)]))
            y += 0.5 * rng.standard_normal(count)[codes]
        x, flags, days = (
            rng.standard_normal((8, n)),
            rng.random((2, n)) < 0.2,
            rng.integers(1100, size=n),
        )
        y += (
            np.sin(2 * x[0])
            + x[1] * x[2] / 2
            + np.abs(x[3])
            + flags[0] * x[4]
            + np.sin(days / 58.13)
        )
        columns += [np.exp(x[0]), *x[1:], *flags, np.datetime64("2020-01-01") + days]
    y += rng.standard_t(5, n) * np.exp(0.3 * x[5])
    return pd.DataFrame({f"x{j}": column for j, column in enumerate(columns)}), y


def measure(case: str) -> tuple[str, ...]:
    n, *shape = CASES[case]
    X, y = mixed_table(n + TEST_ROWS, *shape)
    fit, X = (fit_lightgbm, for_lightgbm(X)) if case == "LightGBM" else (fit_kqpath, X)
    with threads(1):
        fit_kqpath(X.iloc[:3000, :8], y[:3000])  # loads the compiled code
        seconds, model = clocked(fit, X[:n], y[:n])
        values = getattr(model, "predict", model)(X[n:])
    sizes = f"{n:,}", str(X.shape[1]), f"{shape[1]:,}"
    return (
        case,
        *sizes,
        duration(seconds),
        f"{peak_bytes() / 1e9:.2f}",
        f"{loss(y[n:], values):.3f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    print(describe_machine("lightgbm"))
    header = "case", "rows", "columns", "levels", "fit", "peak GB", "test loss"
    print_table(header, (isolated(measure, case) for case in parser.parse_args().cases))


if __name__ == "__main__":
    main()
