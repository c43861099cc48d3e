import io
import json
import os
import pickle
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

import kqpath
from kqpath.columns.design import Design
from kqpath.columns.terms import Dictionary, Term
from kqpath.datasets import example2
from kqpath.storage import archive, dictionaries, kinds

DATA = example2(25, random_state=0)
NEW = example2(10, random_state=1).X


def cauchy(X, Z, width=1.0):
    return 1 / (1 + cdist(X, Z, "sqeuclidean") / width**2)


@pytest.fixture(params=["solution_path", "squared_norm_path"])
def make_path(request):
    return getattr(kqpath, request.param)


@pytest.fixture(scope="module")
def path():
    return kqpath.solution_path(DATA.X, DATA.y, bandwidth=1.0, max_df=3)


@pytest.fixture
def file(path, tmp_path):
    path.save(tmp_path / "path.npz")
    return tmp_path / "path.npz"


def rewrite(file, edit):
    with np.load(file) as bundle:
        members = dict(bundle)
    header = json.loads(members["kqpath_header"].item())
    edit(header, members)
    np.savez(file, **members | {"kqpath_header": json.dumps(header).encode()})


@pytest.mark.parametrize(
    "options",
    [
        {"intercept": "penalized"},
        {"kernel": "laplacian", "intercept": "free", "sample_weight": np.arange(25) % 3},
        {"max_df": 4},
    ],
)
def test_round_trip_keeps_every_field(make_path, options, tmp_path):
    path = make_path(DATA.X, DATA.y, 0.3, bandwidth=[1.0, 2.0], **options)
    path.save(tmp_path / "saved")
    assert os.listdir(tmp_path) == ["saved"]
    loaded = kqpath.load(tmp_path / "saved")
    assert type(loaded) is type(path)
    assert loaded.status is path.status
    for name in ("s", "lam", "loss", "df", "intercept", "centers", "bandwidth"):
        assert_array_equal(getattr(loaded, name), getattr(path, name), strict=True)
    assert_array_equal(loaded.coef.toarray(), path.coef.toarray())
    for index in [*range(0, len(path), 7), -1]:
        assert_array_equal(loaded.breakpoint(index).dual, path.breakpoint(index).dual)
    assert_array_equal(loaded.predict(NEW), path.predict(NEW))
    assert loaded.select().gap == path.select().gap
    assert repr(loaded) == repr(path)


def test_a_long_path_comes_back_from_its_packed_pages(make_path, file):
    data = example2(600, random_state=0)
    path = make_path(data.X, data.y, kernel="laplacian", bandwidth=1.0, max_df=None)
    path.save(file)
    with np.load(file) as members:
        assert any(name.endswith("words") for name in members)
    loaded, s = kqpath.load(file), 0.4 * path.s[-1]
    assert_array_equal(loaded.at(s).predict(NEW), path.at(s).predict(NEW))
    assert loaded.at(s).gap == path.at(s).gap < 1e-7


def test_a_path_in_the_quantile_with_linear_features(file):
    options = {"linear": [0], "penalty_factor": np.linspace(1, 2, 25)}
    process = kqpath.quantile_path(DATA.X, DATA.y, 0.01, **options)
    process.save(file)
    for loaded in kqpath.load(file), pickle.loads(pickle.dumps(process)):
        assert_array_equal(loaded.predict(NEW), process.predict(NEW))
        assert_array_equal(loaded.linear_coef, process.linear_coef)
        assert loaded.at(0.37).gap == process.at(0.37).gap


def test_precomputed_columns_and_their_names(file):
    frame = pd.DataFrame(DATA.X, columns=["größe", "b"])
    path = kqpath.solution_path(frame, DATA.y, kernel="precomputed")
    path.save(file)
    assert_array_equal(kqpath.load(file).predict(frame), path.predict(frame))
    with pytest.raises(ValueError, match="größe"):
        kqpath.load(file).predict(frame[["b", "größe"]])


def test_dictionary_of_several_terms(file):
    terms = (
        Term.of_kernel("gaussian", DATA.X[:3], 0.5),
        Term.linear(np.array([1])),
        Term.of_kernel(cauchy, DATA.X[:4, 1:], features=[1]),
        Term.of_kernel(cauchy, DATA.X[:0]),
    )
    archive.write_archive(file, {"kind": "x", "content": dictionaries.encode(Dictionary(terms))})
    loaded = dictionaries.decode(archive.read_archive(file)["content"], cauchy)
    assert_array_equal(Design.of(loaded, NEW).matrix(), Design.of(Dictionary(terms), NEW).matrix())


@pytest.mark.parametrize("centers", [None, 1])
def test_callable_kernel_must_be_passed_again(file, centers):
    path = kqpath.solution_path(DATA.X, DATA.y, kernel=cauchy, centers=centers)
    path.save(file)
    assert_array_equal(kqpath.load(file, cauchy).predict(NEW), path.predict(NEW))
    with pytest.raises(ValueError, match=r"cauchy.*pass it again"):
        kqpath.load(file)
    with pytest.raises(ValueError, match="kernel is not the function"):
        kqpath.load(file, lambda X, Z: cauchy(X, Z, 1.0001))


def test_needless_kernel_is_refused(file):
    with pytest.raises(ValueError, match="built-in kernel"):
        kqpath.load(file, cauchy)
    with pytest.raises(TypeError, match="kernel must be"):
        kqpath.load(file, "gaussian")


def test_failed_write_keeps_the_old_file(path, file):
    before = file.read_bytes()
    with pytest.raises(ValueError, match="allow_pickle"):
        replace(path, loss=path.loss.astype(object)).save(file)
    assert file.read_bytes() == before
    assert os.listdir(file.parent) == [file.name]


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions and links")
def test_saving_again_keeps_links_and_permissions(path, file):
    link = file.with_name("link.npz")
    link.symlink_to(file)
    file.write_bytes(b"")
    file.chmod(0o600)
    path.save(link)
    assert link.is_symlink()
    assert file.stat().st_mode & 0o777 == 0o600
    assert len(kqpath.load(file)) == len(path)


def test_no_changed_byte_changes_a_result(path, file):
    intact, expected, messages = file.read_bytes(), path.predict(NEW), []
    positions = range(0, len(intact), 101)
    for position in positions:
        damaged = bytearray(intact)
        damaged[position] ^= 0x11
        file.write_bytes(damaged)
        try:
            loaded = kqpath.load(file)
        except ValueError as error:
            messages.append(str(error))
        else:  # a byte that zip does not use, such as a date
            assert_array_equal(loaded.predict(NEW), expected)
    assert len(messages) > len(positions) / 2
    assert all("is damaged" in message for message in messages)


@pytest.mark.parametrize("length", [60, 1000, -1])
def test_file_cut_short(file, length):
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(ValueError, match=r"path\.npz is damaged"):
        kqpath.load(file)


@pytest.mark.parametrize(
    "edit",
    [
        lambda header, members: members.pop("path/s"),
        lambda header, members: header["content"].pop("loss"),
        lambda header, members: header.pop("version"),
        lambda header, members: members["path/coefs/0/ids"].fill(10**6),
        lambda header, members: members["path/thetas/0/starts"][1:].fill(10**6),
        lambda header, members: header["content"]["thetas"].clear(),
        lambda header, members: members.update({"path/s": np.array([{}])}),  # needs pickle
    ],
)
def test_inconsistent_file(file, edit):
    rewrite(file, edit)
    with pytest.raises(ValueError, match="is damaged"):
        kqpath.load(file)


@pytest.mark.parametrize(
    "write",
    [
        lambda file: file.write_bytes(b""),
        lambda file: file.write_text("x,y\n1,2\n"),
        lambda file: file.write_bytes(pickle.dumps([1])),
        lambda file: np.savez(file, s=np.arange(3)),
    ],
)
def test_foreign_file(file, write):
    write(file)
    with pytest.raises(ValueError, match="not a kqpath file"):
        kqpath.load(file)


def places(tree):
    """Each (container, key) in a header."""
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(value, dict | list):
            yield from places(value)


@pytest.mark.parametrize("value", [None, "text"])
def test_an_edited_header_is_refused(file, value):
    def loads_after(edit):
        rewrite(file, edit)
        with suppress(ValueError):
            return kqpath.load(file)

    for name in "version", "kind", "content", "checksum":
        intact = file.read_bytes()
        assert not loads_after(lambda header, _, name=name: header.update({name: value}))
        file.write_bytes(intact)
    assert loads_after(lambda *_: None)
    assert not loads_after(lambda h, _: h["content"]["problem"].update(free_intercept=value))


@pytest.mark.parametrize("value", [None, "text"])
def test_an_edited_header_without_a_checksum_gives_no_raw_error(value):
    saved = archive.read_archive(Path(__file__).parents[1] / "fixtures/v2/l1_linear_frame.npz")
    refused = 0
    for container, key in list(places(saved)):
        intact, container[key] = container[key], value
        with mock.patch.object(kinds, "read_archive", return_value=saved):
            try:
                kqpath.load("old.npz")
            except ValueError:
                refused += 1
        container[key] = intact
    assert refused > 10


def test_the_header_is_json_whatever_its_numbers(file):
    numbers = [np.inf, -np.inf, np.float64("nan"), 0.1]
    archive.write_archive(file, {"kind": "x", "content": numbers})
    with np.load(file) as members:
        json.loads(members["kqpath_header"].item(), parse_constant=pytest.fail)
    assert_array_equal(archive.read_archive(file)["content"], numbers)


@pytest.mark.skipif(os.name != "posix", reason="named pipes")
def test_a_pipe_is_not_replaced(path, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(OSError, match=r"regular file.*pipe"):
        path.save(pipe)
    assert pipe.is_fifo()


def test_newer_file(file):
    rewrite(file, lambda header, members: header.update(version=99, content=None))
    with pytest.raises(ValueError, match=r"version 99.*upgrade kqpath"):
        kqpath.load(file)


def test_missing_file_and_folder(path, tmp_path):
    with pytest.raises(FileNotFoundError):
        kqpath.load(tmp_path / "absent.npz")
    with pytest.raises(FileNotFoundError) as raised:
        path.save(tmp_path / "absent" / "path.npz")
    assert raised.value.filename == str(tmp_path / "absent" / "path.npz")


def test_read_only_file_is_not_replaced(path, file, monkeypatch):
    file.write_bytes(b"precious")
    file.chmod(0o444)
    if os.access(file, os.W_OK):  # the superuser may write anything
        monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(PermissionError, match=r"read-only.*path\.npz"):
        path.save(file)
    assert file.read_bytes() == b"precious"


def test_header_that_declares_too_many_values(file):
    with zipfile.ZipFile(file) as bundle:
        members = {name: bundle.read(name) for name in bundle.namelist()}
    with zipfile.ZipFile(file, "w") as bundle:
        for name, data in members.items():
            with bundle.open(name, "w") as member:
                if name == "path/s.npy":
                    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
                    np.lib.format.write_array_header_1_0(member, header)
                member.write(data)
    with pytest.raises(ValueError, match=r"path\.npz is damaged.*declares"):
        kqpath.load(file)


def test_pickles_name_no_class_of_the_package(make_path):
    path = make_path(DATA.X, DATA.y, kernel=cauchy, max_df=6)
    named = set()

    class Recording(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    loaded, fit = Recording(io.BytesIO(pickle.dumps([path, path.select()]))).load()
    assert {name for name in named if "kqpath" in name} == {"kqpath.storage.kinds.decode"}
    assert_array_equal(loaded.predict(NEW), path.predict(NEW))
    assert_array_equal(fit.predict(NEW), path.select().predict(NEW))
    assert fit.selection == path.select().selection


def test_results_are_read_only_and_stay_so(make_path, file):
    made = make_path(DATA.X, DATA.y, max_df=6)
    made.save(file)
    for path in made, kqpath.load(file), pickle.loads(pickle.dumps(made)):
        fit = path.breakpoint(-1)
        arrays = [path.s, path.lam, path.loss, path.df, path.intercept, path.centers]
        for array in [*arrays, path.coef.data, fit.coef, fit.dual, fit.residual]:
            with pytest.raises(ValueError, match="read-only"):
                array *= 2
        assert abs(path.coef).sum() == pytest.approx(np.abs(path.coef.toarray()).sum())


@pytest.mark.parametrize("generator", [np.random.default_rng, np.random.RandomState])
def test_a_loaded_model_goes_on_with_its_generator(generator, tmp_path):
    model = kqpath.KernelQuantileRegressor(bandwidth=1.0, s=2.0, random_state=generator(3))
    model.fit(DATA.X, DATA.y).save(tmp_path / "model.npz")
    loaded = kqpath.load(tmp_path / "model.npz")
    assert type(loaded.random_state) is type(model.random_state)
    assert_array_equal(loaded.bootstrap(19).interval(NEW), model.bootstrap(19).interval(NEW))
