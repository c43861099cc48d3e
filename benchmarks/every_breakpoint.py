"""`path.predict(X)` at every breakpoint, against writing an array of that size."""

import argparse
import time

import numpy as np

import kqpath


def seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=12_000)
    data = kqpath.datasets.example2(parser.parse_args().rows, random_state=0)
    for follow in kqpath.squared_norm_path, kqpath.solution_path:
        path = follow(data.X, data.y, bandwidth=1.0)
        for rows in data.X, data.X[:10]:
            writing = seconds(np.ones, (len(rows), len(path)))
            print(
                f"{follow.__name__}, {len(rows):,} rows by {len(path):,} breakpoints, df up to "
                f"{path.df.max()}: {seconds(path.predict, rows):.2f} s; writing {writing:.2f} s"
            )
