"""Equations 9 to 12 from running sums, so that memory does not grow with the replications."""

import numpy as np
import scipy

from irtlib.arrays import Floats
from irtlib.compiled import kernel
from irtlib.compiled.lanes import WIDTH, exp_of_negative, load, padded, store
from irtlib.families import Curves, Layout

MEASURES = ("abs_bias", "se", "rmse", "kld")

_NODES = 256  # cubic interpolation between these misses a probability by less than 1e-5


class ErrorSums:
    """Sums over replications of the errors in estimated probabilities.

    The sums are one array [2 persons + 1, padded table row]: each person's errors, then their
    squares, and last the true probabilities times the logs of the estimates, over all persons.
    """

    def __init__(self, layout: Layout, probabilities: Floats) -> None:
        self.layout = layout
        self.rows, self.persons = probabilities.shape
        self._true = padded(probabilities.T)

    def zeros(self) -> Floats:
        return np.zeros((2 * self.persons + 1, self._true.shape[1]))

    def add(self, sums: Floats, curves: Curves, theta: Floats) -> None:
        """Add one replication, whose estimates are `curves` at each person's finite `theta`."""
        low, high = theta.min(), theta.max()
        table = padded(curves.log_probabilities(np.linspace(low, high, _NODES)).T)
        _add(table, (theta - low) * ((_NODES - 1) / (high - low or 1.0)), self._true, sums)

    def cells(self, sums: Floats, count: int) -> dict[str, Floats]:
        """Absolute bias, SE and RMSE [person, table row], in percentage points."""
        bias, square = np.split(sums[:-1, : self.rows] / count, 2)
        variance = (square - bias**2).clip(0) * (count / (count - 1) if count > 1 else np.nan)
        measures = {"abs_bias": np.abs(bias), "se": np.sqrt(variance), "rmse": np.sqrt(square)}
        return {name: 100 * values for name, values in measures.items()}

    def kld(self, sums: Floats, count: int) -> Floats:
        """Each item's Kullback-Leibler divergence in bits, averaged over the persons."""
        entropy = scipy.special.entr(self._true).sum(axis=0)
        nats = self.layout.sum_by_item((-sums[-1] / count - entropy)[: self.rows])
        return np.asarray(nats / (self.persons * np.log(2)))

    def averages(self, sums: Floats, count: int) -> list[float]:
        """The `MEASURES` over all persons, items and categories."""
        measures = {**self.cells(sums, count), "kld": self.kld(sums, count)}
        return [float(measures[name].mean()) for name in MEASURES]


@kernel
def _add(table: Floats, places: Floats, true: Floats, sums: Floats) -> None:
    persons = len(places)
    for person in range(persons):
        node = min(max(int(places[person]) - 1, 0), len(table) - 4)
        x = places[person] - node  # Lagrange's weights for the nodes at 0, 1, 2 and 3
        first, second = (1 - x) * (2 - x) * (3 - x) / 6, x * (2 - x) * (3 - x) / 2
        third, fourth = x * (x - 1) * (3 - x) / 2, x * (x - 1) * (x - 2) / 6
        for q in range(0, table.shape[1], WIDTH):
            below = load(table, node, q) * first + load(table, node + 1, q) * second
            above = load(table, node + 2, q) * third + load(table, node + 3, q) * fourth
            log_estimate = below + above
            truth = load(true, person, q)
            error = exp_of_negative(log_estimate) - truth
            store(sums, person, q, load(sums, person, q) + error)
            store(sums, persons + person, q, load(sums, persons + person, q) + error * error)
            store(sums, 2 * persons, q, load(sums, 2 * persons, q) + truth * log_estimate)
