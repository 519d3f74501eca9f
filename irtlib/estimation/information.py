"""The observed information of the marginal likelihood, by Louis's identity.

It is the information that known abilities would give, less the posterior variance of each person's
score vector.
"""

from collections.abc import Callable

import numpy as np

from irtlib.arrays import Floats
from irtlib.compiled import split_rows
from irtlib.estimation.em import Problem
from irtlib.estimation.score_variance import ScoreFunctions, subtract_score_variance
from irtlib.families import MarginalCurves
from irtlib.responses import DataError
from irtlib.scoring import posterior_weights

_STEP = 1e-5
_WEIGHTS_AT_ONCE = 200_000  # persons x nodes
_SCORES_AT_ONCE = 8_000_000  # persons x values


def by_value(quantity: Callable[[MarginalCurves], Floats], curves: MarginalCurves) -> Floats:
    """Derivatives [row, value, ...] of a table in which each row depends on one item alone."""
    slopes = []
    for nudge in _STEP * np.eye(curves.columns):
        above, below = (quantity(curves.with_values(curves.values + s * nudge)) for s in (1, -1))
        slopes.append((above - below) / (2 * _STEP))
    return np.stack(slopes, axis=1)


def observed_information(
    problem: Problem, curves: MarginalCurves, sd: float, tolerance: float
) -> tuple[Floats, Floats]:
    """The lower triangle, over the `free` values in order and last the ability's sd if free.

    With it comes about how much too large its diagonal is, for a series cut at `tolerance`.
    """
    layout, free, patterns = curves.layout, problem.free, problem.patterns
    grid = problem.grid(curves, sd)
    theta = sd * grid.nodes
    expected = problem.e_step(curves, sd, grid)
    if expected is None:
        raise DataError("The model's curves give impossible probabilities.")
    posterior = expected.posterior

    def gradient(at: MarginalCurves) -> Floats:
        own = at.newton_terms(theta, at.log_probabilities(theta), posterior.counts)[0]
        return own if problem.prior is None else own + problem.prior.derivatives(at.values)[0]

    # Only the columns of free values are read, so a nudge may take any other out of its range.
    with np.errstate(invalid="ignore"):
        complete = -by_value(gradient, curves)
        jacobian = by_value(lambda at: at.log_probabilities(theta), curves)
    size, places = free.sum() + problem.free_sd, free.cumsum().reshape(free.shape) - 1
    information = np.zeros((size, size), order="F")  # the order in which LAPACK works in place
    item, left, right = (free[:, :, None] & free[:, None, :]).nonzero()
    information[places[item, left], places[item, right]] = complete[item, left, right]
    if problem.free_sd:
        information[-1, -1] = len(patterns.rows) * (3 * expected.mean_square - 1) / sd**2

    by_sd = (grid.nodes**2 - 1) / sd if problem.free_sd else None
    functions = ScoreFunctions(layout, jacobian, free, by_sd)
    shares = np.exp(grid.log_weights)
    weights = posterior_weights(patterns, expected.table, shares, posterior.log_likelihood)
    most = min(_WEIGHTS_AT_ONCE // len(theta), _SCORES_AT_ONCE // max(size, 1))
    excess = np.zeros(size)
    for part in split_rows(len(patterns.rows), 0, max(most, 2000)):
        persons = patterns.scores[part], weights(part)
        excess += subtract_score_variance(information, functions, *persons, tolerance)
    return information, excess
