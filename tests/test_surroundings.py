"""Terminals, environment variables and other libraries' objects."""

import io
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats
from threadpoolctl import ThreadpoolController

import kqpath
from kqpath import progress, threads

DATA = kqpath.datasets.example2(30, random_state=0)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stream", [None, io.StringIO(), Terminal()], ids=["none", "log", "tty"])
def test_only_a_terminal_gets_a_bar(stream, monkeypatch):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0.0)
    monkeypatch.setattr(sys, "stderr", stream)
    before = threading.active_count()
    with progress.Progress(True, "work", "steps") as bar:
        bar.show(1)
    assert (stream is not None and "work" in stream.getvalue()) == isinstance(stream, Terminal)
    assert threading.active_count() == before


@pytest.mark.parametrize(("value", "count"), [("3", 3), ("41,2", 41), (" 37 ", 37), ("0", 1)])
def test_thread_count(value, count, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert threads.thread_count() == count


def blas_counts():
    return {each.num_threads for each in threads._blas_libraries().lib_controllers}


class CountForEachThread(threading.local):
    """A library like MKL."""

    num_threads = 3

    def set_num_threads(self, count):
        self.num_threads = count


@pytest.mark.parametrize("is_per_thread", [False, True])
def test_overlapping_limits_on_blas_hold_and_are_then_lifted(is_per_thread, monkeypatch):
    if is_per_thread:
        monkeypatch.setattr(threads._blas_libraries(), "lib_controllers", [CountForEachThread()])
        monkeypatch.setattr(ThreadpoolController, "select", lambda *_, **__: mock.MagicMock())
    before = {each: each.num_threads for each in threads._blas_libraries().lib_controllers}
    threads._set_counts(dict.fromkeys(before, 3))
    first, second = threads.one_blas_thread(), threads.one_blas_thread()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        during = other.submit(blas_counts).result()
        other.submit(second.__exit__, None, None, None).result()
        after = blas_counts() | other.submit(blas_counts).result()
    threads._set_counts(before)
    assert (during, after) == ({1}, {3})


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="from SciPy 1.15")
def test_both_kinds_of_scipy_distribution():
    fit = kqpath.solution_path(DATA.X, DATA.y, max_s=5).at(5)
    assert fit.risk_bound(stats.Normal(sigma=2)) == pytest.approx(fit.risk_bound(stats.norm(0, 2)))


def test_a_random_state_seeds_the_examples():
    first, second = (kqpath.datasets.example1(random_state=np.random.RandomState(1)) for _ in "12")
    assert_array_equal(first.y, second.y)
