"""Figures 1-7. Every sample has the seed 0, and every fit is tuned by GACV."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import kqpath
from kqpath import datasets

from ..real_data import read_table
from .tuning import PAPER_INTERCEPTS, PENALTIES, tune

TITLES = {"squared_norm": "Squared norm", "l1": "L1 (data sparsity)"}


def draw_all(folder: Path | None, output: Path) -> None:
    """Figures 6 and 7 need the data folder."""
    figures = [constraint_sets(), one_peak(), three_peaks(), wave(), coefficient_paths()]
    if folder is not None:
        figures += [motorcycle(folder), salaries(folder)]
    for number, figure in enumerate(figures, start=1):
        figure.savefig(output / f"figure{number}.png", dpi=80)


def constraint_sets() -> Figure:
    figure, axes = _panels(1, 2, 3.4, 3.4)
    a, b = np.meshgrid(*[np.linspace(-1.4, 1.4, 281)] * 2)
    sizes = [a**2 + 0.6 * a * b + b**2, abs(a) + abs(b)]
    for ax, size, title in zip(axes, sizes, TITLES.values(), strict=True):
        ax.contourf(a, b, size, levels=[0, 1], colors="C0", alpha=0.15)
        ax.contour(a, b, size, levels=[1], colors="C0")
        ax.axhline(0, color="0.6", linewidth=0.7)
        ax.axvline(0, color="0.6", linewidth=0.7)
        ax.set(title=title, xlabel=r"$\alpha_1$", ylabel=r"$\alpha_2$", aspect="equal")
    return figure


def one_peak() -> Figure:
    rng = np.random.default_rng(0)
    sample = datasets.example1(random_state=rng)
    return _curves(sample, sample.signal(sample.X) + rng.uniform(-2, 2, len(sample.y)))


def wave() -> Figure:
    sample = datasets.example3(random_state=0)
    return _curves(sample, sample.y)


def three_peaks() -> Figure:
    sample = datasets.example2(random_state=0)
    mesh, rows = _mesh(np.array([[-3, -3], [3, 3]]))
    surfaces = {"True median": sample.signal(rows)}
    for penalty, fit in _fits(sample.X, sample.y, 0.5, "gaussian").items():
        surfaces[_title(penalty, fit)] = fit.predict(rows)
    figure, axes = _panels(1, 3, 3.9, 3.8, projection="3d")
    for ax, (title, heights) in zip(axes, surfaces.items(), strict=True):
        ax.plot_surface(*mesh, heights.reshape(mesh[0].shape), cmap="viridis", vmin=-1, vmax=10)
        ax.set(title=title, zlim=(-2, 10), xlabel="$x_1$", ylabel="$x_2$")
    return figure


def coefficient_paths() -> Figure:
    sample = datasets.example1(random_state=0)
    path = kqpath.solution_path(sample.X, sample.y, kernel="laplacian", bandwidth=1.0)
    figure, ax = _panels(1, 1, 7, 4.2)
    path.plot(ax, max_s=20, labelled=5)
    return figure


def motorcycle(folder: Path) -> Figure:
    X, y = read_table(folder / "mcycle.csv")
    grid = np.linspace(X.min(), X.max(), 400)[:, None]
    figure, axes = _panels(1, 2, 5.2, 3.8)
    for ax, quantile in zip(axes, (0.5, 0.1), strict=True):
        ax.scatter(X, y, s=12, color="0.65")
        for title, curve in _predictions_in_units(X, y, quantile, grid).items():
            ax.plot(grid, curve, "-" if title.startswith("L1") else "--", label=title)
        ax.set(title=f"Quantile {quantile}", xlabel="time (ms)", ylabel="acceleration (g)")
        ax.legend(fontsize="small", loc="lower right")
    return figure


def salaries(folder: Path) -> Figure:
    table = pd.read_csv(folder / "baseball.csv")
    X, y = table[["HmRun", "Years"]].to_numpy(float), table["Salary"].to_numpy(float)
    mesh, rows = _mesh(X)
    figure, axes = _panels(3, 2, 4.8, 3.1)
    for pair, quantile in zip(axes, (0.25, 0.5, 0.75), strict=True):
        surfaces = _predictions_in_units(X, y, quantile, rows)
        levels = np.histogram_bin_edges(list(surfaces.values()), 14)
        for ax, (title, heights) in zip(pair, surfaces.items(), strict=True):
            filled = ax.contourf(*mesh, heights.reshape(mesh[0].shape), levels=levels)
            ax.scatter(*X.T, s=4, color="white", linewidths=0)
            ax.set(title=title, xlabel="home runs", ylabel="years played")
        figure.colorbar(filled, ax=pair, label=f"salary ($1000), quantile {quantile}", format="%d")
    return figure


def _curves(sample: datasets.Sample, y: np.ndarray) -> Figure:
    figure, axes = _panels(1, 2, 5.2, 3.8)
    axes[1].sharey(axes[0])
    grid = np.linspace(sample.X.min(), sample.X.max(), 400)[:, None]
    for ax, (penalty, fit) in zip(axes, _fits(sample.X, y, 0.5, "laplacian").items(), strict=True):
        ax.plot(grid, sample.signal(grid), ":", color="black", label="true median")
        fit.plot(ax, label="fit").set_title(_title(penalty, fit))
        ax.get_legend().remove()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def _fits(X: np.ndarray, y: np.ndarray, quantile: float, kernel: str) -> dict[str, kqpath.Fit]:
    return {p: tune(X, y, quantile, kernel, p, PAPER_INTERCEPTS[p])["gacv"] for p in PENALTIES}


def _predictions_in_units(
    X: np.ndarray, y: np.ndarray, quantile: float, rows: np.ndarray
) -> dict[str, np.ndarray]:
    """Fit on standardised data, and predict `rows` in the units of y."""
    X, rows = ((values - X.mean(axis=0)) / X.std(axis=0) for values in (X, rows))
    fits = _fits(X, (y - y.mean()) / y.std(), quantile, "gaussian")
    return {_title(p, fit): y.mean() + y.std() * fit.predict(rows) for p, fit in fits.items()}


def _title(penalty: str, fit: kqpath.Fit) -> str:
    return f"{TITLES[penalty]}: {len(fit.support)} centres"


def _mesh(X: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    mesh = np.meshgrid(*np.linspace(X.min(axis=0), X.max(axis=0), 50).T)
    return mesh, np.column_stack([axis.ravel() for axis in mesh])


def _panels(rows: int, columns: int, width: float, height: float, **axes: str) -> tuple:
    figure = Figure(figsize=(columns * width, rows * height), layout="constrained")
    return figure, figure.subplots(rows, columns, subplot_kw=axes)
