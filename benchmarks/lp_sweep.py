"""The path to df = 50 against 100 LP solves over the same range of s, on one thread.

    python -m benchmarks.lp_sweep

The path's time includes checking the input and evaluating the kernel. The LP's time leaves out
the kernel matrix and building the model. Prints a table and writes output/lp_sweep.png.
"""

import argparse
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np

from .linear_program import LinearProgram
from .measure import describe_machine, duration, output_file, print_table, threads, timed
from .problems import EXAMPLE_1, EXAMPLE_2, QUANTILE, Example

SOLVES = 100
AGREEMENT = 1e-6  # of the losses, relative: HiGHS's own tolerances are 1e-7


class Race(NamedTuple):
    example: str
    n: int
    breakpoints: int
    path: float
    warm: float
    cold: float
    cold_solves: int
    disagreement: float

    def cells(self) -> list[object]:
        return [
            *(self.example, f"{self.n:,}", f"{self.breakpoints:,}", duration(self.path)),
            *(duration(self.warm), f"{self.warm / self.path:,.0f}x"),
            *(f"{duration(self.cold)} ({self.cold_solves})", f"{self.cold / self.path:,.0f}x"),
            f"{self.disagreement:.0e}",
        ]


def race(example: Example, n: int) -> Race:
    sample = example.draw(n)
    seconds, path = timed(lambda: example.follow(sample), seconds=1.0)
    budgets = np.linspace(0, path.s[-1], SOLVES + 1)[1:]
    losses = np.array([path.at(s).loss for s in budgets])

    program = LinearProgram(example.columns(sample), sample.y, QUANTILE)
    solver = program.warm_solver()
    warm, warm_losses = timed(lambda: program.sweep(solver, budgets))
    count = SOLVES if n <= 100 else 10 if n <= 500 else 4 if n <= 1000 else 2
    sampled = ((np.arange(count) + 0.5) * SOLVES / count).astype(int)
    cold, cold_losses = timed(lambda: [program.solve_cold(s) for s in budgets[sampled]])

    errors = np.r_[warm_losses / losses, cold_losses / losses[sampled]] - 1
    disagreement = float(np.abs(errors).max())
    if not disagreement <= AGREEMENT:
        raise AssertionError(f"{example.name}, n = {n}: the losses differ by {disagreement:.1e}")
    return Race(
        example.name, n, len(path), seconds, warm, cold * SOLVES / count, count, disagreement
    )


def plot(races: list[Race]) -> None:
    figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    for color, example in enumerate((EXAMPLE_1, EXAMPLE_2)):
        own = [each for each in races if each.example == example.name]
        for peer, style in (("cold", "o--"), ("warm", "o-")):
            ratios = [getattr(each, peer) / each.path for each in own]
            label = f"{example.name}, {peer} HiGHS"
            ax.loglog([each.n for each in own], ratios, style, color=f"C{color}", label=label)
    sizes = sorted({each.n for each in races})
    ax.set_xticks(sizes, [f"{n:,}" for n in sizes])
    ax.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
    ax.yaxis.set_major_formatter("{x:,.0f}x")
    ax.set(xlabel="rows", ylabel=f"time of {SOLVES} LP solves / time of the path to df = 50")
    ax.grid(alpha=0.3)
    ax.legend()
    figure.savefig(output_file("lp_sweep.png"), dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=(100, 200, 500, 1000))
    sizes = parser.parse_args().sizes
    with threads(1):
        first_call, _ = timed(lambda: EXAMPLE_2.follow(EXAMPLE_2.draw(50)))
        print(f"{describe_machine('scipy', 'highspy')}. One thread.")
        print(f"Compiling or loading, left out below: {first_call:.1f} s.")
        races = [race(example, n) for example in (EXAMPLE_1, EXAMPLE_2) for n in sizes]
    header = "data", "n", "breakpoints", "path", "warm sweep", "ratio", "cold sweep (solves timed)"
    print_table([*header, "ratio", "losses differ by"], (each.cells() for each in races))
    print(f"\nA cold sweep's time is scaled up to {SOLVES} from evenly spread solves.")
    plot(races)


if __name__ == "__main__":
    main()
