"""The observed information of the marginal likelihood, by Louis's identity.

It is the information that known abilities would give, less the posterior variance of each person's
score vector. Products of two items' scores are summed through expected counts of response pairs.
"""

from collections.abc import Callable

import numpy as np

from irtlib.arrays import Floats, Ints, Scores
from irtlib.compiled import kernel, map_in_threads, split_rows
from irtlib.compiled.lanes import WIDTH, load, splat, store, total
from irtlib.estimation.em import Problem
from irtlib.families import MarginalCurves
from irtlib.scoring import Patterns

_STEP = 1e-5
_CELLS_AT_ONCE = 1_000_000  # persons x nodes


def by_value(quantity: Callable[[MarginalCurves], Floats], curves: MarginalCurves) -> Floats:
    """Derivatives [row, value, ...] of a table in which each row depends on one item alone."""
    slopes = []
    for nudge in _STEP * np.eye(curves.columns):
        above, below = (quantity(curves.with_values(curves.values + s * nudge)) for s in (1, -1))
        slopes.append((above - below) / (2 * _STEP))
    return np.stack(slopes, axis=1)


def observed_information(problem: Problem, curves: MarginalCurves, sd: float) -> Floats:
    """Over the `free` values in order, and last the ability's sd if that is free."""
    layout, free = curves.layout, problem.free
    grid = problem.grid(curves, sd)
    theta = sd * grid.nodes
    table, posterior, _ = problem.e_step(curves, sd, grid)

    def gradient(at: MarginalCurves) -> Floats:
        own = at.newton_terms(theta, at.log_probabilities(theta), posterior.counts)[0]
        return own if problem.prior is None else own + problem.prior.derivatives(at.values)[0]

    # Only the columns of free values are read, so a nudge may take any other out of its range.
    with np.errstate(invalid="ignore"):
        complete = -by_value(gradient, curves)
        jacobian = by_value(lambda at: at.log_probabilities(theta), curves)
    owner, column = np.nonzero(free)
    size, starts = len(owner), np.append(0, np.cumsum(free.sum(axis=1)))
    information = np.zeros((size + 1, size + 1))
    for item in range(len(free)):
        own = slice(starts[item], starts[item + 1])
        information[own, own] = complete[item][column[own]][:, column[own]]
    # Each item's free columns come first, so that the kernels need only count them.
    order = np.argsort(~free, axis=1, kind="stable")[layout.item]
    jacobian = np.ascontiguousarray(np.take_along_axis(jacobian, order[:, :, None], axis=1))
    by_sd = (grid.nodes**2 - 1) / sd

    scores = problem.patterns.scores
    most = min(_CELLS_AT_ONCE // len(theta), 20 * _CELLS_AT_ONCE // size)
    for part in split_rows(len(scores), 0, most):
        patterns = Patterns(scores[part], layout)
        weights = patterns.sums(patterns.bundle(table)) + grid.log_weights
        weights -= posterior.log_likelihood[part, None]
        np.exp(weights, out=weights)
        information -= _score_variance(patterns, weights, jacobian, starts, by_sd)
        information[-1, -1] += weights.sum(axis=0) @ (3 * grid.nodes**2 - 1) / sd**2
    return information if problem.free_sd else information[:-1, :-1]


def _score_variance(
    patterns: Patterns, weights: Floats, jacobian: Floats, starts: Ints, by_sd: Floats
) -> Floats:
    """The posterior variance of the score vector, summed over persons with these `weights`."""
    layout, size = patterns.layout, starts[-1]
    flat = jacobian.reshape(-1, len(by_sd))
    matters = weights.reshape(len(weights), -1, WIDTH).max(axis=2) > 1e-13
    windows = WIDTH * np.column_stack(
        [matters.argmax(axis=1), matters.shape[1] - matters[:, ::-1].argmax(axis=1)]
    )
    products, means = np.zeros((size + 1, size + 1)), np.zeros((len(weights), size + 1))

    def add_item(item: int) -> None:
        own, answers = slice(starts[item], starts[item + 1]), patterns.scores[:, item].copy()
        for row in range(layout.offsets[item], layout.offsets[item + 1]):
            persons = np.flatnonzero(answers == layout.category[row])
            pairs = patterns.spread(weights, windows, persons, from_item=item)
            _add_products(pairs, flat, layout.offsets, starts, item, row, products)
            products[own, -1] += jacobian[row, : own.stop - own.start] @ (pairs[row] * by_sd)

    def add_means(part: slice) -> None:
        arguments = weights[part], windows[part], flat, layout.offsets, starts
        _mean_scores(patterns.scores[part], *arguments, means[part])

    items = len(layout.sizes)
    shares = len(split_rows(items, patterns.rows.size * len(by_sd) / 4))
    # Earlier items have more pairs, so the threads take turns.
    map_in_threads(lambda k: list(map(add_item, range(k, items, shares))), range(shares))
    map_in_threads(add_means, split_rows(len(weights), size * len(by_sd)))
    products[-1, -1] = weights.sum(axis=0) @ by_sd**2
    means[:, -1] = np.einsum("jq,q->j", weights, by_sd)
    return np.asarray(np.triu(products) + np.triu(products, 1).T - means.T @ means)


@kernel
def _add_products(
    pairs: Floats,
    jacobian: Floats,
    offsets: Ints,
    starts: Ints,
    own_item: int,
    own_row: int,
    products: Floats,
) -> None:
    """One response's scores times those of the responses paired with it, from its item onwards."""
    columns, nodes = len(jacobian) // len(pairs), pairs.shape[1]
    partner = np.empty((1, nodes))
    for item in range(own_item, len(starts) - 1):
        for value in range(starts[item + 1] - starts[item]):
            for q in range(0, nodes, WIDTH):
                summed = splat(0.0)
                for row in range(offsets[item], offsets[item + 1]):
                    summed = summed + load(pairs, row, q) * load(jacobian, row * columns + value, q)
                store(partner, 0, q, summed)
            for own in range(starts[own_item + 1] - starts[own_item]):
                summed = splat(0.0)
                for q in range(0, nodes, WIDTH):
                    summed = summed + load(partner, 0, q) * load(
                        jacobian, own_row * columns + own, q
                    )
                products[starts[own_item] + own, starts[item] + value] += total(summed)


@kernel
def _mean_scores(
    scores: Scores,
    weights: Floats,
    windows: Ints,
    jacobian: Floats,
    offsets: Ints,
    starts: Ints,
    means: Floats,
) -> None:
    columns = len(jacobian) // offsets[-1]
    for person in range(len(scores)):
        for item in range(scores.shape[1]):
            if scores[person, item] >= 0:
                first = (offsets[item] + scores[person, item]) * columns - starts[item]
                for value in range(starts[item], starts[item + 1]):
                    summed = splat(0.0)
                    for q in range(windows[person, 0], windows[person, 1], WIDTH):
                        summed = summed + load(weights, person, q) * load(
                            jacobian, first + value, q
                        )
                    means[person, value] = total(summed)
