"""The same work done by other software."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyprimal
from sklearn.linear_model import QuantileRegressor

from kqpath.datasets import Sample

from ..linear_program import LinearProgram
from ..measure import fit_in_r, timed
from ..problems import EXAMPLE_1, EXAMPLE_2, QUANTILE

AGREEMENT = 1e-6


def require_agreement(peer: str, theirs: np.ndarray | float, ours: np.ndarray | float) -> None:
    if not np.allclose(theirs, ours, rtol=AGREEMENT, atol=0):
        raise AssertionError(f"{peer} disagrees: {theirs} against {ours}")


def against_pyprimal(n: int) -> tuple[float, float]:
    """Seconds for pyprimal and for kqpath, on the same breakpoints."""
    sample = EXAMPLE_2.draw(n)
    ours, path = timed(lambda: EXAMPLE_2.follow(sample), seconds=3.0)
    columns = EXAMPLE_2.columns(sample)
    options = {"max_it": len(path), "lambda_threshold": 0, "tau": QUANTILE}
    theirs, result = timed(
        lambda: pyprimal.quantile_regression_solver(columns, sample.y, **options)
    )
    require_agreement("pyprimal", np.abs(result.beta).sum(axis=0)[1:], path.s[1:])
    return theirs, ours


def against_one_cold_solve(n: int, s: float) -> tuple[float, float]:
    """Seconds for HiGHS at one budget, and for the whole path to interpolation."""
    sample = EXAMPLE_1.draw(n)
    ours, path = timed(lambda: EXAMPLE_1.follow(sample, max_df=None), seconds=3.0)
    assert (path.status, path.df[-1]) == ("complete", n)
    program = LinearProgram(EXAMPLE_1.columns(sample), sample.y, QUANTILE)
    theirs, loss = timed(lambda: program.solve_cold(s), seconds=5.0)
    require_agreement("HiGHS", loss, path.at(s).loss)
    return theirs, ours


def numpy_pass(n: int) -> float:
    """Seconds to multiply the kernel matrix by a vector, in blocks of the quickest size."""
    sample = EXAMPLE_2.draw(n)

    def multiply(rows: int, block: int) -> None:
        for start in range(0, rows, block):
            EXAMPLE_2.gram(sample.X[start : start + block], sample.X) @ sample.y

    block = min((1, 4, 16, 64, 256), key=lambda size: timed(lambda: multiply(1024, size))[0])
    return timed(lambda: multiply(n, block))[0]


def demo_compile_seconds() -> float:
    """How much longer `python -m kqpath` takes with an empty cache than with a full one."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "NUMBA_CACHE_DIR": folder, "PYTHONPATH": os.getcwd()}

        def demo() -> None:
            command = [sys.executable, "-m", "kqpath"]
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)

        return timed(demo)[0] - timed(demo)[0]


def scikit_learn_fit(sample: Sample, lam: float) -> tuple[float, np.ndarray]:
    """Seconds, and the intercept followed by the coefficients."""
    K = EXAMPLE_2.gram(sample.X, sample.X)
    seconds, model = timed(lambda: QuantileRegressor(quantile=QUANTILE, alpha=lam).fit(K, sample.y))
    return seconds, np.r_[model.intercept_, model.coef_]


def quantreg_fit(sample: Sample, lam: float) -> tuple[float, np.ndarray]:
    script = Path(__file__).with_name("quantreg.R")
    return fit_in_r(script, sample.X, sample.y, EXAMPLE_2.bandwidth, QUANTILE, lam)


def has_quantreg() -> bool:
    command = 'Rscript -e "library(quantreg)"'
    return subprocess.run(command, shell=True, capture_output=True, check=False).returncode == 0
