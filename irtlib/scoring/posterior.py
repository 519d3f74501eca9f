"""Each person's posterior over ability: marginal likelihoods, EAP scores and the E-step."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from irtlib.arrays import Floats
from irtlib.compiled import aligned_empty, kernel, map_in_threads, split_rows
from irtlib.compiled.lanes import (
    WIDTH,
    exp_of_negative,
    largest,
    load,
    padded,
    splat,
    store,
    total,
)
from irtlib.families import Ability, Curves, Quadrature
from irtlib.scoring.outline import narrow_windows, outline_of
from irtlib.scoring.patterns import Patterns, Rows, add_weights, sum_rows, whole_windows

_SPACING_IN_SDS = 1.25  # integrates a normal posterior to about 1e-5
_PROBES = np.linspace(-3.5, 3.5, 32)
_IGNORED = -30.0  # nodes this far below a person's best log-posterior carry no weight
FAINTEST = -200.0  # log weight; keeps exp clear of slow subnormal numbers
_MOST_WITHOUT_OUTLINE = 80  # nodes; on fewer, finding the windows costs more than it saves
_BATCH = 256  # persons


class Posteriors(NamedTuple):
    #: By person: the marginal log-likelihood, and the posterior means of theta and of its square.
    summaries: Floats
    counts: Floats  # expected responses [table row, node]; without columns unless asked for

    @property
    def log_likelihood(self) -> Floats:
        return np.asarray(self.summaries[0])

    @property
    def mean(self) -> Floats:
        return np.asarray(self.summaries[1])

    @property
    def variance(self) -> Floats:
        return np.asarray(self.summaries[2] - self.mean**2)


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
    nodes = table.shape[1]
    bundled = patterns.bundle(table, patterns.workspace("table", nodes))
    outline, slack = bundled[:0], np.empty(0)
    if nodes > _MOST_WITHOUT_OUTLINE:
        at_edges, slack = outline_of(table, patterns.layout.offsets, quadrature.log_weights)
        outline = patterns.bundle(at_edges)
    summaries = np.empty((3, len(patterns.rows)))

    def integrate(part: slice) -> Floats:
        counts = patterns.workspace(part.start, nodes if count else 0)
        counts.fill(0.0)
        tables = bundled, outline, slack, quadrature.nodes, quadrature.log_weights
        _integrate(patterns.rows, part.start, part.stop, *tables, counts, summaries)
        return counts

    work = nodes * (patterns.bundles + 10)
    counts, *others = map_in_threads(integrate, split_rows(len(patterns.rows), work))
    for other in others:
        counts += other
    return Posteriors(summaries, patterns.unbundle(counts))


def posterior_weights(
    patterns: Patterns, table: Floats, shares: Floats, log_likelihood: Floats
) -> Callable[[slice], Floats]:
    """Bayes' rule [person, ability] for any slice of persons, given their marginal likelihoods.

    `shares` are the prior weights of the abilities of `table`, which are padded with zeros.
    """
    bundled, prior = patterns.bundle(padded(table)), padded(shares)

    def weights(part: slice) -> Floats:
        ratios = patterns.sums(bundled, part)
        ratios -= log_likelihood[part, None]
        ratios = np.exp(ratios.clip(FAINTEST, -FAINTEST, out=ratios), out=ratios)
        ratios *= prior
        return ratios

    return weights


@kernel
def _integrate(
    rows: Rows,
    first_person: int,
    end_person: int,
    bundled: Floats,
    outline: Floats,
    slack: Floats,
    abilities: Floats,
    log_weights: Floats,
    counts: Floats,
    summaries: Floats,
) -> None:
    """Fill in these persons' `summaries`, and add them to `counts` unless that is empty."""
    nodes, prior = abilities[None], log_weights[None]
    weights, tops = aligned_empty(_BATCH, len(abilities)), np.empty(len(bundled))
    masses = np.empty(_BATCH)
    for start in range(first_person, end_person, _BATCH):
        batch = rows[start : min(start + _BATCH, end_person)]
        windows = whole_windows(len(batch), len(bundled))
        if len(slack):
            narrow_windows(batch, outline, slack, log_weights, _IGNORED, windows)
        sum_rows(batch, bundled, windows, weights)
        for person in range(len(batch)):
            first, end, top = windows[person, 0], windows[person, 1], -math.inf
            for block in range(first, end):
                q = block * WIDTH
                tops[block] = largest(load(weights, person, q) + load(prior, 0, q))
                top = tops[block] if tops[block] > top else top
            while tops[first] < top + _IGNORED:
                first += 1
            while tops[end - 1] < top + _IGNORED:
                end -= 1
            windows[person, 0], windows[person, 1] = first, end
            mass, moment, square = splat(0.0), splat(0.0), splat(0.0)
            for q in range(first * WIDTH, end * WIDTH, WIDTH):
                weight = exp_of_negative(load(weights, person, q) + load(prior, 0, q) - top)
                theta = load(nodes, 0, q)
                store(weights, person, q, weight)
                mass = mass + weight
                moment = moment + weight * theta
                square = square + weight * theta * theta
            masses[person] = total(mass)
            place, scale = np.uint64(start + person), 1 / masses[person]
            summaries[0, place] = top
            summaries[1, place], summaries[2, place] = total(moment) * scale, total(square) * scale
            for q in range(first * WIDTH, end * WIDTH, WIDTH):
                store(weights, person, q, load(weights, person, q) * scale)
        for person in range(len(batch)):  # apart, since a call would stall the loop above
            summaries[0, start + person] += math.log(masses[person])
        if len(counts):
            add_weights(batch, weights, windows, counts)
