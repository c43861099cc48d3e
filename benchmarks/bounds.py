"""How loose the finite-sample bounds are.

    python -m benchmarks.bounds

Example 1 with standard normal noise, Gaussian kernel, bandwidth 0.7, median, s = 12 and
delta = 0.05. Prints a Markdown table of means over the draws.
"""

import numpy as np
from scipy import stats

import kqpath
from kqpath.datasets import example1
from kqpath.weighted import check_loss

BUDGET, DRAWS, SIZES = 12.0, 20, (30, 300, 3000)
PATHS = {"L1": kqpath.solution_path, "squared norm": kqpath.squared_norm_path}
OPTIONS = {"bandwidth": 0.7, "intercept": "penalized", "max_s": BUDGET, "progress": False}


def main() -> None:
    test = example1(100_000, random_state=DRAWS)
    print("| penalty | n | training loss | test loss | bound | bound / test loss | held |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for name, make_path in PATHS.items():
        for n in SIZES:
            samples = (example1(n, random_state=seed) for seed in range(DRAWS))
            fits = [make_path(sample.X, sample.y, **OPTIONS).at(BUDGET) for sample in samples]
            risks = np.array([check_loss(test.y - fit.predict(test.X), 0.5) for fit in fits])
            bounds = np.array([fit.risk_bound(stats.norm()) for fit in fits])
            print(
                f"| {name} | {n:,} | {np.mean([fit.loss for fit in fits]):.3f} | "
                f"{risks.mean():.3f} | {bounds.mean():.2f} | {bounds.mean() / risks.mean():.1f} | "
                f"{(risks <= bounds).sum()} of {DRAWS} |"
            )


if __name__ == "__main__":
    main()
