"""The EM engine: marginal maximum likelihood for every family with a normal ability.

Two things make it converge in a tenth of plain EM's iterations. The posterior ability distribution
is re-standardised before each M-step (parameter expansion), which removes the slow drift of the
scale's origin and unit; and Anderson acceleration extrapolates what slow movement remains.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from irtlib.arrays import Bools, Floats, Ints
from irtlib.estimation.acceleration import Anderson
from irtlib.estimation.m_step import Step, m_step
from irtlib.estimation.priors import Penalty
from irtlib.families import MarginalCurves, NormalAbility, Quadrature
from irtlib.families.curves import MAX_SLOPE
from irtlib.responses import DataError
from irtlib.scoring import Patterns, Posteriors, node_spacing, posteriors

MAX_ITERATIONS = 500
TOLERANCE = 1e-6  # of twice the nats that one more step promises
SD_RANGE = (0.05, MAX_SLOPE)

_STANDARD = NormalAbility()
_REACH = 6.0  # standard deviations that the grid covers
_SETBACK = 0.1  # nats that a shortcut may lose before it is taken back
_PATIENCE = 40  # iterations; a fit that needs more goes on with strictly uphill steps


@dataclass(frozen=True, eq=False)
class Problem:
    """What is to be maximised, and over which values."""

    patterns: Patterns
    observed: Ints  # how often each table row occurs
    free: Bools  # [item, value]
    prior: Penalty | None = None
    free_sd: bool = False
    #: Keep the sample's abilities at mean 0 and variance 1, though the prior would move them.
    hold_scale: bool = False

    @cached_property
    def _unused(self) -> Ints:
        return (self.observed == 0).nonzero()[0]

    def grid(self, curves: MarginalCurves, sd: float) -> Quadrature:
        """Standard normal nodes that are close enough for these curves."""
        most_items = None if self.patterns.complete else int(self.patterns.answered.max())
        spacing = node_spacing(curves, NormalAbility(sd), most_items) / sd
        return _STANDARD.quadrature(spacing, _REACH)

    def e_step(self, curves: MarginalCurves, sd: float, grid: Quadrature) -> "Expectation | None":
        """None if the curves are impossible."""
        table = curves.log_probabilities(sd * grid.nodes)
        if not math.isfinite(table.sum()):
            return None
        posterior = posteriors(self.patterns, table, grid, count=True)
        log_likelihood, first, second = posterior.summaries.sum(axis=1).tolist()
        objective, persons = log_likelihood, len(self.patterns.rows)
        if len(self._unused):
            # A category that nobody used gets half a person, so that it stays possible.
            half = 0.5 * np.exp(grid.log_weights)
            posterior.counts[self._unused] += half
            objective += (table[self._unused] @ half).sum()
        if self.prior is not None:
            objective += self.prior.log_density(curves.values).sum()
        moments = first / persons, second / persons
        return Expectation(table, posterior, log_likelihood, objective, *moments)


class Expectation(NamedTuple):
    table: Floats
    posterior: Posteriors  # on the standard scale
    log_likelihood: float
    objective: float
    mean: float  # of all the posteriors together
    mean_square: float


@dataclass(frozen=True, eq=False)
class Solution:
    curves: MarginalCurves
    sd: float
    converged: bool
    posterior: Posteriors  # on the standard scale
    step: Step  # the step that would have come next
    log_likelihoods: list[float] = field(default_factory=list)


def run_em(
    problem: Problem,
    curves: MarginalCurves,
    sd: float = 1.0,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Solution:
    """Climb from `curves` and `sd` to the maximum."""
    grid, shape = problem.grid(curves, sd), curves.values.shape
    limits = np.where(problem.free, np.array(curves.bounds())[:, None], curves.values)
    sd_limits = SD_RANGE if problem.free_sd else (sd, sd)
    lower, upper = _as_point(limits[0], sd_limits[0]), _as_point(limits[1], sd_limits[1])
    point = _as_point(curves.values, sd)
    anderson, expand = Anderson(len(point)), True
    history: list[float] = []
    reached, undoable = -math.inf, False
    retreats: list[Floats] = []  # plainer steps to fall back on, the plainest first
    while True:
        curves, sd = curves.with_values(point[:-1].reshape(shape)), point.item(-1)
        expected = problem.e_step(curves, sd, grid)
        objective = -math.inf if expected is None else expected.objective
        setback = _SETBACK if len(history) <= _PATIENCE else 1e-9
        if not objective > reached - setback and retreats:
            anderson.forget()
            point = retreats.pop()
            if undoable and not retreats:  # the expanded step itself failed: redo it plainly
                expand, reached = False, -math.inf
            continue
        if expected is None or not math.isfinite(objective):
            raise DataError("The fit broke down: these data are too sparse for this model.")
        reached = objective
        history.append(expected.log_likelihood)

        # With a slope on its bound, the scale cannot be stretched without changing the model.
        steep = max(map(abs, curves.values[:, 0].tolist())) >= MAX_SLOPE
        expand &= not steep and (len(history) < _PATIENCE or problem.hold_scale)
        theta, next_sd, gain = _standardise(problem, curves, sd, grid, expected, expand)
        table = curves.log_probabilities(theta) if expand else expected.table
        step = m_step(curves, theta, table, expected.posterior.counts, limits, problem.prior)
        converged = step.gain + gain < tolerance
        stopped = len(history) >= max_iterations
        result = _as_point(step.values, next_sd)

        if (converged or len(history) == 3) and not stopped:
            finer = problem.grid(curves, sd)
            if len(finer.nodes) > len(grid.nodes):
                grid, point, reached, retreats = finer, result, -math.inf, []
                anderson.forget()
                continue
        if converged or stopped:
            return Solution(curves, sd, converged, expected.posterior, step, history)

        undoable = expand and not problem.hold_scale
        retreats = [point] if undoable else []
        weights = _as_point(step.information.diagonal(0, 1, 2), len(problem.patterns.rows))
        guess, point = anderson.propose(point, result, weights), result
        if guess is not None:
            retreats.append(result)
            point = np.minimum(np.maximum(guess, lower), upper)


def _as_point(values: Floats, sd: float) -> Floats:
    """One vector: the curves' values, then the ability's standard deviation."""
    return np.concatenate((values.ravel(), (sd,)))


def _standardise(
    problem: Problem,
    curves: MarginalCurves,
    sd: float,
    grid: Quadrature,
    expected: Expectation,
    expand: bool,
) -> tuple[Floats, float, float]:
    """The abilities for the M-step, the next standard deviation, and the gain from changing it."""
    if not (expand or problem.free_sd):
        return grid.nodes, sd, 0.0
    persons, mean, square = len(problem.patterns.rows), expected.mean, expected.mean_square
    if problem.free_sd:
        shift = mean if expand else 0.0
        next_sd = min(max(sd * (square - shift**2) ** 0.5, SD_RANGE[0]), SD_RANGE[1])
        return sd * (grid.nodes - shift), next_sd, 2 * persons * (next_sd / sd - 1) ** 2
    excess = square - 1
    if problem.prior is not None and not problem.hold_scale:
        # Priors on slopes and intercepts hold the optimum a little away from mean 0, variance 1.
        slopes = curves.values[:, 0]
        pull, curvature = problem.prior.derivatives(curves.values)
        stiffness = curvature.diagonal(0, 1, 2)
        pulls, weights = slopes @ pull[:, :2], persons + slopes**2 @ stiffness[:, :2]
        excess, mean = (persons * np.array([excess, mean]) + pulls) / weights
    return (grid.nodes - mean) / max(1 + excess - mean**2, 0.05) ** 0.5, sd, 0.0
