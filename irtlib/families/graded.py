"""The graded response family."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from irtlib.arrays import Floats, Ints
from irtlib.families.curves import Layout, MarginalCurves, by_category, terms_from_jacobian
from irtlib.responses import Codebook


@dataclass(frozen=True, eq=False)
class Graded(MarginalCurves):
    """P(score >= m) = 1 / (1 + exp(-(a theta + d_m))). Values: a, d_1 > d_2 > ...; b_m = -d_m / a.

    Intercepts out of order give NaN, which the M-step treats as a step too far.
    """

    @classmethod
    def start(cls, layout: Layout, counts: Floats) -> "Graded":
        shares = np.zeros((len(layout.sizes), layout.sizes.max()))
        shares[layout.item, layout.category] = counts + 0.5
        below = np.cumsum(shares, axis=1) - shares
        above = shares.sum(axis=1, keepdims=True) - below
        odds = np.divide(above, below, out=np.ones_like(above), where=(below > 0) & (shares > 0))
        values = 1.3 * np.log(odds)
        values[:, 0] = 1.3
        return cls(layout, values)

    @property
    def widths(self) -> Ints:
        return self.layout.sizes

    def _boundaries(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """For each row: P(at least this score), P(at most this score), and the intercepts' gap."""
        layout = self.layout
        intercepts = self.values[layout.item, layout.category]
        logits = self.values[layout.item, :1] * theta + intercepts[:, None]
        odds = np.exp(logits.clip(-300, 300))
        less = 1 / (1 + odds)
        at_least, at_most = odds * less, np.roll(less, -1, axis=0)
        gaps = intercepts - np.roll(intercepts, -1)
        lowest, highest = layout.offsets[:-1], layout.offsets[1:] - 1
        at_least[lowest] = at_most[highest] = 1.0
        gaps[lowest] = gaps[highest] = np.inf
        return at_least, at_most, np.where(gaps > 0, gaps, np.nan)[:, None]

    def log_probabilities(self, theta: Floats) -> Floats:
        # The difference of two logistic curves, written as a product so that no digits are lost.
        at_least, at_most, gaps = self._boundaries(theta)
        return np.log(at_least * at_most) + np.log(-np.expm1(-gaps))

    def newton_terms(self, theta: Floats, table: Floats, counts: Floats) -> tuple[Floats, Floats]:
        at_least, at_most, gaps = self._boundaries(theta)
        rows, category = np.arange(len(table)), self.layout.category
        by_gap = np.exp(-gaps) / -np.expm1(-gaps)
        jacobian = np.zeros((len(table), self.values.shape[1] + 1, len(theta)))
        jacobian[rows, category] = 1 - at_least + by_gap
        jacobian[rows, category + 1] = at_most - 1 - by_gap
        jacobian[:, 0] = (at_most - at_least) * theta
        return terms_from_jacobian(self.layout, jacobian[:, :-1], table, counts)

    def parameters(self, codebook: Codebook) -> pd.DataFrame:
        slopes = self.values[:, 0]
        return by_category(codebook, slopes, "b", -self.values[:, 1:] / slopes[:, None])
