"""Binned fit, a grid of optimal scoring settings, and score distributions."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap

from irtlib.diagnostics import BinnedProportions
from irtlib.plots.curves import plot_item
from irtlib.plots.style import COLORS, category_colors


def plot_binned_item(
    proportions: BinnedProportions, item: str, *, legend: bool = True, ax: Axes | None = None
) -> Axes:
    """An item's curves along percent arc length, with its bins as `plot_bins` draws them."""
    ax = plot_item(proportions.model, item, axis="arc", legend=legend, ax=ax)
    table = proportions.to_frame().xs(item).reset_index()
    drawn = ax.lines[-table["score"].nunique() :]
    return plot_bins(table, colors=[str(line.get_color()) for line in drawn], ax=ax)


def plot_bins(
    table: pd.DataFrame, *, colors: list[str] | None = None, ax: Axes | None = None
) -> Axes:
    """One item's observed (open) and expected (filled) shares, joined by a line in each bin.

    `table` has the columns `score`, `arc_percent`, `observed` and `expected`.
    """
    ax = ax or plt.subplots()[1]
    scores = table.groupby("score", sort=False)
    for (_, rows), color in zip(scores, colors or category_colors(len(scores)), strict=True):
        across = rows["arc_percent"]
        ax.vlines(across, rows["expected"], rows["observed"], color=color, linewidth=0.8)
        ax.plot(across, rows["observed"], "o", color=color, markerfacecolor="white", markersize=5.5)
        ax.plot(across, rows["expected"], "o", color=color, markersize=3)
    ax.set(xlabel="Arc length (% of the test's)", ylabel="Probability", ylim=(-0.02, 1.02))
    return ax


def plot_os_grid(
    gains: pd.Series, *, reach: float | None = None, decimals: int = 0, ax: Axes | None = None
) -> Axes:
    """OS's gain over the GPC, indexed by (bins, knots, order), in the colour of the better model.

    The colours are deepest at a gain of plus or minus `reach`; every cell has its figure.
    """
    ax = ax or plt.subplots()[1]
    table = gains.unstack("bins").sort_index(axis=1)
    table = table.loc[sorted(table.index, key=lambda spline: (sum(spline), spline))]
    values = table.to_numpy(float)
    reach = reach or float(np.nanquantile(np.abs(values), 0.75)) or 1.0
    shades = LinearSegmentedColormap.from_list("gain", [COLORS["gpc"], "white", COLORS["os"]])
    ax.imshow(values, cmap=shades, norm=CenteredNorm(0, reach), aspect="auto", alpha=0.6)
    for row, column in np.argwhere(np.isfinite(values)):
        text = f"{values[row, column]:z,.{decimals}f}".replace("-", "−")
        ax.text(column, row, text, ha="center", va="center", fontsize=8)
    ax.set_xticks(range(table.shape[1]), [f"{bins:g}" for bins in table.columns])
    ax.set_yticks(range(len(table)), [f"{knots:g}, {order:g}" for knots, order in table.index])
    ax.set(xlabel="Bins", ylabel="Knots, order")
    ax.grid(False)
    return ax


def plot_score_densities(
    densities: pd.DataFrame,
    means: "Mapping[str, float] | pd.Series",
    *,
    labels: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The columns of `ScoreComparison.densities`, each with a vertical line at its mean."""
    ax = ax or plt.subplots()[1]
    for name in densities.columns:
        label = (labels or {}).get(name, name)
        (line,) = ax.plot(densities.index, densities[name], color=COLORS.get(name), label=label)
        ax.axvline(means[name], color=line.get_color(), linewidth=1, linestyle="--")
    ax.set(xlabel="Score (% of the maximum)", ylabel="Density", xlim=(0, 100), ylim=(0, None))
    return ax
