"""Drawing responses from any family."""

import numpy as np

from irtlib.arrays import Floats, Ints, Scores
from irtlib.compiled import kernel
from irtlib.families import Curves, Layout

_CELLS_AT_ONCE = 100_000  # table rows x persons


def simulate_scores(curves: Curves, theta: Floats, rng: np.random.Generator) -> Scores:
    """Category positions [person, item] for persons of ability `theta`."""
    scores = np.empty((len(theta), len(curves.layout.sizes)), dtype=np.int8)
    at_once = max(16, _CELLS_AT_ONCE // int(curves.layout.offsets[-1]))
    for first in range(0, len(theta), at_once):
        part = slice(first, first + at_once)
        scores[part] = draw_scores(curves.layout, curves.probabilities(theta[part]), rng)
    return scores


def draw_scores(layout: Layout, probabilities: Floats, rng: np.random.Generator) -> Scores:
    """Category positions [person, item] from `probabilities` [table row, person]."""
    uniform = rng.random((len(layout.sizes), probabilities.shape[1]))
    scores = np.zeros(uniform.shape, dtype=np.int8)
    _draw(probabilities, layout.offsets, uniform, scores)
    return np.ascontiguousarray(scores.T)


@kernel
def _draw(probabilities: Floats, offsets: Ints, uniform: Floats, scores: Scores) -> None:
    for item in range(len(scores)):
        for row in range(offsets[item], offsets[item + 1] - 1):
            for person in range(scores.shape[1]):
                uniform[item, person] -= probabilities[row, person]
                scores[item, person] += uniform[item, person] >= 0
