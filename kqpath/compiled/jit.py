"""The numba decorators of the package.

Jitted code allocates nothing: Python owns every array. On the versions of numba on which that was
tested, private options and overrides then drop reference counting and shorten the compiling. Any
other version gets numba's public interface alone, which gives the same paths more slowly.
"""

import hashlib
import numbers
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import EnumType
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import is_jitted, register_jitable

from . import reference

Function = TypeVar("Function", bound=Callable[..., Any])

TESTED_NUMBA = tuple(f"0.{minor}." for minor in range(61, 69))

_njit: Any = numba.njit  # its stubs lack the private options
_CACHE_FAULTS = (OSError, EOFError, pickle.UnpicklingError)
_PUBLIC_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}

if numba.__version__.startswith(TESTED_NUMBA):
    from . import addresses, pipeline

    _MODULES = [__name__, reference.__name__, addresses.__name__, pipeline.__name__]
    _ENTRY_OPTIONS = _PUBLIC_OPTIONS | pipeline.ENTRY_OPTIONS
    _STEP_OPTIONS = _PUBLIC_OPTIONS | pipeline.STEP_OPTIONS
else:
    register_jitable(reference.by_reference)
    _MODULES = [__name__, reference.__name__]
    _ENTRY_OPTIONS = _STEP_OPTIONS = _PUBLIC_OPTIONS


class _Entry:
    """A cached function that survives a faulty cache. It has the attributes of numba's own."""

    def __init__(self, function: Callable[..., Any]):
        self._compile = partial(_njit, function, fastmath={"contract"}, **_ENTRY_OPTIONS)
        try:
            self._dispatcher = self._compile(cache=True)
        except RuntimeError:  # no folder is writable
            self._dispatcher = self._compile()

    def __call__(self, *arguments: Any) -> Any:
        # The cache is read and written before the function runs, so a second call is safe.
        try:
            return self._dispatcher(*arguments)
        except _CACHE_FAULTS as fault:
            with suppress(*_CACHE_FAULTS):
                if not isinstance(fault, OSError):  # on a full disk, the code is in memory by now
                    self._dispatcher.recompile()  # this also empties the cache
                return self._dispatcher(*arguments)
        self._dispatcher = self._compile()
        return self._dispatcher(*arguments)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._dispatcher, name)


def entry(function: Function) -> Function:
    """Compile a function that only Python may call, and cache it on disk."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return np.errstate(all="ignore")(function)  # as in compiled code
    # numba checks only the function's own file, so an edited callee would leave stale code.
    # Cache files are named after __qualname__, which therefore carries a hash of the sources.
    sources = *map(_text, _MODULES), *_sources(function.__module__, set())
    function.__qualname__ += "_" + hashlib.sha256(b"".join(sources)).hexdigest()[:16]
    return cast(Function, _Entry(function))


def step(function: Function) -> Function:
    """Compile a function that only jitted code may call; it is cached inside its callers."""
    return cast(Function, _njit(fastmath={"contract"}, **_STEP_OPTIONS)(function))


def reduction(function: Function) -> Function:
    """Like `step`, but sums may be reordered so that they vectorise."""
    return cast(Function, _njit(fastmath={"contract", "reassoc"}, **_STEP_OPTIONS)(function))


def _text(name: str) -> bytes:
    module: Any = sys.modules[name]
    return module.__loader__.get_data(module.__file__)  # the file may lie in a zip


def _sources(name: str, seen: set[str]) -> Iterator[bytes]:
    """All that a module's jitted code is made from: its text, constants, callees and tuples."""
    seen.add(name)
    yield _text(name)
    for value in list(vars(sys.modules[name]).values()):
        if _is_constant(value):
            yield repr(value).encode()
        elif isinstance(value, EnumType):
            yield repr(list(value)).encode()
        elif (is_jitted(value) or _is_named_tuple(value)) and value.__module__ not in seen:
            yield from _sources(value.__module__, seen)


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, numbers.Number | np.dtype)


def _is_named_tuple(value: Any) -> bool:
    return isinstance(value, type) and hasattr(value, "_fields")
