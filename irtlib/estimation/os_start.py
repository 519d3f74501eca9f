"""Step 1 of optimal scoring: a first ranking of the persons."""

import numpy as np

from irtlib.arrays import Floats
from irtlib.compiled.lanes import WIDTH
from irtlib.responses import Responses
from irtlib.scoring import Patterns

_MOST_ROUNDS = 20


def starting_scores(data: Responses, patterns: Patterns, rng: np.random.Generator) -> Floats:
    """Percentile ranks of jittered sum scores, with reverse-keyed items counted backwards.

    With missing responses the sum is taken from the items' means and scaled up to the whole test,
    so that an easy booklet is no advantage.
    """
    layout, counts = patterns.layout, data.counts
    answers = np.maximum(layout.sum_by_item(counts), 1)
    points = data.codebook.points
    points = points - (layout.sum_by_item(counts * points) / answers)[layout.item]
    spreads = np.sqrt(layout.sum_by_item(counts * points**2) / answers)
    everyone = np.zeros(data.n_persons, dtype=np.int64)

    signs = np.ones(data.n_items)
    own = layout.sum_by_item(counts * points**2)
    for _ in range(_MOST_ROUNDS):
        totals = patterns.totals(points * signs[layout.item])
        with_total = layout.sum_by_item(points * patterns.tally(everyone, WIDTH, totals)[:, 0])
        with_rest = signs * with_total - own
        # The standard error of that sum of products, were the item unrelated to the rest.
        noise = np.sqrt(own * totals.var()) + 1e-12
        z = with_rest / noise
        if z.min() > -2:
            break
        # Turning all the worst at once could swap the two halves of a balanced scale for ever.
        backwards = np.flatnonzero(z <= -2)
        signs[backwards[np.argsort(z[backwards])][: 1 + len(backwards) // 2]] *= -1
    if signs @ spreads < 0:
        signs = -signs
    totals = patterns.totals(points * signs[layout.item])
    if not patterns.complete:
        totals *= spreads.sum() / np.maximum(patterns.totals(spreads[layout.item]), 1e-12)

    ranks = np.empty(len(totals))
    ranks[np.argsort(totals + rng.uniform(-0.5, 0.5, len(totals)))] = np.arange(len(totals))
    return np.asarray(100 * (ranks + 0.5) / len(totals))
