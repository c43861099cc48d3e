"""Saving and loading, as versioned .npz files without pickle."""

from typing import Any

from .._types import KernelFunction
from ..paths.path import Path
from .archive import Archive, File, read_archive, reporting_damage, write_archive
from .records import decode_dictionary, decode_path, encode_dictionary, encode_path

__all__ = [
    "Archive",
    "decode_dictionary",
    "decode_path",
    "encode_dictionary",
    "encode_path",
    "load",
    "read_archive",
    "save_path",
    "write_archive",
]


def save_path(path: Path, file: File) -> None:
    """Write a path with its data. If that fails, a file of the same name stays as it was."""
    write_archive(file, "path", encode_path(path))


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
    archive = read_archive(file)
    with reporting_damage(file, KeyError):
        if archive.kind == "model":
            from ..estimator.storage import model_from_archive

            return model_from_archive(archive, kernel)
        path = decode_path(archive.content, kernel)
    if kernel is not None and all(
        term.function is not kernel for term in path.problem.dictionary.terms
    ):
        raise ValueError(f"{file} has a built-in kernel; load it without the kernel argument")
    return path
