"""Multinomial logits that are linear in their coefficients: one table and one Newton step.

Each coefficient multiplies a *contrast* (a number for each category) and a *basis function* of
ability. The GPC's slope, for example, multiplies the item score and theta itself.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from irtlib.arrays import Floats, Ints
from irtlib.compiled import kernel
from irtlib.compiled.lanes import WIDTH, exp_of_negative, load, maximum, padded, splat, store, total
from irtlib.families.curves import Layout, MarginalCurves


@dataclass(frozen=True, eq=False)
class LogitDesign:
    """What each column of `values` multiplies."""

    contrasts: Floats  # [row, contrast]
    contrast_of: Ints  # by column, never decreasing
    function_of: Ints  # by column
    widths: Ints  # columns in use, by item


@dataclass(frozen=True, eq=False)
class LinearLogits(MarginalCurves):
    @property
    @abstractmethod
    def design(self) -> LogitDesign: ...

    @abstractmethod
    def basis(self, theta: Floats) -> Floats:
        """The basis functions [function, ability]."""

    @property
    def widths(self) -> Ints:
        return self.design.widths

    def log_probabilities(self, theta: Floats) -> Floats:
        basis, design = self.basis(theta), self.design
        coefficients = np.zeros((len(design.contrasts), len(basis)))
        terms = design.contrasts, design.contrast_of, design.function_of, design.widths
        _coefficients(self.values, self.layout.offsets, *terms, coefficients)
        return log_softmax(self.layout, coefficients, basis)

    def newton_terms(self, theta: Floats, table: Floats, counts: Floats) -> tuple[Floats, Floats]:
        design = self.design
        items, columns = self.values.shape
        gradient, information = np.zeros((items, columns)), np.zeros((items, columns, columns))
        terms = design.contrasts, design.contrast_of, design.function_of, design.widths
        basis = self.basis(theta)
        _newton_terms(table, counts, basis, self.layout.offsets, *terms, gradient, information)
        return gradient, information


def log_softmax(layout: Layout, coefficients: Floats, basis: Floats) -> Floats:
    """The table whose logits are `coefficients` [row, function] times `basis`."""
    whole = padded(basis)
    table = np.empty((len(coefficients), whole.shape[1]))
    _log_softmax(coefficients, whole, layout.offsets, table, np.empty((1, WIDTH)))
    return np.ascontiguousarray(table[:, : basis.shape[1]])


@kernel
def _coefficients(
    values: Floats,
    offsets: Ints,
    contrasts: Floats,
    contrast_of: Ints,
    function_of: Ints,
    widths: Ints,
    out: Floats,
) -> None:
    for item in range(len(widths)):
        for row in range(offsets[item], offsets[item + 1]):
            for column in range(widths[item]):
                weight = contrasts[row, contrast_of[column]]
                out[row, function_of[column]] += weight * values[item, column]


@kernel
def _log_softmax(
    coefficients: Floats, basis: Floats, offsets: Ints, table: Floats, scratch: Floats
) -> None:
    for item in range(len(offsets) - 1):
        first, end = offsets[item], offsets[item + 1]
        for q in range(0, table.shape[1], WIDTH):
            top = splat(-math.inf)
            for row in range(first, end):
                logit = splat(0.0)
                for function in range(len(basis)):
                    logit = logit + load(basis, function, q) * coefficients[row, function]
                store(table, row, q, logit)
                top = maximum(top, logit)
            mass = splat(0.0)
            for row in range(first, end):
                mass = mass + exp_of_negative(load(table, row, q) - top)
            store(scratch, 0, 0, mass)
            for lane in range(WIDTH):
                scratch[0, lane] = math.log(scratch[0, lane])
            for row in range(first, end):
                store(table, row, q, load(table, row, q) - top - load(scratch, 0, 0))


@kernel
def _newton_terms(
    table: Floats,
    counts: Floats,
    basis: Floats,
    offsets: Ints,
    contrasts: Floats,
    contrast_of: Ints,
    function_of: Ints,
    widths: Ints,
    gradient: Floats,
    information: Floats,
) -> None:
    """The gradient is observed minus expected contrasts, and the information their covariance."""
    nodes, most = table.shape[1], contrasts.shape[1]
    chance = np.empty((most + 1, WIDTH))
    mean = np.empty((most, WIDTH))
    residual = np.empty((most, nodes))
    covariance = np.empty((most * most, nodes))
    for item in range(len(widths)):
        first, size = offsets[item], offsets[item + 1] - offsets[item]
        for q in range(0, nodes, WIDTH):
            persons = splat(0.0)
            for m in range(size):
                persons = persons + load(counts, first + m, q)
                store(chance, m, 0, exp_of_negative(load(table, first + m, q)))
            for c in range(contrast_of[widths[item] - 1] + 1):
                expected, observed = splat(0.0), splat(0.0)
                for m in range(size):
                    expected = expected + load(chance, m, 0) * contrasts[first + m, c]
                    observed = observed + load(counts, first + m, q) * contrasts[first + m, c]
                store(mean, c, 0, expected)
                store(residual, c, q, observed - persons * expected)
                for other in range(c + 1):
                    spread = splat(0.0)
                    for m in range(size):
                        left = expected - contrasts[first + m, c]
                        right = load(mean, other, 0) - contrasts[first + m, other]
                        spread = spread + load(chance, m, 0) * left * right
                    store(covariance, c * most + other, q, persons * spread)
        for j in range(widths[item]):
            c, function = contrast_of[j], function_of[j]
            summed = splat(0.0)
            for q in range(0, nodes, WIDTH):
                summed = summed + load(residual, c, q) * load(basis, function, q)
            gradient[item, j] = total(summed)
            for k in range(j + 1):
                summed = splat(0.0)
                for q in range(0, nodes, WIDTH):
                    both = load(basis, function, q) * load(basis, function_of[k], q)
                    summed = summed + load(covariance, c * most + contrast_of[k], q) * both
                information[item, j, k] = information[item, k, j] = total(summed)
