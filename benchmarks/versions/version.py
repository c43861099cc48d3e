"""A version of kqpath that runs in a process of its own."""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..measure import describe_machine, threads

HERE = Path(__file__).parent


@dataclass
class Version:
    tree: Path
    limit: float | None = None

    def call(self, name: str, *arguments: Any, cold: bool = False) -> Any:
        """What a function of worker.py returns, or None if it passes the time limit."""
        with tempfile.TemporaryDirectory() as folder:
            job, result = Path(folder, "job"), Path(folder, "result")
            job.write_bytes(pickle.dumps((name, arguments)))
            environment = os.environ | {"PYTHONPATH": str(self.tree.resolve())}
            environment |= {"NUMBA_CACHE_DIR": folder} if cold else {}
            command = [sys.executable, HERE / "worker.py", job, result]
            try:
                subprocess.run(command, env=environment, check=True, timeout=self.limit)
            except subprocess.TimeoutExpired:
                return None
            return pickle.loads(result.read_bytes())

    def follow(self, X: Any, y: Any, cold: bool = False, save: bool = False, **options: Any) -> Any:
        return self.call("follow", X, y, options, cold, save, cold=cold)


THIS_VERSION = Version(HERE.parents[1])


def tree(argument: str) -> Path:
    """The type of a command-line argument that names another version's folder."""
    if not Path(argument, "kqpath").is_dir():
        raise argparse.ArgumentTypeError(f"{argument} holds no kqpath folder")
    return Path(argument)


def run_parts(description: str, parts: dict[str, Callable[[Version, Path], None]]) -> None:
    """A command line that runs the chosen parts on one thread, with an earlier version and data."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("old_tree", type=tree)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    print(f"{describe_machine()}. One thread.")
    with threads(1):
        for name in options.only:
            parts[name](Version(options.old_tree), options.folder)
