"""The EM engine: marginal maximum likelihood for every family with a normal ability.

Two things make it converge in a tenth of plain EM's iterations. The posterior ability distribution
is re-standardised before each M-step (parameter expansion), which removes the slow drift of the
scale's origin and unit; and Anderson acceleration extrapolates what slow movement remains.
"""

from dataclasses import dataclass, field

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

    def grid(self, curves: MarginalCurves, sd: float) -> Quadrature:
        """Standard normal nodes that are close enough for these curves."""
        patterns = self.patterns
        most_items = None if patterns.complete else int(patterns.answered().max())
        spacing = node_spacing(curves, NormalAbility(sd), most_items) / sd
        return NormalAbility().quadrature(spacing, _REACH)

    def e_step(
        self, curves: MarginalCurves, sd: float, grid: Quadrature
    ) -> tuple[Floats, Posteriors, float]:
        """The table, the posteriors on the standard scale, and the objective."""
        table = curves.log_probabilities(sd * grid.nodes)
        if not np.isfinite(table.sum()):
            return table, Posteriors(*np.zeros((4, 0))), -np.inf
        posterior = posteriors(self.patterns, table, grid, count=True)
        objective = posterior.log_likelihood.sum()
        if not self.observed.all():
            # A category that nobody used gets half a person, so that it stays possible.
            unused, half = self.observed == 0, 0.5 * np.exp(grid.log_weights)
            posterior.counts[unused] += half
            objective += (table[unused] @ half).sum()
        if self.prior is not None:
            objective += self.prior.log_density(curves.values).sum()
        return table, posterior, float(objective)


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
    grid = problem.grid(curves, sd)
    free = np.append(problem.free, problem.free_sd)
    lower, upper = np.column_stack([np.tile(curves.bounds(), len(curves.values)), SD_RANGE])
    anderson, expand = Anderson(), True
    history: list[float] = []
    reached, undoable = -np.inf, False
    retreats: list[Floats] = []  # plainer steps to fall back on, the plainest first
    point = np.append(curves.values, sd)
    while True:
        curves, sd = curves.with_values(point[:-1].reshape(curves.values.shape)), float(point[-1])
        table, posterior, objective = problem.e_step(curves, sd, grid)
        setback = _SETBACK if len(history) <= _PATIENCE else 1e-9
        if not objective > reached - setback and retreats:
            anderson.forget()
            point = retreats.pop()
            if undoable and not retreats:  # the expanded step itself failed: redo it plainly
                expand, reached = False, -np.inf
            continue
        if not np.isfinite(objective):
            raise DataError("The fit broke down: these data are too sparse for this model.")
        reached = objective
        history.append(float(posterior.log_likelihood.sum()))

        # With a slope on its bound, the scale cannot be stretched without changing the model.
        steep = np.abs(curves.values[:, 0]).max() >= MAX_SLOPE
        expand &= not steep and (len(history) < _PATIENCE or problem.hold_scale)
        theta, next_sd, gain = _standardise(problem, curves, sd, grid, posterior, expand)
        if expand:
            table = curves.log_probabilities(theta)
        step = m_step(curves, theta, table, posterior.counts, problem.free, problem.prior)
        converged = step.gain + gain < tolerance
        stopped = len(history) >= max_iterations
        result = np.append(step.values, next_sd)

        if (converged or len(history) == 3) and not stopped:
            finer = problem.grid(curves, sd)
            if len(finer.nodes) > len(grid.nodes):
                grid, point, reached, retreats = finer, result, -np.inf, []
                anderson.forget()
                continue
        if converged or stopped:
            return Solution(curves, sd, converged, posterior, step, history)

        undoable = expand and not problem.hold_scale
        retreats = [point] if undoable else []
        point = result
        scale = np.sqrt(np.append(step.information.diagonal(0, 1, 2), len(posterior.mean)))
        guess = anderson.propose(np.append(curves.values, sd), result, scale)
        if guess is not None:
            retreats.append(result)
            point = np.where(free, guess.clip(lower, upper), result)


def _standardise(
    problem: Problem,
    curves: MarginalCurves,
    sd: float,
    grid: Quadrature,
    posterior: Posteriors,
    expand: bool,
) -> tuple[Floats, float, float]:
    """The abilities for the M-step, the next standard deviation, and the gain from changing it."""
    if not (expand or problem.free_sd):
        return grid.nodes, sd, 0.0
    persons = len(posterior.mean)
    mean = float(posterior.mean.sum()) / persons
    # Not a dot product: on long vectors BLAS starts threads that fight the kernels' own.
    square = float((posterior.variance + posterior.mean**2).sum()) / persons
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
