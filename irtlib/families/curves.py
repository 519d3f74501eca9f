"""The one idea: a family of item curves is a table of log-probabilities.

The table has a row for each category of each item, and a column for each ability value.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from irtlib.arrays import Bools, Floats, Ints
from irtlib.compiled import kernel
from irtlib.responses import Codebook

MAX_SLOPE = 12.0  # steeper than this, an item is a step and the likelihood has no maximum
MAX_INTERCEPT = 300.0


class Layout:
    """Which table rows belong to which item."""

    def __init__(self, sizes: Any) -> None:
        self.sizes: Ints = np.array(sizes, dtype=np.int64)
        #: Item i has the rows offsets[i] to offsets[i + 1].
        self.offsets: Ints = np.concatenate(([0], self.sizes)).cumsum()
        self.item: Ints = np.arange(len(self.sizes)).repeat(self.sizes)
        self.category: Ints = np.arange(self.offsets[-1]) - self.offsets[self.item]

    def sum_by_item(self, table: Any) -> Any:
        if table.ndim == 2 and table.dtype == float:  # for these, reduceat is ten times slower
            return _sum_by_item(np.ascontiguousarray(table), self.offsets)
        return np.add.reduceat(table, self.offsets[:-1], axis=0)


@dataclass(frozen=True, eq=False)
class Curves(ABC):
    """Item curves of one family. `values` has a row of coefficients an item, filled with zeros."""

    layout: Layout
    values: Floats

    #: The ability step for numerical derivatives, small beside any feature of a curve.
    step: ClassVar[float] = 1e-4

    @property
    @abstractmethod
    def columns(self) -> int:
        """How many columns `values` must have."""

    @abstractmethod
    def log_probabilities(self, theta: Floats) -> Floats:
        """The table at `theta`."""

    @abstractmethod
    def parameters(self, codebook: Codebook) -> pd.DataFrame:
        """The coefficients as users read them, a row an item."""

    def probabilities(self, theta: Floats) -> Floats:
        return np.exp(self.log_probabilities(theta))

    def expected_scores(self, theta: Floats, points: Floats) -> Floats:
        """A row an item, where each table row is worth its `points`."""
        return np.asarray(self.layout.sum_by_item(self.probabilities(theta) * points[:, None]))

    def scoring_table(self, theta: Floats) -> Floats:
        """The table whose row sums ML scores maximise: the log-probabilities, unless reweighted."""
        return self.log_probabilities(theta)

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        """The table and its derivative in ability, by central differences."""
        around = np.concatenate([theta - self.step, theta, theta + self.step])
        table = self.log_probabilities(around)
        below, at, above = table.reshape(len(table), 3, len(theta)).transpose(1, 0, 2)
        return at, (above - below) / (2 * self.step)

    def information(self, theta: Floats) -> Floats:
        """Fisher information about ability, a row an item."""
        table, slopes = self.derivatives(theta)
        return np.asarray(self.layout.sum_by_item(np.exp(table) * slopes**2))

    def with_values(self, values: Floats) -> Self:
        return replace(self, values=values)


@dataclass(frozen=True, eq=False)
class MarginalCurves(Curves):
    """Curves that the EM engine can fit. Column 0 of `values` is the slope."""

    @property
    @abstractmethod
    def widths(self) -> Ints:
        """How many columns of `values` each item uses."""

    @abstractmethod
    def newton_terms(self, theta: Floats, table: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """Gradient [item, value] and information [item, value, value] of sum(counts * table).

        `table` is this family's table at `theta`, whose length is a multiple of 16.
        """

    @property
    def columns(self) -> int:
        return int(self.widths.max())

    def mirrored(self) -> Self:
        """The same curves on an ability scale that runs the other way."""
        values = self.values.copy()
        values[:, 0] *= -1
        return self.with_values(values)

    @cached_property
    def used(self) -> Bools:
        return np.arange(self.values.shape[1]) < self.widths[:, None]

    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest allowed value of each column."""
        upper = np.full(self.values.shape[1], MAX_INTERCEPT)
        upper[0] = MAX_SLOPE
        return -upper, upper

    def slope_intercept(self, codebook: Codebook) -> pd.DataFrame:
        """Slopes `a` and intercepts `d`, the form in which the model is estimated."""
        return by_category(codebook, self.values[:, 0], "d", self.values[:, 1:])


def by_category(codebook: Codebook, slopes: Floats, prefix: str, steps: Floats) -> pd.DataFrame:
    """A table of `a` and one column for the step up to each category, named by its code."""
    codes = dict.fromkeys(code for codes in codebook.categories for code in codes[1:])
    numbers = sorted(code for code in codes if not isinstance(code, str))
    ordered = [*numbers, *(code for code in codes if isinstance(code, str))]
    column = {code: position for position, code in enumerate(ordered, start=1)}
    table = np.full((len(slopes), 1 + len(ordered)), np.nan)
    table[:, 0] = slopes
    for item, own in enumerate(codebook.categories):
        table[item, [column[code] for code in own[1:]]] = steps[item, : len(own) - 1]
    names = ["a", *(f"{prefix}{code}" for code in ordered)]
    return pd.DataFrame(table, index=item_index(codebook), columns=names)


def item_index(codebook: Codebook) -> pd.Index:
    return pd.Index(codebook.items, name="item")


def terms_from_jacobian(
    layout: Layout, jacobian: Floats, table: Floats, counts: Floats
) -> tuple[Floats, Floats]:
    """`newton_terms` from the derivatives [row, value, ability] of the table: Fisher scoring."""
    expected = np.exp(table) * layout.sum_by_item(counts)[layout.item]
    gradient = (jacobian @ counts[:, :, None])[:, :, 0]
    information = (jacobian * expected[:, None, :]) @ jacobian.transpose(0, 2, 1)
    return layout.sum_by_item(gradient), layout.sum_by_item(information)


@kernel
def _sum_by_item(table: Floats, offsets: Ints) -> Floats:
    sums = np.zeros((len(offsets) - 1, table.shape[1]))
    for item in range(len(sums)):
        for row in range(offsets[item], offsets[item + 1]):
            for column in range(table.shape[1]):
                sums[item, column] += table[row, column]
    return sums
