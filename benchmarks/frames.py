"""Time and peak memory of reading long and wide frames: `python benchmarks/frames.py`."""

import argparse
import time
import tracemalloc

import numpy as np
import pandas as pd

from kqpath.frames import Schema, read_table


def long_frame(n_rows, rng):
    """16 columns: numbers, a zoned time, a flag, and three factors of 100 levels."""
    columns = {f"x{index}": rng.normal(size=n_rows) for index in range(11)}
    seconds = rng.integers(10**9, 17 * 10**8, n_rows)
    columns["time"] = pd.to_datetime(seconds, unit="s", utc=True).tz_convert("Europe/Oslo")
    columns["flag"] = rng.random(n_rows) < 0.5
    labels = np.array([f"level {index}" for index in range(100)], dtype=object)
    columns |= {name: rng.choice(labels, n_rows) for name in ("a", "b", "c")}
    return pd.DataFrame(columns).astype({"c": "category"})


def wide_frame(n_columns, rng):
    return pd.DataFrame(rng.normal(size=(200, n_columns))).add_prefix("x")


def text_frame(n_columns, rng):
    labels = np.array([f"level {index}" for index in range(300)], dtype=object)
    return pd.DataFrame(rng.choice(labels, (3000, n_columns))).add_prefix("x")


def codes(frame):
    table = read_table(frame)
    return Schema.of(table, np.ones(len(frame))).codes(table)


def measure(frame):
    start = time.process_time()
    size = codes(frame).nbytes
    seconds = time.process_time() - start
    tracemalloc.start()
    codes(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"{frame.shape!s:>16}: {seconds:5.2f} s, peak {peak / size:.1f} times the codes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=35_000)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    for share in (10, 1):
        measure(long_frame(options.rows // share, rng))
        measure(wide_frame(options.columns // share, rng))
        measure(text_frame(100 // share, rng))
