"""Reading a model's table at each person's own ability estimate.

The table is worked out on a fine lattice and interpolated, which costs far less than evaluating
every curve for every person, and is accurate to about four decimals.
"""

import numpy as np
from numpy.typing import NDArray

from irtlib.arrays import Floats, Ints, Scores
from irtlib.compiled import kernel, map_in_threads, split_rows
from irtlib.families import Layout
from irtlib.models import Model
from irtlib.responses import ResponsesLike

Singles = NDArray[np.float32]  # precise enough for correlations, and twice as fast to multiply

_STEPS_PER_WIDEST_SPACING = 20


class AtScores:
    """Persons placed between the `nodes` of a lattice. Those with no finite score are skipped."""

    def __init__(self, model: Model, data: ResponsesLike, method: str) -> None:
        patterns = model.patterns(data)
        self.scores, self._offsets = patterns.scores, patterns.layout.offsets
        self.theta, self.error = model.scorer.estimate(patterns, method.lower())
        self.placed = np.isfinite(self.theta)
        # The lattice depends on the model alone, so no one's result depends on the batch.
        step = model.ability.widest_spacing / _STEPS_PER_WIDEST_SPACING
        place = np.where(self.placed, self.theta, 0.0) / step
        below = np.floor(place).astype(np.int64)
        first, last = below.min(initial=0), below.max(initial=0) + 1
        self.nodes = (step * np.arange(first, last + 1)).clip(*model.ability.limits)
        self._left, self._share = np.where(self.placed, below - first, -1), place - below

    def counts(self) -> Floats:
        """Responses by [table row, node], each shared between the person's two nearest nodes."""

        def tally(part: slice) -> Floats:
            counts = np.zeros((len(self.nodes), self._offsets[-1]))
            _tally(*self._persons(part), counts)
            return counts.T

        first, *others = map_in_threads(tally, self._parts())
        return sum(others, start=first)

    def cells(self, by_node: Floats, part: slice) -> Singles:
        """A table [node, table row] at each response [person, item]; 0 where there is none."""
        cells = np.zeros(self.scores[part].shape, np.float32)
        _read(*self._persons(part), by_node, cells)
        return cells

    def totals(self, *tables: Floats) -> Floats:
        """The sum over each person's responses of each of `tables` [table row, node]."""
        stacked = np.ascontiguousarray(np.stack(tables).T)
        totals = np.zeros((len(self.scores), len(tables)))
        map_in_threads(lambda p: _total(*self._persons(p), stacked, totals[p]), self._parts())
        return totals.T

    def _parts(self) -> list[slice]:
        return split_rows(len(self.scores), 10 * self.scores.shape[1])

    def _persons(self, part: slice) -> tuple[Scores, Ints, Ints, Floats]:
        return self.scores[part], self._offsets, self._left[part], self._share[part]


def expectation(layout: Layout, chances: Floats, values: Floats) -> Floats:
    """Each item's expected value of `values`, repeated on all its rows of the table."""
    return np.asarray(layout.sum_by_item(chances * values)[layout.item])


def score_residuals(model: Model, chances: Floats) -> Floats:
    """Each category's points less the item's expected score."""
    points = model.codebook.points[:, None]
    return np.asarray(points - expectation(model.curves.layout, chances, points))


@kernel
def _tally(scores: Scores, offsets: Ints, left: Ints, share: Floats, counts: Floats) -> None:
    for person in range(len(scores)):
        if left[person] >= 0:
            below, above, up = counts[left[person]], counts[left[person] + 1], share[person]
            for item in range(scores.shape[1]):
                if scores[person, item] >= 0:
                    row = np.uint64(offsets[item] + scores[person, item])
                    below[row] += 1 - up
                    above[row] += up


@kernel
def _read(
    scores: Scores, offsets: Ints, left: Ints, share: Floats, table: Floats, cells: Singles
) -> None:
    for person in range(len(scores)):
        if left[person] >= 0:
            below, above, up = table[left[person]], table[left[person] + 1], share[person]
            for item in range(scores.shape[1]):
                if scores[person, item] >= 0:
                    row = np.uint64(offsets[item] + scores[person, item])
                    cells[person, item] = below[row] + up * (above[row] - below[row])


@kernel
def _total(
    scores: Scores, offsets: Ints, left: Ints, share: Floats, tables: Floats, totals: Floats
) -> None:
    rows = np.empty(scores.shape[1], np.uint64)
    for person in range(len(scores)):
        if left[person] < 0:
            continue
        answered = 0
        for item in range(scores.shape[1]):
            rows[answered] = offsets[item] + scores[person, item]
            answered += scores[person, item] >= 0
        below, above = tables[left[person]], tables[left[person] + 1]
        for table in range(tables.shape[2]):
            low = high = 0.0
            for response in range(answered):
                low += below[rows[response], table]
                high += above[rows[response], table]
            totals[person, table] = low + share[person] * (high - low)
