import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import irtlib
from irtlib import plots

NAMES = ["_first", r"$\a{$"]
SLOPES, DIFFICULTIES = np.array([0.8, 2.0]), np.array([-1.0, 0.5])


@pytest.fixture(autouse=True)
def no_open_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def model():
    return irtlib.model_from_parameters(
        "2pl", pd.DataFrame({"a": SLOPES, "b": DIFFICULTIES}, NAMES)
    )


def right(theta):
    return 1 / (1 + np.exp(-SLOPES * (theta[:, None] - DIFFICULTIES)))


@pytest.mark.parametrize(
    ("plot", "which", "formula"),
    [
        (plots.plot_item, 1, lambda p: p[:, 1]),
        (plots.plot_surprisal, NAMES[1], lambda p: -np.log2(p[:, 1])),
        (plots.plot_information, None, lambda p: (p * (1 - p)) @ SLOPES**2),
        (plots.plot_information, [0, 1], lambda p: 4 * p[:, 1] * (1 - p[:, 1])),
        (plots.plot_expected_score, None, lambda p: p.sum(axis=1)),
        (plots.plot_expected_score, NAMES[0], lambda p: p[:, 0]),
    ],
)
def test_the_last_line_follows_the_formula(model, plot, which, formula):
    _, ax = plt.subplots()
    assert plot(model, which, ax=ax) is ax
    theta, height = ax.lines[-1].get_data()
    np.testing.assert_allclose(height, formula(right(theta)), atol=1e-6)
    ax.figure.canvas.draw()  # fails if a name is taken for a formula


def test_names_reach_the_legend_as_they_are(model):
    legend = plots.plot_information(model, NAMES).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == NAMES


def test_arc_length_is_distance_along_the_drawn_surprisals(model):
    lines = [line for item in NAMES for line in plots.plot_surprisal(model, item, axis="arc").lines]
    steps = np.linalg.norm(np.diff([line.get_ydata() for line in lines]), axis=0)
    np.testing.assert_allclose(lines[0].get_xdata()[1:], 100 * steps.cumsum() / steps.sum(), 1e-3)


def test_an_option_level_plot_marks_the_key():
    data = irtlib.load_dataset("sat2022_verbal", options=True).take(np.arange(600))
    ax = plots.plot_item(irtlib.fit_os(data), 0)
    marked = [line.get_label().endswith("(right)") for line in ax.lines]
    assert np.flatnonzero(marked).tolist() == [data.codebook.key[0]]
    assert ax.lines[0].get_xdata()[[0, -1]].tolist() == [0, 100]


def test_a_wrong_item_or_axis_is_named(model):
    with pytest.raises(irtlib.DataError, match="no item 'third'"):
        plots.plot_item(model, "third")
    with pytest.raises(irtlib.DataError, match="Unknown axis"):
        plots.plot_item(model, 0, axis="percent")
