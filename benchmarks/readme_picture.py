"""Draws the README's picture to output/readme.png: python -m benchmarks.readme_picture"""

import matplotlib.pyplot as plt

import kqpath

from .measure import output_file

sample = kqpath.datasets.example1(500, "heteroscedastic_normal", random_state=0)
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.7), layout="constrained")
path = kqpath.solution_path(sample.X[:60], sample.y[:60], kernel="laplacian", bandwidth=1, max_s=25)
path.plot(left)
model = kqpath.KernelQuantileRegressor([0.05, 0.25, 0.5, 0.75, 0.95]).fit(sample.X, sample.y)
model.plot(ax=right).set(xlabel="x", title="Five quantile curves from one call")
figure.savefig(output_file("readme.png"), dpi=100)
