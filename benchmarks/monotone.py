"""What a monotone constraint gains on five rising curves of 150 rows.

python -m benchmarks.monotone [--runs 40]
"""

import argparse
from collections.abc import Callable, Iterator

import numpy as np

from .measure import describe_machine, print_table, threads
from .tables import fit_kqpath, loss

ROWS = 150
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


def compare(runs: int) -> Iterator[tuple[str, str]]:
    for name, truth in RISING.items():
        losses = np.zeros(2)
        for rng in map(np.random.default_rng, range(runs)):
            X = rng.uniform(size=(ROWS + 2000, 2 if "another" in name else 1))
            y = truth(X) + 0.4 * rng.standard_normal(len(X))
            fits = (fit_kqpath(X[:ROWS], y[:ROWS], monotonic_cst=each) for each in ({0: 1}, None))
            losses += [loss(y[ROWS:], fit.predict(X[ROWS:])) for fit in fits]
        yield name, f"{losses[0] / losses[1]:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=40)
    print(describe_machine("scikit-learn"))
    with threads(1):
        print_table(("truth", "test loss over that without it"), compare(parser.parse_args().runs))


if __name__ == "__main__":
    main()
