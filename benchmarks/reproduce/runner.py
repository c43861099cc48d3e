"""Run tasks in parallel, and keep each result on disk so that a stopped run resumes."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from joblib import Memory, Parallel, delayed
from tqdm import tqdm

import kqpath

HERE = Path(__file__).parent


def run_tasks(
    function: Callable[..., list[dict]], tasks: list[tuple], output: Path, jobs: int
) -> pd.DataFrame:
    """The rows that function(*task) returns, for all tasks."""
    cached = Memory(output / "cache" / _source_digest(), verbose=0).cache(function)
    results = Parallel(jobs, return_as="generator")(delayed(cached)(*task) for task in tasks)
    progress = tqdm(results, function.__name__, len(tasks), smoothing=0)
    return pd.DataFrame([row for rows in progress for row in rows])


def _source_digest() -> str:
    """joblib notices a change to the cached function alone, not to the code that it calls."""
    files = [*sorted(Path(kqpath.__file__).parent.rglob("*.py")), HERE / "tuning.py"]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]
