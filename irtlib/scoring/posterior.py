"""Each person's posterior over ability: marginal likelihoods, EAP scores and the E-step."""

import math
from dataclasses import dataclass

import numpy as np

from irtlib.arrays import Floats
from irtlib.compiled import kernel, map_in_threads, split_rows
from irtlib.compiled.lanes import WIDTH, exp_of_negative, largest, load, splat, store, total
from irtlib.families import Ability, Curves, Quadrature
from irtlib.scoring.patterns import Patterns, Rows, aligned_zeros

_SPACING_IN_SDS = 1.25  # integrates a normal posterior to about 1e-5
_PROBES = np.linspace(-3.5, 3.5, 32)
_IGNORED = -30.0  # nodes this far below a person's best log-posterior carry no weight


@dataclass(frozen=True, eq=False)
class Posteriors:
    log_likelihood: Floats  # marginal, by person
    mean: Floats
    variance: Floats
    counts: Floats  # expected responses [table row, node]; without rows unless asked for


def node_spacing(curves: Curves, ability: Ability, most_items: int | None = None) -> float:
    """A spacing that resolves the sharpest posterior of anyone who answers `most_items` items."""
    information = curves.information(ability.from_standard(_PROBES))
    if most_items is not None and most_items < len(information):
        information = np.sort(information, axis=0)[-most_items:]
    sharpest = 1 / math.sqrt(information.sum(axis=0).max() + 1e-12)
    return min(ability.widest_spacing, _SPACING_IN_SDS * sharpest)


def posteriors(
    patterns: Patterns, table: Floats, quadrature: Quadrature, count: bool = False
) -> Posteriors:
    """Summarise every posterior, given the `table` at the quadrature's nodes."""
    bundled = patterns.bundle(table)
    grid = np.array([quadrature.nodes, quadrature.log_weights])
    log_likelihood, mean, variance = np.empty((3, len(patterns.rows)))

    def integrate(part: slice) -> Floats:
        counts = aligned_zeros(patterns.size if count else 0, table.shape[1])
        summaries = log_likelihood[part], mean[part], variance[part]
        _integrate(patterns.rows[part], bundled, grid, counts, *summaries)
        return patterns.unbundle(counts) if count else counts

    work = table.shape[1] * (patterns.rows.shape[1] + 10)
    first, *others = map_in_threads(integrate, split_rows(len(patterns.rows), work))
    return Posteriors(log_likelihood, mean, variance, sum(others, start=first))


@kernel
def _integrate(
    rows: Rows,
    bundled: Floats,
    grid: Floats,
    counts: Floats,
    log_likelihood: Floats,
    mean: Floats,
    variance: Floats,
) -> None:
    nodes = bundled.shape[1]
    posterior = np.empty((1, nodes))
    tops = np.empty(nodes // WIDTH)
    for person in range(len(rows)):
        top = -math.inf
        for block in range(len(tops)):
            joint = load(grid, 1, block * WIDTH)
            for bundle in range(rows.shape[1]):
                joint = joint + load(bundled, rows[person, bundle], block * WIDTH)
            store(posterior, 0, block * WIDTH, joint)
            tops[block] = largest(joint)
            top = tops[block] if tops[block] > top else top
        first, last = 0, len(tops) - 1
        while tops[first] < top + _IGNORED:
            first += 1
        while tops[last] < top + _IGNORED:
            last -= 1
        mass, moment, second_moment = splat(0.0), splat(0.0), splat(0.0)
        for block in range(first, last + 1):
            weight = exp_of_negative(load(posterior, 0, block * WIDTH) - top)
            theta = load(grid, 0, block * WIDTH)
            store(posterior, 0, block * WIDTH, weight)
            mass = mass + weight
            moment = moment + weight * theta
            second_moment = second_moment + weight * theta * theta
        scale = 1 / total(mass)
        log_likelihood[person] = top - math.log(scale)
        mean[person] = total(moment) * scale
        variance[person] = total(second_moment) * scale - mean[person] ** 2
        if len(counts):
            for block in range(first, last + 1):
                weight = load(posterior, 0, block * WIDTH) * scale
                for bundle in range(rows.shape[1]):
                    row = rows[person, bundle]
                    store(counts, row, block * WIDTH, load(counts, row, block * WIDTH) + weight)
