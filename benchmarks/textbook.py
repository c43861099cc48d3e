"""The default estimator on random problems whose true quantiles are known.

    python -m benchmarks.textbook GENERATOR FIRST LAST

GENERATOR is a Python file, not shipped, whose `run(seeds)` prints each failure and returns their
number, and the geometric means and the worst values of two loss ratios. See docs/accuracy.md.
"""

import argparse
import runpy

from .measure import describe_machine, threads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("generator")
    parser.add_argument("seeds", type=int, nargs=2, help="the first, and one past the last")
    options = parser.parse_args()
    print(describe_machine("scikit-learn"))
    with threads(1):
        failures, means, worst = runpy.run_path(options.generator)["run"](range(*options.seeds))
    print(f"{failures} of {len(range(*options.seeds))} fail")
    print(f"loss over the plain models': {means[0]:.3f}, at worst {worst[0]:.2f}")
    print(f"loss over the truth's: {means[1]:.3f}")


if __name__ == "__main__":
    main()
