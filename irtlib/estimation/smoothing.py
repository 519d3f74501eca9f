"""Estimating how much each item's curves may bend (empirical Bayes).

The penalty is a normal prior on the bends. Its variance is a level for the whole test times a
factor for the item, once for the bend that an item's steps share and once for their differences.
Its centre is the bend that all items share, as when all can be guessed or ability is skewed.
Fellner-Schall updates set each variance to the sum of squares per effective degree of freedom.
"""

from dataclasses import replace

import numpy as np

from irtlib.arrays import Bools, Floats, Ints
from irtlib.compiled import kernel
from irtlib.compiled.cholesky import factorise, solve
from irtlib.families.curves import MAX_SLOPE
from irtlib.families.smooth import Smooth, bend_variances

_FIRST_LEVEL = 0.02
_LEVEL_RANGE = (1e-5, 1.0)
_TRUST_IN_TEST = 4.0  # degrees of freedom that pull an item's factor towards 1
_SHARED_SD = 0.1  # of a shared bend, for a unit of slope; about what guessing causes
_SHARED_BENDS = slice(2, 4)  # the columns of the parabola and the cubic
_UPDATES = 6


class Smoothing:
    """The variances, as far as they have been estimated."""

    def __init__(self, curves: Smooth) -> None:
        design = curves.design
        self._group = (design.contrast_of > 0).astype(np.int64)
        self._in_group = np.eye(2)[self._group]
        # The GPC's own terms, the common slope and the intercepts, are not penalised.
        by_function = np.concatenate([[1.0, 0.0], bend_variances()])[design.function_of]
        by_function[0] = 0.0
        steps = curves.layout.sizes[:, None] - 1.0
        self._shape = curves.used * by_function / np.where(self._group, steps, np.sqrt(steps))
        self._levels = np.full(2, _FIRST_LEVEL)
        self._factors = np.ones((len(steps), 2))

    def precision(self) -> Floats:
        variances = self._shape * (self._levels * self._factors)[:, self._group]
        return np.divide(1.0, variances, out=np.zeros_like(variances), where=variances > 0)

    def update(self, curves: Smooth, information: Floats) -> Smooth:
        """`curves` with the prior that suits the normal approximation to their likelihood."""
        centre, precision = curves.centre.copy(), curves.precision
        evidence = np.einsum("ijk,ik->ij", information, curves.values)
        evidence += precision * (curves.values - centre)
        for _ in range(_UPDATES):
            mean, variance = evidence + precision * centre, np.zeros(centre.shape)
            _posterior(information, precision, curves.widths, mean, variance)
            freedom = np.where(precision > 0, 1 - precision * variance, 0.0).clip(0)
            squares = (precision * (mean - centre) ** 2) @ self._in_group
            parts = (part[:, _SHARED_BENDS] for part in (mean, centre, precision, freedom))
            centre[:, _SHARED_BENDS], shared_df = _shared_bends(mean[:, 0], *parts)
            degrees = freedom @ self._in_group
            ratio = (squares.sum(axis=0) + 1e-12) / (degrees.sum(axis=0) + 1e-12)
            self._levels = (self._levels * ratio).clip(*_LEVEL_RANGE)
            own = self._factors * squares / ratio
            self._factors = (own + _TRUST_IN_TEST) / (degrees + _TRUST_IN_TEST)
            precision = self.precision()
        extra_df = freedom.sum(axis=1) + shared_df / len(freedom)
        return replace(curves, centre=centre, precision=precision, extra_df=extra_df)


def _shared_bends(
    slopes: Floats, bends: Floats, centres: Floats, precision: Floats, freedom: Floats
) -> tuple[Floats, float]:
    """Centres in proportion to the slopes, by weighted least squares, and their degrees of freedom.

    They shrink to zero where they could be just noise.
    """
    slopes = slopes.clip(-MAX_SLOPE, MAX_SLOPE)
    certainty = slopes**2 @ (precision * freedom) + 1e-12
    sizes = (
        slopes @ centres / (slopes @ slopes) + slopes @ (precision * (bends - centres)) / certainty
    )
    sizes = sizes.clip(-1, 1)  # items that are all but steps say nothing, and would let it run off
    kept = np.maximum(0.0, 1 - 2 / (sizes**2 * certainty + 1e-12))
    return np.outer(slopes, sizes * kept), float(kept.sum())


def shared_bend_uncertainty(curves: Smooth, free: Bools) -> Floats:
    """What the prior's precision, over the `free` values, loses as its centre is only estimated."""
    lost = np.zeros((free.sum(), free.sum()))
    for bend in range(_SHARED_BENDS.start, _SHARED_BENDS.stop):
        slopes = np.zeros(free.shape)
        slopes[:, bend] = curves.values[:, 0]
        pull = (curves.precision * slopes)[free]
        lost += np.outer(pull, pull / (pull @ slopes[free] + _SHARED_SD**-2))
    return lost


@kernel
def _posterior(
    information: Floats, precision: Floats, widths: Ints, mean: Floats, variance: Floats
) -> None:
    """Turn `mean` from evidence into each item's posterior mean, and fill in the variances."""
    matrix, column = np.empty(information.shape[1:]), np.empty(mean.shape[1])
    for item in range(len(widths)):
        width = widths[item]
        for j in range(width):
            for k in range(j + 1):
                matrix[j, k] = information[item, j, k]
            matrix[j, j] += precision[item, j]
        factorise(matrix, width)
        solve(matrix, mean[item], width)
        for j in range(width):  # column j of the factor's inverse
            for row in range(j, width):
                rest = 1.0 if row == j else 0.0
                for k in range(j, row):
                    rest -= matrix[row, k] * column[k]
                column[row] = rest / matrix[row, row]
                variance[item, j] += column[row] ** 2
