"""The parametric models against R mirt 1.46.1, whose output tests/reference/mirt_models.R made.

Where the two differ, a naive calculation from the definition settles it.
"""

import numpy as np
import pytest
from scipy import optimize, special, stats

import irtlib

PLAIN = ["rasch", "2pl", "3pl", "pcm", "graded"]
SAME_ERRORS = [*PLAIN, *(f"{name}_gaps" for name in PLAIN), "3pl_fixed", "3pl_logit"]
LOG_NORMAL = ["2pl_priors", "3pl_lognormal"]
GRID = np.linspace(-7, 7, 71)


def mirt_parameters(case):
    """mirt's estimates and errors as tables like ours, with guessing off the logit scale."""
    ours = case.model.parameters_as("intercept")
    names = {"a1": "a", "logit(g)": "c", "d": "d" if "d" in ours else "d1"}
    rows = case.table("parameters").replace({"parameter": names})
    guess = rows["parameter"] == "c"
    rows.loc[guess, "estimate"] = special.expit(rows["estimate"][guess])
    rows.loc[guess, "se"] *= (rows["estimate"] * (1 - rows["estimate"]))[guess]
    wide = rows.pivot(index="item", columns="parameter")
    return wide["estimate"].reindex_like(ours), wide["se"].reindex_like(ours)


def right_chances(values, theta):
    """[item, ability], from rows of a, d and perhaps c."""
    guess = values[:, 2:] if values.shape[1] > 2 else 0.0
    return guess + (1 - guess) * special.expit(values[:, :1] * theta + values[:, 1:2])


def marginal_log_likelihood(values, right):
    chances, weights = right_chances(values, GRID), stats.norm.pdf(GRID) * (GRID[1] - GRID[0])
    return np.log(
        np.exp(right @ np.log(chances) + (1 - right) @ np.log1p(-chances)) @ weights
    ).sum()


@pytest.mark.parametrize("name", [*SAME_ERRORS, *LOG_NORMAL])
def test_estimates(mirt_case, name):
    case = mirt_case(name)
    fit = case.table("fits").iloc[0]
    assert case.model.converged and fit["converged"]
    assert case.model.log_likelihood(case.data) == pytest.approx(fit["log_likelihood"], abs=0.01)
    assert case.model.ability.sd**2 == pytest.approx(fit["variance"], abs=0.002)
    ours = case.model.parameters_as("intercept")
    np.testing.assert_allclose(ours, mirt_parameters(case)[0], atol=0.002)


@pytest.mark.parametrize("name", SAME_ERRORS)
def test_standard_errors(mirt_case, name):
    case = mirt_case(name)
    errors = irtlib.standard_errors(case.model, case.data, "intercept")
    np.testing.assert_allclose(errors, mirt_parameters(case)[1], rtol=0.005)
    of_variance = 2 * case.model.ability.sd * errors.attrs.get("sd", np.nan)
    np.testing.assert_allclose(of_variance, case.table("fits")["variance_se"][0], rtol=0.005)


@pytest.mark.filterwarnings("ignore::irtlib.DataWarning")
def test_the_3pl_without_priors(mirt_case):
    # Two guessing parameters belong on the boundary, which mirt's logits approach but never reach.
    case = mirt_case("3pl_no_priors")
    gain = case.model.log_likelihood(case.data) - case.table("fits")["log_likelihood"][0]
    assert case.model.converged and 0 <= gain < 0.05
    ours = case.model.parameters_as("intercept")
    np.testing.assert_allclose(ours, mirt_parameters(case)[0], atol=0.05)


@pytest.mark.parametrize("method", ["eap", "map", "ml", "wle"])
@pytest.mark.parametrize("name", ["rasch", "graded", "graded_gaps", "3pl", "3pl_gaps"])
def test_scores(mirt_case, name, method):
    case = mirt_case(name)
    theirs = case.table("scores").query("method == @method")
    ours = case.model.score(case.data[: len(theirs)], method)
    if name.startswith("3pl") and method == "wle":
        check_warm_against_jeffreys(case, ours["theta"], theirs["theta"])
    else:
        np.testing.assert_allclose(ours["theta"], theirs["theta"], atol=0.002)
        finite = np.isfinite(ours["theta"]).to_numpy()
        np.testing.assert_allclose(ours["se"][finite], theirs["se"][finite], atol=0.002)


def check_warm_against_jeffreys(case, ours, theirs):
    """Ours solves Warm's equation, L' + J / 2I = 0. mirt's has I' for J, which differs here."""

    def equations(theta, right):
        seen = ~np.isnan(right)
        values, step = case.model.curves.values[seen], 1e-3
        below, p, above = right_chances(values, theta + step * np.array([-1, 0, 1])).T
        slope, bend, variance = (above - below) / (2 * step), (above - 2 * p + below), p * (1 - p)
        information, j = (slope**2 / variance).sum(), (slope * bend / step**2 / variance).sum()
        rise = 2 * j - (slope**3 * (1 - 2 * p) / variance**2).sum()
        return ((right[seen] - p) * slope / variance).sum() + np.array([j, rise]) / information / 2

    for right, *estimates in zip(case.data.to_numpy(float), ours, theirs, strict=False):
        for which, theta in enumerate(estimates):
            root = optimize.newton(lambda t, r=right, w=which: equations(t, r)[w], theta, tol=1e-5)
            assert root == pytest.approx(theta, abs=0.002)


def test_mirts_own_beta_prior_stops_short_of_the_mode(mirt_case):
    case = mirt_case("3pl_expbeta")

    def log_posterior(values):
        a, d, c = values.T
        prior = stats.norm(1.5, 1).logpdf(a) + stats.norm(0, 3).logpdf(d)
        prior += stats.beta(5, 17).logpdf(c)
        return marginal_log_likelihood(values, case.data.to_numpy(float)) + prior.sum()

    ours, theirs = case.model.curves.values, mirt_parameters(case)[0].to_numpy()
    assert log_posterior(ours) > log_posterior(theirs) + 5
    gradient = optimize.approx_fprime(ours.ravel(), lambda v: log_posterior(v.reshape(-1, 3)), 1e-6)
    assert np.abs(gradient).max() < 0.05


def test_errors_under_a_log_normal_prior_follow_the_posteriors_curvature(mirt_case):
    """mirt's errors of the slopes differ from this by up to a fifth."""
    case = mirt_case("2pl_priors")
    right, weights = case.data.to_numpy(float), stats.norm.pdf(GRID)

    def gradient(flat):
        values = flat.reshape(-1, 2)
        chances, (a, d) = right_chances(values, GRID), values.T
        posterior = np.exp(right @ np.log(chances) + (1 - right) @ np.log1p(-chances)) * weights
        posterior /= posterior.sum(axis=1, keepdims=True)
        excess = right.T @ posterior - chances * posterior.sum(axis=0)
        by_slope = excess @ GRID - (1 + np.log(a) / 0.25**2) / a
        return np.column_stack([by_slope, excess.sum(axis=1) - d]).ravel()

    hessian = optimize.approx_fprime(case.model.curves.values.ravel(), gradient, 1e-6)
    naive = np.sqrt(np.diag(np.linalg.inv(-hessian))).reshape(-1, 2)
    errors = irtlib.standard_errors(case.model, case.data, "intercept")
    np.testing.assert_allclose(errors, naive, rtol=0.002)
