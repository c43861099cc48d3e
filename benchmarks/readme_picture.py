"""Draws the README's picture to output/readme.png: python -m benchmarks.readme_picture"""

import matplotlib.pyplot as plt

import kqpath

from .measure import output_file

engel = kqpath.datasets.load_engel()
labels = {"xlabel": engel.feature_names[0], "ylabel": engel.target_name}
figure, (left, middle, right) = plt.subplots(1, 3, figsize=(13, 3.7), layout="constrained")
path = kqpath.solution_path(engel.X, engel.y)
path.plot(left)
path.select().plot(middle).set(**labels)
model = kqpath.KernelQuantileRegressor([0.05, 0.25, 0.5, 0.75, 0.95]).fit(engel.X, engel.y)
model.plot(ax=right).set(**labels, title="Five quantile curves from one call")
figure.savefig(output_file("readme.png"), dpi=90)
