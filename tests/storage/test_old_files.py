"""Files of every format version must always load, and give what they gave when written."""

import json
import pickle
from pathlib import Path

import learned_v2_cases
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saved_cases import describe, describe_fit, kernel_of

import kqpath
from kqpath.estimator.sample import CodedData
from kqpath.storage.kinds import FORMAT_VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"
ROWS = pd.DataFrame([[-2.0, -2.0], [-1.0, 1.0], [0.5, 0.25]], columns=["a", "b"])


def fixtures(pattern):
    files = sorted(FIXTURES.glob(pattern))
    assert files, f"no fixture matches {pattern}"  # pytest would only skip the test
    return pytest.mark.parametrize("file", files, ids=lambda f: f"{f.parent.name}-{f.stem}")


def assert_as_written(file, figures):
    expected = json.loads((file.parent / "expected.json").read_text())[file.stem]
    assert_allclose(figures, expected, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("folder", ["learned_v2", *(f"v{n + 1}" for n in range(FORMAT_VERSION))])
def test_every_version_has_a_file_for_each_expected_result(folder):
    expected = json.loads((FIXTURES / folder / "expected.json").read_text())
    files = [file for file in (FIXTURES / folder).iterdir() if file.suffix in (".npz", ".pickle")]
    assert files
    assert {file.stem for file in files} == set(expected)


@fixtures("v*/*.npz")
def test_saved_file(file):
    assert_as_written(file, describe(file.stem, kqpath.load(file, kernel_of(file.stem))))


@fixtures("v*/*.pickle")
def test_pickle(file):
    is_old = file.parent.name == "v1"
    loaded = kqpath.storage.load_pickle(file) if is_old else pickle.loads(file.read_bytes())
    figures = describe_fit if file.stem.endswith("_fit") else describe
    assert_as_written(file, figures(file.stem, loaded))
    assert_as_written(file, figures(file.stem, pickle.loads(pickle.dumps(loaded))))


@fixtures("learned_v2/*.npz")
def test_version_2_default_model_also_after_saving_it_again(file, tmp_path):
    expected = json.loads((file.parent / "expected.json").read_text())[file.stem]
    model = kqpath.load(file)
    model.save(tmp_path / "again.npz")
    for twin in (model, kqpath.load(tmp_path / "again.npz"), pickle.loads(pickle.dumps(model))):
        for name, figures in learned_v2_cases.describe(file.stem, twin).items():
            assert_allclose(figures, expected[name], rtol=1e-10, atol=1e-10, err_msg=name)
    X, _ = learned_v2_cases.CASES[file.stem][0](9, 1.3)
    assert_array_equal(model.compact().predict(X), model.predict(X))
    assert max(model.summary(X).importance.values()) > 0


def test_load_pickle_leaves_unchanged_classes_alone(tmp_path):
    engel = kqpath.datasets.load_engel()
    (tmp_path / "data").write_bytes(pickle.dumps({"data": engel}))
    assert_allclose(kqpath.storage.load_pickle(tmp_path / "data")["data"].y, engel.y)


@pytest.mark.parametrize(
    ("name", "s", "expected"),
    [
        ("l1_path", 6, [0.3242790651339202, 1.0963028798918129, -0.15066649697059348]),
        ("squared_norm_path", 2, [0.8745457696713732, 0.6788957053625, -0.03173663115680164]),
    ],
)
def test_version_1_path(name, s, expected):
    path = kqpath.load(FIXTURES / f"{name}_v1.npz")
    assert_allclose(path.predict(ROWS, s=s), expected, rtol=1e-10)
    assert abs(path.at(s).gap) < 1e-10


def test_version_1_model():
    model = kqpath.load(FIXTURES / "model_v1.npz")
    expected = [
        [0.13145309348816836, 4.237813047428725],
        [0.16891417298984424, 3.9071776343171525],
        [-0.43332315459339177, 1.5059578443652086],
    ]
    assert_allclose(model.predict(ROWS), expected, rtol=1e-10)
    assert [path.quantile for path in model.path_] == [0.25, 0.75]


def test_a_version_2_model_with_pooled_levels_has_intervals():
    model = kqpath.load(FIXTURES / "learned_v2/zoned_and_pooled.npz")
    X, y = learned_v2_cases.zoned_and_pooled(70, 1.0)  # the file is compact, so these are put back
    model._trained = model._trained._replace(
        sample=CodedData(model._codes(X), y.copy(), np.ones(70))
    )
    low, high = model.bootstrap(19).interval(X)
    assert ((low < model.predict(X)) & (model.predict(X) < high)).mean() > 0.8
