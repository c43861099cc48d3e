"""The numba decorators of the package.

Jitted code allocates nothing: Python owns every array. That lets it run without reference
counting, whose atomic operations would otherwise cost about as much as a small pivot.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import EnumType
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

from .pipeline import EntryCompiler, StepCompiler
from .reference import by_reference

_njit: Any = numba.njit  # its stubs lack the options below

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _OptionalCache(FunctionCache):
    """A full disk costs the next process its compiling, and not this one its result."""

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return np.errstate(all="ignore")(function)  # as in compiled code
    # numba checks only the function's own file, so an edited callee would leave stale code.
    # Cache files are named after __qualname__, which therefore carries a hash of the sources.
    sources = *_sources(__name__, set()), *_sources(function.__module__, set())
    function.__qualname__ += "_" + hashlib.sha256(b"".join(sources)).hexdigest()[:16]
    compiled = _njit(pipeline_class=EntryCompiler, fastmath={"contract"}, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = _OptionalCache(function)  # as cache=True does
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Compile a function that only jitted code may call; it is cached inside its callers."""
    return _internal(function, {"contract"})


def reduction(function: Function) -> Function:
    """Like `step`, but sums may be reordered so that they vectorise."""
    return _internal(function, {"contract", "reassoc"})


def _internal(function: Function, fastmath: set[str]) -> Function:
    compile_ = _njit(
        no_cpython_wrapper=True, pipeline_class=StepCompiler, fastmath=fastmath, **_OPTIONS
    )
    return cast(Function, compile_(function))


def _makes_code(value: Any) -> bool:
    return is_jitted(value) or value is StepCompiler or value is by_reference


def _sources(name: str, seen: set[str]) -> Iterator[bytes]:
    """All that a module's jitted code is made from: its text, its constants and its callees'."""
    seen.add(name)
    yield Path(str(sys.modules[name].__file__)).read_bytes()
    for value in list(vars(sys.modules[name]).values()):
        if isinstance(value, float | int | np.dtype):
            yield repr(value).encode()
        elif isinstance(value, EnumType):
            yield repr(list(value)).encode()
        elif _makes_code(value) and value.__module__ not in seen:
            yield from _sources(value.__module__, seen)
