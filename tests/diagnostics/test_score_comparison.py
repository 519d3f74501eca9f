"""Score comparisons against SciPy, and against what theory says of ranks."""

import numpy as np
import pytest
import scipy

import irtlib


@pytest.fixture(scope="module")
def nat():
    return irtlib.load_dataset("nat2018")


def test_rank_correlations_are_spearmans(nat):
    model = irtlib.fit_os(nat)
    agreement = irtlib.compare_scores({"os": model}, nat).agreement()
    expected = scipy.stats.spearmanr(nat.sum_scores(), model.score(nat)["theta"]).statistic
    assert agreement.loc[("sum", "os"), "spearman"] == pytest.approx(expected)


def test_equal_slopes_and_the_scoring_method_move_nobody(nat):
    gpc = irtlib.fit_gpc(nat)
    models = {"pcm": irtlib.fit_pcm(nat), "gpc": gpc, "ml": gpc}
    compared = irtlib.compare_scores(models, nat, {"ml": "ml"})
    moves = compared.agreement()["largest_move"]
    assert moves["sum", "pcm"] == 0 and moves["gpc", "ml"] < 0.11 and moves["sum", "gpc"] > 5
    assert compared.percent["ml"].std() > compared.percent["gpc"].std()


def test_densities_are_reflected_gaussian_kernels(nat):
    compared = irtlib.compare_scores({"os": irtlib.fit_os(nat)}, nat)
    scores, grid = compared.percent["os"].to_numpy(), np.arange(101)[:, None]
    naive = scipy.stats.norm.pdf(grid, np.r_[scores, -scores, 200 - scores], 3).mean(axis=1) * 3
    np.testing.assert_allclose(compared.densities()["os"], naive, atol=1e-4)


def test_options_are_summed_by_the_key_and_silent_persons_left_out():
    chosen = irtlib.load_dataset("sat2022_verbal", options=True).take(slice(1500))
    data = irtlib.Responses(np.vstack([chosen.scores, np.full((1, 80), -1)]), chosen.codebook)
    compared = irtlib.compare_scores({"os": irtlib.fit_os(data), "gpc": irtlib.fit_gpc(data)}, data)
    answered = (data.scores >= 0).any(axis=1)
    np.testing.assert_allclose(compared.percent["sum"], data.sum_scores()[answered] / 0.8)
    assert compared.percentile.notna().all(axis=None)
