"""The recovery study's plots draw the figures that they are given."""

from matplotlib.figure import Figure

from irtlib import plots, studies


def test_a_second_population_on_the_same_axes_is_not_cut_off():
    ax, model = Figure().subplots(), studies.sat2014_truth()[1]
    for population in ("normal", "skewed"):
        density, ends = studies.population_on_scale(model, population)
        plots.plot_population(density, ends, ax=ax)
    low, high = ax.get_ylim()
    assert low == 0 and high > density.max()
    assert [text.get_text() for text in ax.texts[2:]] == [f"{share:.1%}" for share in ends]


def test_each_model_gets_a_line_of_its_own_rows():
    scenario = "population == 'normal' and persons == 1000 and items == 30 and os_share == 0"
    curves = studies.stored_results("recovery")["recovery_curves"].query(scenario)
    ax = plots.plot_recovery_curves(curves, "rmse", ax=Figure().subplots())
    drawn = {line.get_label(): list(line.get_ydata()) for line in ax.lines}
    assert drawn == curves.groupby("model")["rmse"].agg(list).to_dict()
