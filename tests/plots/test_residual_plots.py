"""Residual plots draw the numbers that they are given."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import irtlib
from irtlib.plots import plot_lineup, plot_observed, plot_residuals


@pytest.fixture(scope="module")
def tested():
    data = irtlib.load_dataset("nat2018")
    yield irtlib.residual_test(irtlib.fit_gpc(data), data, simulations=19)
    plt.close("all")


def band_range(ax):
    heights = np.concatenate([path.vertices[:, 1] for path in ax.collections[0].get_paths()])
    return heights.min(), heights.max()


def test_sparse_points_are_faint_and_the_band_is_the_envelope(tested):
    found, (low, high) = tested.residuals, tested.envelope()
    ax = plot_residuals(tested, found.model.items[2])
    solid, faint = ax.lines[-2:]
    assert np.array_equal(solid.get_ydata(), found.z[2, ~found.sparse[2]])
    assert len(faint.get_ydata()) == found.sparse[2].sum() > 0 and faint.get_alpha() < 1
    assert band_range(ax) == (np.nanmin(low[2]), np.nanmax(high[2]))


def test_observed_means_lie_on_a_band_of_two_errors(tested):
    found, ax = tested.residuals, plt.subplots()[1]
    usable = ~found.sparse[0]
    assert plot_observed(found, 0, ax=ax) is ax
    assert np.array_equal(ax.lines[1].get_ydata(), found.observed[0, usable])
    assert band_range(ax)[1] == (found.expected + 2 * found.error)[0, usable].max()


def test_the_lineup_shows_the_real_panel_where_it_says(tested):
    axes = plot_lineup(tested, 5, panels=10, seed=3)
    ax = axes[tested.lineup(5, panels=10, seed=3)[1] - 1]
    usable = ~tested.residuals.sparse[5]
    assert len(ax.figure.axes) == 10
    assert np.array_equal(ax.lines[-1].get_ydata()[usable], tested.residuals.z[5, usable])
