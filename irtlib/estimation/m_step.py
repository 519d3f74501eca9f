"""The M-step that every family shares: one safeguarded Newton step an item."""

import math
from dataclasses import dataclass

import numpy as np

from irtlib.arrays import Bools, Floats, Ints
from irtlib.compiled import kernel
from irtlib.compiled.cholesky import factorise, solve
from irtlib.estimation.priors import Penalty
from irtlib.families import MarginalCurves

_LONGEST_STEP = 3.0
_SAFE_GAIN = 0.05  # a step that promises fewer nats than this is too short to overshoot
_SAFE_STEP = 0.02
_HALVINGS = 12
_IMMOVABLE = 1e100


@dataclass(frozen=True, eq=False)
class Step:
    values: Floats
    gain: float  # twice the nats that the step promised; zero at a maximum
    information: Floats  # [item, value, value], without the prior


def m_step(
    curves: MarginalCurves,
    theta: Floats,
    table: Floats,
    counts: Floats,
    free: Bools,
    prior: Penalty | None,
) -> Step:
    """Raise sum(counts * log-probabilities at `theta`) + log prior, moving only `free` values."""
    values = curves.values
    gradient, information = curves.newton_terms(theta, table, counts)
    curvature = information
    if prior is not None:
        pull, stiffness = prior.derivatives(values)
        gradient, curvature = gradient + pull, information + stiffness
    lower, upper = curves.bounds()
    step, gains = np.zeros(values.shape), np.zeros(len(values))
    limits = np.array([lower, upper])
    lower, upper = np.where(free, lower, values), np.where(free, upper, values)
    _newton(values.copy(), gradient, curvature, free, limits, curves.widths, step, gains)

    def objectives(at: Floats, log_probabilities: Floats) -> Floats:
        fit = curves.layout.sum_by_item(np.einsum("rq,rq->r", counts, log_probabilities))
        return np.asarray(fit if prior is None else fit + prior.log_density(at))

    proposal = (values + step).clip(lower, upper)
    # A step that is long for its gain follows a flat direction, where the quadratic model is poor.
    if gains.max() > _SAFE_GAIN or np.abs(step).max() > _SAFE_STEP:
        before = objectives(values, table) - 1e-9
        for attempt in range(_HALVINGS + 1):
            after = objectives(proposal, curves.with_values(proposal).log_probabilities(theta))
            worse = ~(after >= before)
            if not worse.any():
                break
            step[worse] *= 0.5 if attempt < _HALVINGS else 0.0
            proposal = (values + step).clip(lower, upper)
    return Step(proposal, float(gains.sum()), information)


@kernel
def _newton(
    values: Floats,
    gradient: Floats,
    curvature: Floats,
    free: Bools,
    limits: Floats,
    widths: Ints,
    step: Floats,
    gains: Floats,
) -> None:
    """A value whose step would cross its limit is held there, and the others are solved again."""
    matrix = np.empty(curvature.shape[1:])
    held = np.empty(values.shape[1])  # the forced move, or NaN
    for item in range(len(values)):
        width, move = widths[item], step[item]
        for j in range(width):
            held[j] = math.nan if free[item, j] else 0.0
        crossed = True
        while crossed:
            for j in range(width):
                for k in range(j + 1):
                    matrix[j, k] = curvature[item, j, k]
                move[j] = gradient[item, j]
                if not math.isnan(held[j]):
                    matrix[j, j], move[j] = _IMMOVABLE, _IMMOVABLE * held[j]
            factorise(matrix, width)
            solve(matrix, move, width)
            crossed, longest = False, _LONGEST_STEP
            for j in range(width):
                move[j] = move[j] if math.isnan(held[j]) else held[j]
                longest = abs(move[j]) if abs(move[j]) > longest else longest
            for j in range(width):
                move[j] *= _LONGEST_STEP / longest
                room = limits[1 if move[j] > 0 else 0, j] - values[item, j]
                if math.isnan(held[j]) and abs(move[j]) > abs(room) and not crossed:
                    held[j], crossed = room * (1 + 1e-9), True  # clipping then lands on the limit
        for j in range(width):
            gains[item] += move[j] * gradient[item, j]
        gains[item] = abs(gains[item])
