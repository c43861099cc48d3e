"""A demonstration: compute a path on Engel's food data, choose s, and draw the result."""

import argparse
import itertools
import pathlib

from matplotlib.figure import Figure

from . import Fit, SolutionPath, solution_path
from .datasets import Dataset, load_engel
from .solvers.status import PROMISED_GAP


def main() -> None:
    argparse.ArgumentParser(prog="python -m kqpath", description=__doc__).parse_args()
    data = load_engel()
    print(f"Median {data.target_name} against income, for {len(data.y)} households.")
    print(f"Data: {data.credit}.")
    print("The first run compiles the solver, once.\n", flush=True)

    path = solution_path(data.X, data.y, 0.5)
    fit = path.select()
    print(f"{path}\n\n{fit}")
    promised = PROMISED_GAP * path.problem.constant_loss
    print(f"  duality gap {fit.gap:.1e} (promised: at most {promised:.1e})\n")

    file = _unused_file()
    try:
        _draw(data, path, fit).savefig(file, dpi=130)
    except OSError as error:
        raise SystemExit(f"Could not write the picture in this folder: {error}") from error
    print(f"Wrote {file}")


def _draw(data: Dataset, path: SolutionPath, fit: Fit) -> Figure:
    figure = Figure(figsize=(14, 4.3), layout="constrained")
    coefficients, criterion, curve = figure.subplots(1, 3)
    path.plot(coefficients)
    path.plot_criterion(ax=criterion)
    fit.plot(curve).set(xlabel=data.feature_names[0], ylabel=data.target_name)
    return figure


def _unused_file() -> pathlib.Path:
    """kqpath_demo.png, or else kqpath_demo_2.png and so on: no file is ever replaced."""
    suffixes = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
    files = (pathlib.Path(f"kqpath_demo{suffix}.png") for suffix in suffixes)
    return next(file for file in files if not file.exists())


if __name__ == "__main__":
    main()
