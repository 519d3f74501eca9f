"""Local dependence: do two items share something besides ability?"""

import numpy as np
import pandas as pd
import scipy

from irtlib.arrays import Floats
from irtlib.compiled import split_rows
from irtlib.diagnostics.at_scores import AtScores, expectation, score_residuals
from irtlib.families.curves import item_index
from irtlib.models import Model
from irtlib.responses import ResponsesLike

FEWEST_PERSONS = 10
_CELLS_AT_ONCE = 500_000


def q3(
    model: Model, data: ResponsesLike, method: str = "eap", adjusted: bool = False
) -> pd.DataFrame:
    """Yen's Q3, items by items: the correlations of residuals from the expected item scores.

    Each pair uses the persons who answered both, and is missing if they are fewer than ten.
    Independent items have a negative Q3, the more so the shorter the test, because the score by
    `method` was fitted to them. `adjusted` subtracts what the model expects for each pair; that
    expectation is derived for EAP scores, and is rougher for others.
    """
    observed, expected, _ = _correlations(model, data, method, adjusted)
    index = item_index(model.codebook)
    return pd.DataFrame(observed - expected, index=index, columns=index)


def dependent_pairs(model: Model, data: ResponsesLike, least: float = 0.2) -> pd.DataFrame:
    """The pairs of items whose adjusted Q3 is at least `least` and beyond chance, largest first.

    Chance allows for the number of pairs, at the 5% level. If one of the two items falls with
    ability, dependence shows as a negative value, and its sign is turned round. In a test of
    only a few items, a dependent pair can hide by drawing the ability towards itself.
    """
    observed, expected, persons = _correlations(model, data, "eap", adjusted=True)
    first, second = np.nonzero(np.triu(np.isfinite(observed), 1))
    observed, expected, persons = (m[first, second] for m in (observed, expected, persons))
    excess = (observed - expected) * np.where(expected > 0, -1, 1)
    critical = -scipy.special.ndtri(0.05 / max(1, len(first)))
    found = np.flatnonzero(excess >= np.maximum(least, critical / np.sqrt(persons - 3)))
    found = found[np.argsort(-excess[found], kind="stable")]
    items = item_index(model.codebook)
    columns = {
        "first": items[first[found]],
        "second": items[second[found]],
        "persons": persons[found].astype(np.int64),
        "q3": observed[found],
        "adjusted": excess[found],
    }
    return pd.DataFrame(columns)


@np.errstate(divide="ignore", invalid="ignore")
def _correlations(
    model: Model, data: ResponsesLike, method: str, adjusted: bool
) -> tuple[Floats, Floats, Floats]:
    """Q3, its expected value (zero unless `adjusted`), and the persons in each pair."""
    placed = AtScores(model, data, method)
    table, slopes = model.curves.derivatives(placed.nodes)
    chances = np.exp(table)
    residuals = score_residuals(model, chances)
    rises = expectation(model.curves.layout, chances, residuals * slopes)
    residuals, rises = np.ascontiguousarray(residuals.T), np.ascontiguousarray(rises.T)

    persons, items = placed.scores.shape
    complete = placed.scores.min(initial=0) >= 0
    products, shared = np.zeros((2, items, items))
    # Entry [i, k] sums over those who answered both; with complete data one column serves all.
    counts, sums, squares = np.zeros((3, items, 1 if complete else items))
    for part in split_rows(persons, 0, max(1000, _CELLS_AT_ONCE // items)):
        cells = placed.cells(residuals, part)
        given = ((placed.scores[part] >= 0) & placed.placed[part, None]).astype(np.float32)
        partner = given[:, :1] if complete else given
        products += cells.T @ cells
        counts += given.T @ partner
        sums += cells.T @ partner
        squares += (cells * cells).T @ partner
        if adjusted:
            # An error in the score moves both residuals, each by the slope of its item's curve.
            moves = placed.cells(rises, part)
            moves *= np.where(placed.placed[part], placed.error[part], 0.0)[:, None]
            shared -= moves.T @ moves

    variances = squares - sums**2 / counts
    scale = np.where(counts >= FEWEST_PERSONS, np.sqrt(variances * variances.T), np.nan)
    observed = (products - sums * sums.T / counts) / scale
    np.fill_diagonal(shared, 0.0)
    return observed, shared / scale, np.broadcast_to(counts, observed.shape)
