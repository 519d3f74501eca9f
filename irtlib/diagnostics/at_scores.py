"""Reading a model's table at each person's own ability estimate.

The ability scale is cut into panels, too narrow for any curve to turn sharply. The table is worked
out at 16 Chebyshev nodes a panel and interpolated, which costs far less than evaluating every curve
for every person. A person is then a set of weights on one block of nodes, much as a posterior is.
"""

import math

import numpy as np

from irtlib.arrays import Floats
from irtlib.compiled import map_in_threads
from irtlib.compiled.lanes import WIDTH
from irtlib.diagnostics.residual_weights import weighted_counts
from irtlib.models import Model
from irtlib.responses import ResponsesLike

_PROBES = np.linspace(-3.5, 3.5, 48)
_ANGLES = np.pi * (np.arange(WIDTH) + 0.5) / WIDTH
_PLACES = (1 - np.cos(_ANGLES)) / 2  # within a panel, from 0 to 1
_BARYCENTRIC = np.sin(_ANGLES) * (-1) ** np.arange(WIDTH)


class AtScores:
    """Persons placed among the `nodes`. Those with no finite score have no weight."""

    def __init__(self, model: Model, data: ResponsesLike, method: str) -> None:
        self.patterns = model.patterns(data)
        self.theta, self.error = model.scorer.estimate(self.patterns, method.lower())
        self.placed = np.isfinite(self.theta)
        # The panels depend on the model alone, so no one's result depends on the batch.
        low, high = model.ability.limits
        count = math.ceil((high - low) / _widest_panel(model))
        width = (high - low) / count
        place = np.where(self.placed, (self.theta - low) / width, count // 2)
        panel = place.astype(np.int64).clip(0, count - 1)
        used = np.bincount(np.append(panel, count // 2), minlength=count) > 0
        self.nodes = low + width * (used.nonzero()[0][:, None] + _PLACES).ravel()
        self._block, self._place = (used.cumsum() - 1)[panel], place - panel

    def weights(self, part: slice) -> Floats:
        """[person, node]: the share of the value at each node in the value at a person's score."""
        own = self._own_weights(part)
        weights = np.zeros((len(own), len(self.nodes) // WIDTH, WIDTH))
        weights[np.arange(len(own)), self._block[part]] = own
        return weights.reshape(len(own), len(self.nodes))

    def counts(self) -> Floats:
        """Responses by [table row, node], each shared out by the person's weights."""
        return weighted_counts(self.patterns, self.weights, len(self.nodes))

    def totals(self, *tables: Floats) -> Floats:
        """The sum over each person's responses of each of `tables` [table row, node]."""
        tables = tuple(map(np.ascontiguousarray, tables))
        totals = np.empty((len(tables), len(self.theta)))

        def add_up(part: slice) -> None:
            weights = self._own_weights(part)
            for total, table in zip(totals, tables, strict=True):
                sums = self.patterns.block_sums(table, part, self._block[part])
                total[part] = np.vecdot(sums, weights)

        map_in_threads(add_up, self.patterns.parts(len(self.nodes)))
        return totals

    def _own_weights(self, part: slice) -> Floats:
        weights = _BARYCENTRIC / (self._place[part, None] - _PLACES + 1e-300)
        return np.asarray(weights * (self.placed[part] / weights.sum(axis=1))[:, None])


def _widest_panel(model: Model) -> float:
    if model.ability.bounded:  # optimal scoring's splines may have corners
        return model.ability.widest_spacing / 2
    steepest = model.curves.information(model.ability.from_standard(_PROBES)).max() ** 0.5
    return float(min(4 * model.ability.widest_spacing, 2.5 / steepest))
