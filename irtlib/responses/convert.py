"""From a DataFrame or an array to validated responses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from irtlib.responses.cells import Cells, tabulate
from irtlib.responses.codes import Code, fold, is_blank, sort_key, to_code
from irtlib.responses.errors import DataError, listing, warn
from irtlib.responses.limits import MIN_ITEMS, MIN_PERSONS
from irtlib.responses.matrix import Codebook, Responses, ResponsesLike

Key = str | Sequence[Code] | Mapping[str, Code] | pd.Series


def as_responses(data: ResponsesLike, key: Key | None = None) -> Responses:
    """Validate responses. With a `key` they are option-level data: one category an option."""
    if isinstance(data, Responses):
        return data if key is None else from_cells(data.cells(), key)
    return from_cells(tabulate(data), key)


def for_fitting(data: ResponsesLike, key: Key | None = None) -> Responses:
    """`as_responses`, without the items that nothing can be estimated for."""
    responses = as_responses(data, key)
    if responses.n_respondents < MIN_PERSONS:
        raise DataError(
            f"Item parameters cannot be estimated from {responses.n_respondents} persons with "
            f"responses: a fit needs at least {MIN_PERSONS}, and a few hundred to be precise. "
            "Use sum scores, or score these persons with a model fitted to a larger group."
        )
    constant = responses.constant_items
    usable = responses.n_items - len(constant)
    if usable < MIN_ITEMS:
        raise DataError(
            f"Item curves and abilities cannot be told apart with {usable} usable items: a fit "
            f"needs at least {MIN_ITEMS} items on which persons differ. Add items, or use sum "
            "scores." + (f" Responses do not vary on {listing(constant)}." if constant else "")
        )
    if not constant:
        return responses
    warn(
        "Left out of the fit, because everyone gave the same response or nobody answered: "
        f"{listing(constant, most=50)}."
    )
    kept = responses.select([item for item in responses.items if item not in constant])
    book = replace(kept.codebook, left_out=kept.codebook.left_out + constant)
    return Responses(kept.scores, book, kept.ids)


def from_cells(cells: Cells, key: Any = None) -> Responses:
    categories = [
        cells.orders.get(name)
        or tuple(sorted({c for c in codes if c is not None and not is_blank(c)}, key=sort_key))
        for name, codes in zip(cells.names, cells.codes, strict=True)
    ]
    places = None
    if key is not None:
        answers = [key[name] for name in cells.names] if isinstance(key, Mapping) else list(key)
        places = tuple(
            [fold(code) for code in codes].index(fold(to_code(answer) or 0))
            for codes, answer in zip(categories, answers, strict=True)
        )
    book = Codebook(cells.names, tuple(categories), places)
    return Responses(cells.positions(categories), book, cells.ids)
