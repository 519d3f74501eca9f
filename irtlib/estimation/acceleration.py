"""Anderson acceleration: extrapolating a slow fixed-point iteration from its last few steps."""

import numpy as np

from irtlib.arrays import Floats

_MEMORY = 8


class Anderson:
    def __init__(self) -> None:
        self._results: list[Floats] = []
        self._moves: list[Floats] = []

    def forget(self) -> None:
        self._results, self._moves = [], []

    def propose(self, point: Floats, result: Floats, scale: Floats) -> Floats | None:
        """Given that one step takes `point` to `result`, a better guess, if there is a history.

        It is the mix of recent results whose moves, measured in units of 1 / `scale`, cancel best.
        """
        self._results = [*self._results[-_MEMORY:], result]
        self._moves = [*self._moves[-_MEMORY:], result - point]
        if len(self._moves) < 2:
            return None
        moves = np.array(self._moves) * scale
        changes = moves[:-1] - moves[-1]
        products = changes @ changes.T
        products.flat[:: len(products) + 1] *= 1 + 1e-8
        products.flat[:: len(products) + 1] += 1e-30
        shares = np.linalg.solve(products, -changes @ moves[-1])
        return np.asarray(result + shares @ (np.array(self._results[:-1]) - result))
