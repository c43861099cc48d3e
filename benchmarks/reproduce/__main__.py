"""Reproduce Tables 2-10 and Figures 1-7 of Zhang, Liu and Wu (2016).

Finished tasks are kept in the output folder, so the same command resumes a stopped run.
"""

import argparse
from pathlib import Path

from ..real_data import NAMES
from . import claims, figures, real, simulations, tables
from .runner import HERE

PARTS = ("simulations", "real", "figures")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reproduce", description=__doc__)
    parser.add_argument("--data", type=Path, help="the real sets, for Tables 8-10 and Figures 6-7")
    parser.add_argument("--only", choices=PARTS, help="run one part")
    parser.add_argument(
        "--quick", action="store_true", help="few replicates, and the small real sets"
    )
    parser.add_argument("--jobs", type=int, default=-1, help="processes (default: every core)")
    parser.add_argument("--output", type=Path, default=HERE.parent / "output" / "reproduce")
    arguments = parser.parse_args()
    if arguments.data is None and arguments.only == "real":
        parser.error("the real sets need --data")
    if arguments.data is not None and not arguments.data.is_dir():
        parser.error(f"--data {arguments.data} is not a folder")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    parts = [arguments.only] if arguments.only else PARTS
    output = arguments.output / "quick" if arguments.quick else arguments.output
    replicates, large_replicates, repeats = (10, 2, 2) if arguments.quick else (1000, 50, 5)
    names = real.SMALL_SETS if arguments.quick else NAMES
    output.mkdir(parents=True, exist_ok=True)
    if arguments.data is None:
        print("Without --data, Tables 8-10 and Figures 6-7 are left out.")
    if "figures" in parts:
        figures.draw_all(arguments.data, output)
    if "real" in parts and arguments.data is not None:
        results = real.run(arguments.data, names, repeats, output, arguments.jobs)
        results.to_csv(output / "real.csv", index=False)
        report(claims.real_claims(results), tables.real_tables(results), output / "real.md")
    if "simulations" in parts:
        results = simulations.run(replicates, large_replicates, output, arguments.jobs)
        results.to_csv(output / "simulations.csv", index=False)
        summary = claims.simulation_claims(results)
        report(summary, tables.simulation_tables(results), output / "simulations.md")
    print(f"Results are in {output}")


def report(summary: str, details: str, file: Path) -> None:
    print(summary)
    file.write_text(f"{summary}\n{details}", encoding="utf-8")


if __name__ == "__main__":
    main()
