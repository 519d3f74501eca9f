"""Infit and outfit: are an item's responses as noisy as the model says?"""

import numpy as np
import pandas as pd

from irtlib.arrays import Floats, Ints
from irtlib.compiled import kernel
from irtlib.compiled.lanes import WIDTH, exp_of_negative, largest, load, splat, store, total
from irtlib.diagnostics.at_scores import AtScores
from irtlib.families.curves import item_index
from irtlib.models import Model
from irtlib.responses import ResponsesLike
from irtlib.responses.limits import MAX_CATEGORIES

_FAINT_VARIANCE = 1e-9  # a posterior's far tail is too inexact to divide by less


@np.errstate(divide="ignore", invalid="ignore")
def mean_squares(model: Model, data: ResponsesLike, method: str = "posterior") -> pd.DataFrame:
    """Each item's `infit` and `outfit`, and both as standard normal deviates.

    Outfit is the mean squared standardised residual. Infit weights the residuals by their variance,
    so that a few surprises count for less. Above 1 is noisier than the model says.

    By default each person's residuals are averaged over their posterior, which makes both 1 under
    a true model, and the deviates cautious. A scoring `method` ("eap" is mirt's default) takes them
    at that estimate, which was fitted to the same responses and so pulls both below 1. Missing
    responses, and persons with an infinite estimate, are left out.
    """
    if method == "posterior":
        table, faint = model.scorer.table, _FAINT_VARIANCE
        counts = model.scorer.posteriors(model.patterns(data), count=True).counts
    else:
        placed = AtScores(model, data, method)
        table, counts, faint = model.curves.log_probabilities(placed.nodes), placed.counts(), 0.0
    sums = _sum_moments(table, counts, model.codebook.points, model.curves.layout.offsets, faint)
    persons, weight, squares, standard_squares, spread, standard_spread = sums.T
    infit, outfit = squares / weight, standard_squares / persons
    columns = {
        "infit": infit,
        "infit_z": _deviate(infit, spread / weight**2),
        "outfit": outfit,
        "outfit_z": _deviate(outfit, standard_spread / persons**2),
    }
    return pd.DataFrame(columns, index=item_index(model.codebook))


def _deviate(mean_square: Floats, variance: Floats) -> Floats:
    """Wilson and Hilferty's cube root, which makes a mean square nearly normal.

    It fails below one degree of freedom, which is a variance of 2, so no more than that is used.
    """
    sd = np.sqrt(np.minimum(variance, 2.0))
    return np.asarray((np.cbrt(mean_square) - 1) * 3 / sd + sd / 3)


@kernel
def _sum_moments(
    table: Floats, counts: Floats, points: Floats, offsets: Ints, faint: float
) -> Floats:
    """Sums over each item's responses [item, 6].

    They are of one; the item's variance; the squared residual; that over the variance; the
    variance of the squared residual; and that over the variance squared. Outfit's sums fade out
    where the variance is below `faint`, which keeps its expectation at 1.
    """
    sums, chances = np.empty((len(offsets) - 1, 6)), np.empty((MAX_CATEGORIES, WIDTH))
    for item in range(len(sums)):
        first, size = offsets[item], offsets[item + 1] - offsets[item]
        everyone = weight = squares = standard_squares = spreads = standard_spreads = splat(0.0)
        for q in range(0, table.shape[1], WIDTH):
            persons = mean = variance = fourth = observed = splat(0.0)
            for m in range(size):
                persons = persons + load(counts, first + m, q)
            if largest(persons) == 0:
                continue
            for m in range(size):
                store(chances, m, 0, exp_of_negative(load(table, first + m, q)))
                mean = mean + load(chances, m, 0) * points[first + m]
            for m in range(size):
                square = (mean - points[first + m]) * (mean - points[first + m])
                variance = variance + load(chances, m, 0) * square
                fourth = fourth + load(chances, m, 0) * square * square
                observed = observed + load(counts, first + m, q) * square
            spread = persons * (fourth - variance * variance)
            inverse = splat(1.0) / (variance + faint)
            everyone, weight = everyone + persons * variance * inverse, weight + persons * variance
            squares, standard_squares = squares + observed, standard_squares + observed * inverse
            spreads = spreads + spread
            standard_spreads = standard_spreads + spread * inverse * inverse
        sums[item, 0], sums[item, 1] = total(everyone), total(weight)
        sums[item, 2], sums[item, 3] = total(squares), total(standard_squares)
        sums[item, 4], sums[item, 5] = total(spreads), total(standard_spreads)
    return sums
