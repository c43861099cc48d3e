"""One BLAS thread: LAPACK's last bits depend on its threads, and an optimiser magnifies them."""

from collections.abc import Callable
from functools import cache, wraps
from typing import ParamSpec, TypeVar

from threadpoolctl import ThreadpoolController

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_controller = cache(ThreadpoolController)  # finding the libraries takes milliseconds


def one_thread(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @wraps(function)
    def limited(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with _controller().limit(limits=1, user_api="blas"):
            return function(*arguments, **options)

    return limited
