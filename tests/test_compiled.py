"""The jitted kernel evaluation against NumPy, and the cache of compiled code."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from l1_checks import gram
from numpy.testing import assert_allclose

import kqpath
from kqpath.columns.design import Design
from kqpath.columns.terms import Dictionary, Term
from kqpath.compiled import jit, pipeline, reference
from kqpath.solvers.simplex.loop import advance


def test_exp_is_good_to_two_units_in_the_last_place():
    x = np.r_[0.0, np.geomspace(1e-18, 229, 200_000)]
    term = Term.of_kernel("laplacian", np.zeros((1, 1)), 1.0)
    design = Design.of(Dictionary((term,)), np.r_[x, 231, 1e200][:, None])
    values = design.dot(np.ones(1))
    assert (np.abs(values[:-2] - np.exp(-x)) <= 2 * np.spacing(np.exp(-x))).all()
    assert list(values[[0, -2, -1]]) == [1, 0, 0]


@pytest.mark.parametrize("width", range(1, 10))
@pytest.mark.parametrize("kind", ["gaussian", "laplacian", "matern", "rising"])
def test_each_kernel_equals_its_formula_by_rows_and_by_columns(kind, width):
    rng = np.random.default_rng(width)
    X, Z = rng.normal(size=(37, width)), rng.normal(size=(21, width))
    scales = rng.uniform(1, 3, width)
    z = (X[:, None] - Z) / scales
    d, first = np.linalg.norm(z, axis=2), z[..., 0]
    expected = {
        "gaussian": np.exp(-(d**2) / 2),
        "laplacian": np.exp(-d),
        "matern": (1 + 3**0.5 * d) * np.exp(-(3**0.5) * d),
        "rising": first / np.hypot(1, first) * np.exp(-(z[..., 1:] ** 2).sum(axis=2) / 2),
    }[kind]
    design = Design.of(Dictionary((Term.of_kernel(kind, Z, scales),)), X)
    rows, columns = np.full((37, 21), np.nan), np.full((21, 37), np.nan)
    design.write_rows(np.arange(37), rows)
    design.write_columns(np.arange(21), columns)
    assert_allclose([rows, columns.T], [expected, expected], rtol=1e-13)


@pytest.mark.parametrize("last", ["gaussian", lambda X, Z: gram(X, Z, bandwidth=2.0)])
def test_a_design_of_several_terms_equals_its_matrix(last):
    rng = np.random.default_rng(0)
    X, Z = rng.normal(size=(700, 4)), rng.normal(size=(600, 3))
    terms = (
        Term.of_kernel("laplacian", Z, 0.9),
        Term.linear(np.array([3, 0])),
        Term.of_kernel(last, Z[:9, :2], None if callable(last) else 2.0, features=[2, 3]),
    )
    parts = (
        gram(X[:, :3], Z, "laplacian", 0.9),
        X[:, [3, 0]],
        gram(X[:, 2:], Z[:9, :2], bandwidth=2),
    )
    rows, columns = rng.permutation(700)[:550], np.r_[2:590, 601, 603:612]
    expected = np.column_stack([*parts, np.ones(700)])[np.ix_(rows, columns)]
    design = Design.of(Dictionary(terms), X).with_intercept().take(rows, columns)
    coef, weights = rng.normal(size=len(columns)), rng.normal(size=len(rows))
    assert_allclose(design.matrix(), expected, atol=1e-15)
    assert_allclose(design.dot(coef), expected @ coef, atol=1e-12)
    assert_allclose(design.tdot(weights), weights @ expected, atol=1e-12)
    assert (design.column_sizes() >= np.abs(expected).max(axis=0)).all()


def test_the_cache_is_used_and_cannot_go_stale(tmp_path):
    """numba's own check misses a change to a callee in another file."""
    (tmp_path / "compiled").mkdir()
    (tmp_path / "solver").mkdir()
    for module in jit, pipeline, reference:
        shutil.copy(module.__file__, tmp_path / "compiled")
    (tmp_path / "solver/caller.py").write_text(
        "from compiled.jit import entry\nfrom compiled.far import far\nfrom .near import near\n"
        "@entry\ndef total(): return near() + far()\n"
    )

    def run(near, far):
        for file, value in (Path("solver/near.py"), near), (Path("compiled/far.py"), far):
            source = f"from compiled.jit import step\n@step\ndef {file.stem}(): return {value}\n"
            (tmp_path / file).write_text(source)
        program = "from solver.caller import total; print(total(), len(total.stats.cache_hits))"
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", program]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert run(1, 10) == ["11", "0"]
    assert run(1, 10) == ["11", "1"]
    assert run(2, 10) == ["12", "0"]
    assert run(2, 20) == ["22", "0"]


def test_a_full_disk_does_not_stop_a_compiled_call(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.core.caching.IndexDataCacheFile, "save", fail)
    assert jit.entry(lambda x: 2 * x)(4) == 8


def test_importing_the_package_leaves_the_heavy_libraries_alone():
    program = "import sys, kqpath; print({'sklearn', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_no_option_compiles_the_loop_again():
    x = np.random.default_rng(0).normal(size=(30, 3))
    for options in {}, {"linear": [1, 2]}, {"kernel": "precomputed", "penalty_factor": [0, 0, 2]}:
        kqpath.solution_path(np.asfortranarray(x), x[:, 0] ** 2, **options)
        kqpath.quantile_path(x, x[:, 0] ** 2, 0.01, **options)
    # One with screening, if another test has used it, and one without.
    assert len({signature[8] for signature in advance.signatures}) == len(advance.signatures)
