"""Arc length: distance along the curve that all the surprisals trace together."""

from dataclasses import dataclass

import numpy as np

from irtlib.arrays import Bools, Floats
from irtlib.families import Curves

_POINTS = 1024


@dataclass(frozen=True, eq=False)
class ArcLength:
    """Distance in bits from the first of `theta` to each of the others."""

    theta: Floats
    bits: Floats

    @classmethod
    def measure(
        cls,
        curves: Curves,
        span: tuple[float, float],
        items: Bools | None = None,
        max_bits: float = np.inf,
    ) -> "ArcLength":
        """Add up short straight steps over `span`, for all items or those marked in `items`."""
        theta = np.linspace(*span, _POINTS)
        table = curves.log_probabilities(theta)
        if items is not None:
            table = table[items[curves.layout.item]]
        steps = np.diff(np.minimum(table / -np.log(2), max_bits), axis=1)
        lengths = np.sqrt(np.einsum("rq,rq->q", steps, steps))
        return cls(theta, np.concatenate([[0.0], np.cumsum(lengths)]))

    @property
    def total(self) -> float:
        return float(self.bits[-1])

    def at(self, theta: Floats, percent: bool = False) -> Floats:
        """Abilities beyond the span, infinite ones too, get the value at its nearer end."""
        scale = self.bits / (self.total or 1.0) * 100 if percent else self.bits
        low, high, last = self.theta[0], self.theta[-1], len(scale) - 1
        # The steps are equal, so a place is found by arithmetic, which is faster than np.interp.
        place = (theta.clip(low, high) - low) / ((high - low) or 1.0) * last
        left = np.fmin(place, last - 1).astype(np.int64)
        share = place - left
        return np.asarray((1 - share) * scale[left] + share * scale[left + 1])
