"""The figures of a test report: Wright map, conditional error, Q3 and person fit."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import scipy
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from numpy.typing import ArrayLike

from irtlib.diagnostics import median_thresholds
from irtlib.models import Model
from irtlib.plots.style import COLORS, category_colors

_MOST_LABELS = 40
_LONGEST_LABEL = 14


def short_label(name: str, length: int = _LONGEST_LABEL) -> str:
    """An item's name, cut to fit on an axis."""
    return name if len(name) <= length else name[: length - 1] + "…"


def plot_wright_map(model: Model, theta: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Persons' scores `theta` on the left, and items' `median_thresholds` on the same scale.

    Items run from easy to hard. A threshold beyond the scale is an arrowhead at its edge.
    """
    ax = ax or plt.subplots()[1]
    scores = np.asarray(theta, dtype=float)
    scores = scores[np.isfinite(scores)]
    low, high = model.ability.from_standard(np.array([-4.0, 4.0]))
    low, high = scores.min(initial=low), scores.max(initial=high)
    thresholds = median_thresholds(model)
    by_item = thresholds.groupby("item", sort=False)
    order = by_item.mean().sort_values(kind="stable").index
    across = order.get_indexer(thresholds.index.get_level_values("item"))
    steps, heights = by_item.cumcount().to_numpy(), thresholds.to_numpy()

    counts, edges = np.histogram(scores, bins=32, range=(low, high))
    width, edge = 0.3 * len(order), -0.5 - 0.02 * len(order)
    lengths = -width * counts / max(1, counts.max())
    ax.barh(edges[:-1], lengths, np.diff(edges), edge, align="edge", color=COLORS[model.name])
    ax.axvline(edge, color=COLORS["data"], linewidth=0.8)

    size = 30 if len(order) <= _MOST_LABELS else 12 if len(order) <= 200 else 3
    spans = by_item.agg(["min", "max"]).loc[order].clip(low, high)
    ax.vlines(range(len(order)), spans["min"], spans["max"], color="#cccccc", linewidth=0.8)
    for step, color in enumerate(category_colors(steps.max() + 1)):
        inside = (heights >= low) & (heights <= high)
        for marker, where in (("o", inside), ("v", heights < low), ("^", heights > high)):
            own = where & (steps == step)
            label = str(step + 1) if marker == "o" else None
            shown = heights[own].clip(low, high)
            ax.scatter(across[own], shown, size, color, marker=marker, label=label, zorder=3)
    if 0 < steps.max() < 10:
        ax.legend(title="Step", loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0)
    _name_items(ax.xaxis, order, rotation=90)
    ax.set(xlabel="Persons (left) and items, from easy to hard (right)", ylabel="Ability θ")
    ax.grid(False, axis="x")
    return ax


def plot_conditional_error(errors: pd.DataFrame, *, ax: Axes | None = None, **line: str) -> Axes:
    """The table of `error_by_score`: the median error, in a band that holds 80% of persons."""
    ax = ax or plt.subplots()[1]
    drawn = ax.plot(errors["theta"], errors["se"], "o-", **line)[0]  # type: ignore[arg-type]
    color = drawn.get_color()
    ax.fill_between(errors["theta"], errors["low"], errors["high"], color=color, alpha=0.2, lw=0)
    ax.set(xlabel="Ability θ", ylabel="Standard error", ylim=(0, 1.15 * errors["high"].max()))
    return ax


def plot_q3(q3: pd.DataFrame, *, reach: float = 0.4, ax: Axes | None = None) -> Axes:
    """A matrix from `q3`, deepest in colour at plus or minus `reach`; grey where it is empty."""
    ax = ax or plt.subplots()[1]
    values = np.where(np.eye(len(q3), dtype=bool), np.nan, q3.to_numpy())
    shades = plt.get_cmap("RdBu_r").with_extremes(bad="#cccccc")
    image = ax.imshow(values, cmap=shades, vmin=-reach, vmax=reach, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="Correlation of residuals", extend="both", shrink=0.8)
    if _name_items(ax.xaxis, q3.columns, rotation=90) and _name_items(ax.yaxis, q3.index):
        ax.set(xlabel="Item", ylabel="Item")
    else:
        ax.xaxis.set_major_locator(plt.MaxNLocator(integer=True))
        ax.set(xlabel="Item's position, from 0", ylabel="Item's position, from 0")
    ax.grid(False)
    return ax


def plot_person_fit(lz: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """A histogram of a column of `person_fit`, under the standard normal curve.

    The two end bars also hold everyone beyond them.
    """
    ax = ax or plt.subplots()[1]
    values, edges = np.asarray(lz, dtype=float), np.linspace(-5, 4, 37)
    values = values[np.isfinite(values)].clip(edges[0], edges[-1])
    ax.hist(values, edges.tolist(), color="#b5bcc4", label="persons")
    grid = np.linspace(edges[0], edges[-1], 200)
    expected = len(values) * (edges[1] - edges[0]) * scipy.stats.norm.pdf(grid)
    ax.plot(grid, expected, color=COLORS["truth"], label="standard normal")
    ax.set(xlabel="Standardised log-likelihood of the responses", ylabel="Persons")
    ax.legend(loc="upper left")
    return ax


def _name_items(axis: Axis, items: pd.Index, rotation: float = 0) -> bool:
    """Label the ticks with the items' names if there is room, and say whether there was."""
    labels = [short_label(item) for item in items] if len(items) <= _MOST_LABELS else []
    axis.set_ticks(range(len(labels)), labels, rotation=rotation, fontsize=8, parse_math=False)
    return bool(labels)
