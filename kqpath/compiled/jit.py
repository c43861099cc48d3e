"""The numba decorators of the package.

Jitted code allocates nothing: Python owns every array. That lets it run without reference
counting, whose atomic operations would otherwise cost about as much as a small pivot.
"""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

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
    # numba checks only the function's own file, so an edited callee would leave stale code.
    # Cache files are named after __qualname__, which therefore carries a hash of the sources.
    function.__qualname__ += "_" + _source_hash(Path(inspect.getfile(function)).parent)
    compiled = _njit(fastmath={"contract"}, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = _OptionalCache(function)  # as cache=True does
    return cast(Function, compiled)


def step(function: Function) -> Function:
    """Compile a function that only jitted code may call; it is cached inside its callers."""
    return _internal(function, {"contract"})


def inlined(function: Function) -> Function:
    """Like `step`, but compiled as part of its caller.

    LLVM optimises all callees again at each level of calls, so fewer levels compile sooner.
    """
    return cast(Function, _njit(inline="always")(function))


def reduction(function: Function) -> Function:
    """Like `step`, but sums may be reordered so that they vectorise."""
    return _internal(function, {"contract", "reassoc"})


def _internal(function: Function, fastmath: set[str]) -> Function:
    compile_ = _njit(no_cpython_wrapper=True, fastmath=fastmath, **_OPTIONS)
    return cast(Function, compile_(function))


@cache
def _source_hash(folder: Path) -> str:
    """Jitted code may use only what is defined in its own folder and in this one."""
    files = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
