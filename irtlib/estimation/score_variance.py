"""The posterior variance of each person's likelihood scores: what not knowing ability costs.

A person's score vector s is a smooth function of ability. With p_1, p_2, ... the polynomials that
are orthonormal under their posterior, its variance is the sum of c_k c_k', where c_k is the mean of
s p_k. The narrower the posterior, the sooner that series ends: after three terms on a long test.
"""

import numpy as np
import scipy

from irtlib.arrays import Bools, Floats, Ints, Scores
from irtlib.compiled import aligned_empty, kernel, map_in_threads, split_rows
from irtlib.compiled.lanes import WIDTH, load, splat, store, total
from irtlib.families import Layout
from irtlib.scoring import weighty_nodes

_NO_WEIGHT = 1e-13  # for a whole block of nodes


class ScoreFunctions:
    """Derivatives of the log-likelihood at each node, by the free values and perhaps the sd."""

    def __init__(self, layout: Layout, jacobian: Floats, free: Bools, by_sd: Floats | None) -> None:
        self._offsets, self._by_sd = layout.offsets, by_sd
        self._starts = np.append(0, free.sum(axis=1).cumsum())
        rows, columns = free[layout.item].nonzero()
        self._firsts = np.searchsorted(rows, np.arange(len(jacobian)))
        self._slopes = aligned_empty(len(rows), jacobian.shape[2])
        self._slopes[:] = jacobian[rows, columns]

    def weigh(self, scores: Scores, weights: Floats, windows: Ints, sums: Floats) -> None:
        """Fill `sums` [person, value] with each person's score functions times their `weights`."""
        tables = self._slopes, self._offsets, self._firsts, self._starts
        map_in_threads(
            lambda part: _weigh(scores[part], weights[part], windows[part], *tables, sums[part]),
            split_rows(len(scores), sums.shape[1] * 2 * WIDTH),
        )
        if self._by_sd is not None:
            sums[:, -1] = np.vecdot(weights, self._by_sd)


def subtract_score_variance(
    information: Floats,
    functions: ScoreFunctions,
    scores: Scores,
    posteriors: Floats,
    tolerance: float,
) -> Floats:
    """Take these persons' variances off the lower triangle of a Fortran-ordered `information`.

    The series ends when its next term should be under `tolerance` of its sum. Returns the diagonal
    expected of that term.
    """
    persons, nodes = posteriors.shape
    windows = weighty_nodes(posteriors, _NO_WEIGHT / WIDTH)
    ability, coefficients = np.linspace(-1, 1, nodes), np.zeros((persons, len(information)))
    basis, terms = [np.sqrt(posteriors)], []  # each polynomial, times the root of the posterior
    while len(basis) < nodes:
        latest = basis[-1] * ability
        for earlier in reversed(basis):
            latest -= earlier * np.vecdot(earlier, latest)[:, None]
        basis.append(latest / np.sqrt(np.vecdot(latest, latest))[:, None])
        functions.weigh(scores, basis[0] * basis[-1], windows, coefficients)
        before = information.diagonal().copy()
        scipy.linalg.blas.dsyrk(-1.0, coefficients.T, 1.0, information, lower=1, overwrite_c=1)
        added = before - information.diagonal()
        terms.append(added.sum())
        # The terms fall about geometrically, which foretells the next.
        if len(terms) > 2 and terms[-1] ** 2 <= tolerance * sum(terms) * terms[-2]:
            return np.asarray(added * terms[-1] / (terms[-2] + 1e-300))
    return np.zeros(len(information))


@kernel
def _weigh(
    scores: Scores,
    weights: Floats,
    windows: Ints,
    slopes: Floats,
    offsets: Ints,
    firsts: Ints,
    starts: Ints,
    sums: Floats,
) -> None:
    own = aligned_empty(1, weights.shape[1])
    for person in range(len(scores)):
        first, end = windows[person, 0], windows[person, 1]
        for q in range(first, end, WIDTH):
            store(own, 0, q, load(weights, person, q))
        for item in range(scores.shape[1]):
            if scores[person, item] >= 0:
                row = firsts[np.uint64(offsets[item] + scores[person, item])]
                for value in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
                    summed = splat(0.0)
                    for q in range(first, end, WIDTH):
                        summed = summed + load(own, 0, q) * load(slopes, row, q)
                    sums[person, value] = total(summed)
                    row += 1
