"""The container: a tree of plain values and arrays, as a JSON header and .npy members."""

import json
import os
import pathlib
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
from scipy import sparse

import kqpath

File = str | os.PathLike[str]
Record = dict[str, Any]

FORMAT_VERSION = 1
_HEADER = "kqpath_header"
_KINDS = ("path", "model")


class Archive(NamedTuple):
    """A file's kind, "path" or "model", and its tree of values."""

    kind: str
    content: Record


def write_archive(file: File, kind: str, content: Record) -> None:
    """Write dicts, lists, JSON scalars, arrays and CSR arrays, nested at will, atomically.

    Tuples come back as lists. An array that occurs several times is stored once.
    """
    members: dict[int, tuple[str, np.ndarray]] = {}
    header = {
        "version": FORMAT_VERSION,
        "written_by": kqpath.__version__,
        "kind": kind,
        "content": _detach_arrays(content, kind, members),
    }
    with _replacing(file) as stream, zipfile.ZipFile(stream, "w") as bundle:
        for name, array in [(_HEADER, np.array(json.dumps(header).encode())), *members.values()]:
            with bundle.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_archive(file: File) -> Archive:
    """What `write_archive` wrote, or a ValueError that says what is wrong with the file."""
    with open(file, "rb") as stream:
        # The header comes first, so its name marks even a file that was cut short.
        if f"{_HEADER}.npy".encode() not in stream.read(100) and not _lists_header(stream):
            raise ValueError(f"{file} is not a kqpath file; kqpath.load reads what save wrote")
        with reporting_damage(file, Exception):  # zipfile and numpy raise a dozen types
            bundle = zipfile.ZipFile(stream)
            if name := bundle.testzip():
                raise zipfile.BadZipFile(f"{name} fails its checksum")
            header = json.loads(_read_member(bundle, _HEADER).item())
            if header["version"] <= FORMAT_VERSION and header["kind"] in _KINDS:
                return Archive(header["kind"], _attach_arrays(header["content"], bundle))
    raise ValueError(
        f"{file} holds a {header.get('kind')} in format version {header['version']}, from kqpath "
        f"{header.get('written_by')}. This is kqpath {kqpath.__version__}, which reads paths and "
        f"models up to version {FORMAT_VERSION}; upgrade kqpath"
    )


@contextmanager
def reporting_damage(file: File, symptom: type[Exception]) -> Iterator[None]:
    """Turn an error of the given type into one that names the file."""
    try:
        yield
    except MemoryError:
        raise
    except symptom as error:
        raise ValueError(f"{file} is damaged or incomplete ({error!r})") from error


def _lists_header(stream: IO[bytes]) -> bool:
    try:
        return f"{_HEADER}.npy" in zipfile.ZipFile(stream).namelist()
    except zipfile.BadZipFile:
        return False


@contextmanager
def _replacing(file: File) -> Iterator[IO[bytes]]:
    """A stream whose bytes take the place of `file` once they are all on the disk."""
    target = pathlib.Path(file).resolve()
    with tempfile.TemporaryDirectory(prefix=".kqpath-", dir=target.parent) as folder:
        draft = pathlib.Path(folder, target.name)
        with draft.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def _detach_arrays(value: Any, name: str, members: dict[int, tuple[str, np.ndarray]]) -> Any:
    """The tree with references in place of its arrays, which go into `members` by identity."""
    if isinstance(value, np.ndarray):
        return {"$array": members.setdefault(id(value), (name, value))[0]}
    if isinstance(value, sparse.csr_array):
        parts = {part: getattr(value, part) for part in ("data", "indices", "indptr", "shape")}
        return {"$csr": _detach_arrays(parts, name, members)}
    if isinstance(value, dict):
        return {key: _detach_arrays(item, f"{name}/{key}", members) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_detach_arrays(item, f"{name}/{i}", members) for i, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _attach_arrays(value: Any, bundle: zipfile.ZipFile) -> Any:
    match value:
        case {"$array": name}:
            return _read_member(bundle, name)
        case {"$csr": references}:
            parts = _attach_arrays(references, bundle)
            arrays = parts["data"], parts["indices"], parts["indptr"]
            matrix = sparse.csr_array(arrays, shape=tuple(parts["shape"]))
            matrix.check_format()
            return matrix
        case dict():
            return {key: _attach_arrays(item, bundle) for key, item in value.items()}
        case list():
            return [_attach_arrays(item, bundle) for item in value]
    return value


def _read_member(bundle: zipfile.ZipFile, name: str) -> np.ndarray:
    with bundle.open(f"{name}.npy") as member:
        return np.lib.format.read_array(member, allow_pickle=False)
