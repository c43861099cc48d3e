"""The jitted kernel evaluation against NumPy, and the cache of compiled code."""

import errno
import importlib
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numba
import numpy as np
import pytest
from l1_checks import gram
from numpy.testing import assert_allclose

import kqpath
from kqpath.columns.design import Design
from kqpath.columns.terms import Dictionary, Term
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


SMALL_SOLVER = {
    "__init__.py": "",
    "caller.py": (
        "from kqpath.compiled.jit import entry\n"
        "from kqpath.compiled.reference import by_reference\n"
        "from .near import near\n"
        "from .state import State\n"
        "@entry\ndef total(state): return near(by_reference(state))"
    ),
    "near.py": (
        "from kqpath.compiled.jit import step\n"
        "from .far import far\n"
        "@step\ndef near(state): return state.a + far()"
    ),
    "far.py": (
        "from kqpath.compiled.jit import step\n"
        "from .state import STEPS\n"
        "@step\ndef far(): return 10 + STEPS[0]"
    ),
    "state.py": "import collections\nState = collections.namedtuple('State', 'a b')\nSTEPS = 0, 1",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Edits a small solver and imports it afresh. Gives its result and its hits in the cache."""
    (folder := tmp_path / "small_solver").mkdir()
    for name, source in SMALL_SOLVER.items():
        (folder / name).write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))

    def run(name="far.py", old="", new=""):
        (folder / name).write_text((folder / name).read_text().replace(old, new))
        caller = importlib.import_module("small_solver.caller")
        try:
            return caller.total(caller.State(1, 2)), len(caller.total.stats.cache_hits)
        finally:
            for module in [each for each in sys.modules if each.startswith("small_solver")]:
                del sys.modules[module]

    return run


def test_the_cache_is_used_and_cannot_go_stale(run):
    """numba's own check misses a change in another file."""
    assert [run(), run()] == [(11, 0), (11, 1)]
    assert run("far.py", "10", "20") == (21, 0)
    assert run("state.py", "a b", "b a") == (22, 0)
    assert run("state.py", "0, 1", "100, 1") == (122, 0)


def test_a_damaged_cache_is_replaced(run, tmp_path):
    run()
    for pattern, share in ("*.nbi", 0), ("*.nbi", 0.5), ("*.nbc", 0), ("*.nbc", 0.5):
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
        assert [run(), run()] == [(11, 0), (11, 1)]


@pytest.mark.parametrize("method", ["save", "load"])
def test_a_failing_disk_does_not_stop_a_compiled_call(run, method, monkeypatch):
    def fail(*_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(numba.core.caching.IndexDataCacheFile, method, fail)
    assert run() == (11, 0)


def test_the_package_runs_from_a_zip_on_a_newer_numba_without_the_heavy_libraries(tmp_path):
    package = Path(kqpath.__file__).parent
    with zipfile.ZipFile(tmp_path / "bundle.zip", "w") as bundle:
        for file in [*package.rglob("*.py"), *package.rglob("*.csv")]:
            bundle.write(file, file.relative_to(package.parent))
        for name, source in SMALL_SOLVER.items():
            bundle.writestr(f"small_solver/{name}", source)
    program = """
import sys, numba
numba.__version__ = "99.0.0"
del numba.core.untyped_passes.InlineInlinables  # a private name that the overrides use
import kqpath
from small_solver.caller import State, total
print("bundle.zip" in kqpath.__file__, {"sklearn", "matplotlib"} & set(sys.modules))
print(len(kqpath.datasets.load_engel().y), total(State(1, 2)))
"""
    environment = os.environ | {"PYTHONPATH": bundle.filename, "XDG_CACHE_HOME": str(tmp_path)}
    command = [sys.executable, "-c", program]
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert output.split() == ["True", "set()", "235", "11"]


def test_no_option_compiles_the_loop_again():
    x = np.random.default_rng(0).normal(size=(30, 3))
    for options in {}, {"linear": [1, 2]}, {"kernel": "precomputed", "penalty_factor": [0, 0, 2]}:
        kqpath.solution_path(np.asfortranarray(x), x[:, 0] ** 2, **options)
        kqpath.quantile_path(x, x[:, 0] ** 2, 0.01, **options)
    # One with screening, if another test has used it, and one without.
    assert len({signature[8] for signature in advance.signatures}) == len(advance.signatures)
