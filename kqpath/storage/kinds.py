"""The kinds of object that can be stored, and the way from each to the module that encodes it."""

from importlib import import_module
from types import ModuleType
from typing import Any

import kqpath

from .._types import KernelFunction
from .archive import File, Record, read_archive, reporting_damage, write_archive

FORMAT_VERSION = 4

# Imported on demand, since the models need scikit-learn.
_MODULES = {"path": "paths", "fit": "fits", "model": "models", "lasso": "lasso"}


def encode(kind: str, instance: Any) -> Record:
    """The versioned content of a file or a pickle."""
    return {
        "version": FORMAT_VERSION,
        "written_by": kqpath.__version__,
        "kind": kind,
        "content": _module(kind).encode(instance),
    }


def decode(saved: Record, kernel: KernelFunction | None = None) -> Any:
    """The object that `encode` was given, in this or any earlier version.

    Pickles refer to this function as `kqpath.storage.kinds.decode`, so it must keep that name.
    """
    _require_known(saved, "this pickle")
    module, content = _module(saved["kind"]), saved["content"]
    for version in range(saved["version"], FORMAT_VERSION):
        if migrate := getattr(module, f"from_version_{version}", None):
            content = migrate(content)
    return module.decode(content, kernel)


def save(kind: str, instance: Any, file: File) -> None:
    """Write a file. If that fails, a file of the same name stays as it was."""
    write_archive(file, encode(kind, instance))


def load(file: File, kernel: KernelFunction | None = None) -> Any:
    """Read the path or the model that `save` wrote. No code in the file is run.

    Parameters
    ----------
    file : str or path-like
    kernel : callable, optional
        The kernel function, if one was used: a file holds some of its values, but not its code.

    Raises
    ------
    ValueError
        If the file is damaged, foreign or of a newer format, or `kernel` is not the one saved.
    """
    if kernel is not None and not callable(kernel):
        raise TypeError(f"kernel must be the function that was used in fitting, not {kernel!r}")
    saved = read_archive(file)
    with reporting_damage(file, LookupError, TypeError, AttributeError, ArithmeticError):
        _require_known(saved, file)
        if not saved.get("checksum", saved["version"] < 3):  # earlier versions have none
            raise ValueError(f"{file} is damaged: its header is not as it was saved")
        return decode(saved, kernel)


def _require_known(saved: Record, source: File) -> None:
    if saved["version"] > FORMAT_VERSION:
        raise ValueError(
            f"{source} holds a {saved['kind']} in format version {saved['version']}, from kqpath "
            f"{saved['written_by']}. This is kqpath {kqpath.__version__}, which reads paths and "
            f"models up to version {FORMAT_VERSION}; upgrade kqpath"
        )


def _module(kind: str) -> ModuleType:
    return import_module(f".{_MODULES[kind]}", __package__)
