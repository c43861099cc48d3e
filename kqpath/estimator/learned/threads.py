from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


@contextmanager
def one_blas_thread():
    with _controller().limit(limits=1, user_api="blas"):
        yield
