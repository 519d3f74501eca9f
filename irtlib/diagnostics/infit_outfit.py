"""Infit and outfit: are an item's responses as noisy as the model says?"""

import numpy as np
import pandas as pd

from irtlib.arrays import Floats
from irtlib.diagnostics.at_scores import AtScores, expectation, score_residuals
from irtlib.families.curves import item_index
from irtlib.models import Model
from irtlib.responses import ResponsesLike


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
        nodes = model.scorer.quadrature.nodes
        counts = model.scorer.posteriors(model.patterns(data), count=True).counts
    else:
        placed = AtScores(model, data, method)
        nodes, counts = placed.nodes, placed.counts()
    layout, chances = model.curves.layout, model.curves.probabilities(nodes)
    squares = score_residuals(model, chances) ** 2
    variance = expectation(layout, chances, squares) + 1e-100
    spread = expectation(layout, chances, squares**2) - variance**2

    def total(values: Floats | float) -> Floats:
        return np.asarray(layout.sum_by_item((counts * values).sum(axis=1)))

    persons, weight = total(1.0), total(variance)
    infit, outfit = total(squares) / weight, total(squares / variance) / persons
    columns = {
        "infit": infit,
        "infit_z": _deviate(infit, total(spread) / weight**2),
        "outfit": outfit,
        "outfit_z": _deviate(outfit, total(spread / variance**2) / persons**2),
    }
    return pd.DataFrame(columns, index=item_index(model.codebook))


def _deviate(mean_square: Floats, variance: Floats) -> Floats:
    """Wilson and Hilferty's cube root, which makes a mean square nearly normal."""
    sd = np.sqrt(variance)
    return np.asarray((np.cbrt(mean_square) - 1) * 3 / sd + sd / 3)
