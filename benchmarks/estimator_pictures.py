"""The picture of the estimator's plots in docs/estimator.md.

python -m benchmarks.estimator_pictures
"""

import matplotlib.pyplot as plt

from kqpath import KernelQuantileRegressor, datasets

from .measure import output_file


def main() -> None:
    train, test = (datasets.example1(n, "heteroscedastic_normal", n) for n in (1000, 2000))
    curves = KernelQuantileRegressor([0.05, 0.25, 0.5, 0.75, 0.95]).fit(train.X, train.y)
    peaks = datasets.example2(400, random_state=0)
    surface = KernelQuantileRegressor().fit(peaks.X, peaks.y)

    figure, axes = plt.subplots(2, 3, figsize=(14, 7.5), layout="constrained")
    curves.plot(ax=axes[0, 0]).set_title("Fan chart")
    sparse = KernelQuantileRegressor(kernel="gaussian").fit(train.X, train.y)
    sparse.plot_selection(ax=axes[0, 1]).set_title("Selection, in the sparse model")
    curves.plot_calibration(test.X, test.y, ax=axes[0, 2])
    surface.plot(ax=axes[1, 0]).set_title("Surface")
    for ax in surface.plot_effects(axes=axes[1, 1:]):
        ax.set_title(f"Effect of {ax.get_xlabel()}")
    figure.savefig(output_file("estimator.png"), dpi=90)


if __name__ == "__main__":
    main()
