"""Item and person statistics against R mirt 1.46.1: see tests/reference/mirt_models.R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import irtlib

COMPLETE = ["rasch", "2pl", "3pl", "gpc", "graded"]
ALL = [*COMPLETE, "2pl_gaps", "graded_gaps"]


@pytest.mark.parametrize("name", COMPLETE)
def test_s_x2(mirt_case, name):
    case = mirt_case(name)
    ours, theirs = irtlib.s_x2(case.model, case.data), case.table("item_fit")
    assert_allclose(ours["s_x2"], theirs["s_x2"], atol=0.02)
    # For the Rasch model mirt takes off two; test_item_fit.py shows that one is right.
    assert_allclose(ours["df"], theirs["df"] + (name == "rasch"))
    if name != "rasch":
        assert_allclose(ours["p_value"], theirs["p_value"], atol=0.002)


@pytest.mark.parametrize("name", ALL)
def test_infit_and_outfit(mirt_case, name):
    case = mirt_case(name)
    ours, theirs = irtlib.mean_squares(case.model, case.data, "eap"), case.table("item_fit")
    assert_allclose(ours["infit"], theirs["infit"], atol=0.002)
    assert_allclose(ours["infit_z"], theirs["infit_z"], atol=0.02)
    # mirt's outfit departs from the definition where someone's response is all but certain.
    theta = case.model.score(case.data)["theta"]
    surest = case.model.probabilities(theta).max().groupby("item", sort=False).max()
    plain = (surest < 0.995).to_numpy()
    assert plain.sum() >= 5
    assert_allclose(ours["outfit"][plain], theirs["outfit"][plain], atol=0.001)
    assert_allclose(ours["outfit_z"][plain], theirs["outfit_z"][plain], atol=0.02)


@pytest.mark.parametrize("name", ALL)
def test_q3_and_lz(mirt_case, name):
    case = mirt_case(name)
    matrix = irtlib.q3(case.model, case.data).to_numpy()
    assert_allclose(matrix[np.triu_indices_from(matrix, 1)], case.table("q3")["q3"], atol=2e-4)
    theirs = case.table("lz")["lz"]
    assert_allclose(
        irtlib.person_fit(case.model, case.data)["lz"][: len(theirs)], theirs, atol=1e-3
    )


@pytest.mark.parametrize("name", ["2pl", "graded", "2pl_gaps", "graded_gaps"])
def test_classical_statistics(mirt_case, name):
    case = mirt_case(name)
    ours, theirs = irtlib.classical_statistics(case.data), case.table("classical")
    columns = ["answered", "mean", "sd"]
    if "gaps" not in name:  # nobody is complete in the others, and mirt gives no alpha
        columns += ["item_rest", "alpha_without"]
        assert irtlib.coefficient_alpha(case.data) == pytest.approx(theirs["alpha"][0], abs=1e-5)
    assert_allclose(ours[columns], theirs[columns], atol=1e-5)
    reliability = irtlib.score_reliability(case.model, case.data)
    assert reliability == pytest.approx(theirs["empirical"][0], abs=1e-4)
