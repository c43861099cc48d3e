"""The time of each way to read a path, on small and large ones. Prints Markdown tables.

    python -m benchmarks.interfaces

All is on one thread, but for the folds with n_jobs=2. Needs Linux.
"""

import numpy as np

import kqpath

from .measure import describe_machine, duration, isolated, peak_bytes, print_table, threads, timed
from .problems import EXAMPLE_2, lasso_sample

REPEAT_SECONDS = 0.5
LASSO_SHAPES = (200, 50), (100, 5000), (100_000, 30), (1_000_000, 30)


def measure(shape: tuple[int, int] | int) -> list[str]:
    """A lasso of this shape, or a kernel path on so many rows."""
    for small in (300, 300), (20_000, 5):  # compile or load the code
        kqpath.lasso_path(*lasso_sample(*small)[:2]).select()
    if isinstance(shape, int):
        X, y = (sample := EXAMPLE_2.draw(shape)).X, sample.y
        name, follow = f"kernel, {shape:,} rows", kqpath.solution_path
    else:
        X, y, _ = lasso_sample(*shape)
        name, follow = f"lasso, {shape[0]:,} by {shape[1]:,}", kqpath.lasso_path
    seconds, path = timed(lambda: follow(X, y, progress=False), REPEAT_SECONDS)
    cells = [name, f"{len(path):,}", duration(seconds), f"{peak_bytes() / 1e6:,.0f} MB"]
    lams = np.geomspace(path.lam[0], path.lam[-2], 200)
    for work in (
        lambda: path.predict(X[:100], lam=lams),
        path.events,
        lambda: path.cross_validate(progress=False),
        lambda: path.cross_validate(n_jobs=2, progress=False),
    ):
        cells.append(duration(timed(work, REPEAT_SECONDS)[0]))
    return cells


def main() -> None:
    print(f"{describe_machine()}.")
    header = "path", "breakpoints", "time", "peak memory", "predict at 200 penalties", "events"
    with threads(1):
        rows = (isolated(measure, shape) for shape in (*LASSO_SHAPES, 200, 1000, 10_000))
        print_table((*header, "five folds", "with n_jobs=2"), rows)


if __name__ == "__main__":
    main()
