"""The container: a tree of plain values and arrays, as a JSON header and .npy members."""

import errno
import hashlib
import json
import math
import os
import pathlib
import secrets
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from scipy import sparse

File = str | os.PathLike[str]
Record = dict[str, Any]

_HEADER = "kqpath_header"


def pick(source: Any, names: Iterable[str]) -> Record:
    """The named entries of a record, or attributes of an object."""
    if isinstance(source, dict):
        return {name: source[name] for name in names}
    return {name: getattr(source, name) for name in names}


def write_archive(file: File, saved: Record) -> None:
    """Write a record whose "content" nests dicts, lists, scalars and arrays.

    Tuples come back as lists, and any other object as its name or repr. An array that occurs
    several times is stored once.
    """
    members: dict[int, tuple[str, np.ndarray]] = {}
    header = saved | {"content": _detach_arrays(saved["content"], saved["kind"], members)}
    text = json.dumps(header | {"checksum": _checksum(header)}, allow_nan=False)
    with _replacing(file) as stream, zipfile.ZipFile(stream, "w") as bundle:
        for name, array in [(_HEADER, np.array(text.encode())), *members.values()]:
            with bundle.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)


def read_archive(file: File) -> Record:
    """What `write_archive` wrote, or a ValueError that says what is wrong with the file.

    Its "checksum", if it has one, becomes whether the header is still as it was written.
    """
    with open(file, "rb") as stream:
        # The header comes first, so its name marks even a file that was cut short.
        if f"{_HEADER}.npy".encode() not in stream.read(100) and not _lists_header(stream):
            raise ValueError(f"{file} is not a kqpath file; kqpath.load reads what save wrote")
        with reporting_damage(file, Exception):  # zipfile and numpy raise a dozen types
            bundle = zipfile.ZipFile(stream)
            header = json.loads(_read_member(bundle, _HEADER).item())
            if "checksum" in header:
                header["checksum"] = header.pop("checksum") == _checksum(header)
            return _attach_arrays(header, bundle)


@contextmanager
def reporting_damage(file: File, *symptoms: type[Exception]) -> Iterator[None]:
    """Turn an error of the given types into one that names the file."""
    try:
        yield
    except MemoryError:
        raise
    except symptoms as error:
        raise ValueError(f"{file} is damaged or incomplete ({error!r})") from error


def _checksum(header: Record) -> str:
    return hashlib.sha256(json.dumps(header, sort_keys=True).encode()).hexdigest()


def _lists_header(stream: IO[bytes]) -> bool:
    try:
        return f"{_HEADER}.npy" in zipfile.ZipFile(stream).namelist()
    except zipfile.BadZipFile:
        return False


@contextmanager
def _replacing(file: File) -> Iterator[IO[bytes]]:
    """A stream whose bytes take the place of `file` once they are all on the disk."""
    target = pathlib.Path(file).resolve()
    # A plain sibling inherits the folder's permissions, which tempfile's would not.
    draft = target.with_name(f".kqpath-{secrets.token_hex(8)}")
    try:
        if target.exists() and not (target.is_file() or target.is_dir()):
            raise OSError(errno.EINVAL, "Not a regular file")  # a pipe or a device must stay
        if target.exists() and not os.access(target, os.W_OK):  # a rename would ignore this
            raise PermissionError(errno.EACCES, "The file is read-only")
        with draft.open("xb") as stream:
            if target.is_file():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(file)) from None
    finally:
        if draft.exists():
            draft.unlink()


def _detach_arrays(value: Any, name: str, members: dict[int, tuple[str, np.ndarray]]) -> Any:
    """The tree with references in place of its arrays, which go into `members` by identity."""
    if isinstance(value, np.ndarray):
        return {"$array": members.setdefault(id(value), (name, value))[0]}
    if isinstance(value, dict):
        return {key: _detach_arrays(item, f"{name}/{key}", members) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_detach_arrays(item, f"{name}/{i}", members) for i, item in enumerate(value)]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):  # JSON has no such numbers
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    return getattr(value, "__name__", None) or repr(value)


def _attach_arrays(value: Any, bundle: zipfile.ZipFile) -> Any:
    match value:
        case {"$array": name}:
            return _read_member(bundle, name)
        case {"$float": text}:
            return float(text)
        case {"$csr": references}:  # only in version 1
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
    """An array that fills its member exactly, so that reading it also checks the checksum."""
    entry = bundle.getinfo(f"{name}.npy")
    with bundle.open(entry) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize != entry.file_size - member.tell():
            raise zipfile.BadZipFile(f"{name} does not hold the {shape} values that it declares")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
