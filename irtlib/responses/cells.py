"""A table of cells reduced to each column's distinct codes, before they are given a meaning."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irtlib.arrays import Floats, Ints, Scores
from irtlib.compiled import kernel
from irtlib.responses.codes import Code, fold, is_blank, to_code
from irtlib.responses.errors import DataError, listing
from irtlib.responses.limits import MAX_CATEGORIES, check_size, too_many_categories

_SLOTS = 120  # room for several spellings of each category, within an int8
_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class Cells:
    """`codes[column][slots[person, column]]` is a cell's code; slot -1 is an empty cell."""

    names: tuple[str, ...]
    slots: Scores
    codes: Sequence[Sequence[Code | None]]
    ids: pd.Index | None = None
    orders: dict[str, tuple[Code, ...]] = field(default_factory=dict)  # of ordered categoricals
    named: bool = True

    def select(self, names: Sequence[str]) -> "Cells":
        places = {name: place for place, name in enumerate(self.names)}
        columns = [places[name] for name in names]
        codes = [self.codes[column] for column in columns]
        slots = self.slots.take(columns, axis=1)
        return replace(self, names=tuple(names), slots=slots, codes=codes)

    def positions(self, categories: Sequence[Sequence[Code]]) -> Scores:
        """Each cell's position among its column's categories; -1 where it is missing."""
        lookup = np.full((len(self.names), 256), -1, np.int8)
        unseen: dict[str, list[Code | None]] = {}
        for column, (codes, known) in enumerate(zip(self.codes, categories, strict=True)):
            found, strangers = _match(tuple(codes), tuple(known))
            lookup[column, : len(found)] = found
            if strangers:
                unseen[self.names[column]] = strangers
        if unseen:
            item, strangers = next(iter(unseen.items()))
            others = (
                f" Other such items: {listing(list(unseen)[1:])}." if unseen.keys() - {item} else ""
            )
            raise DataError(
                f"Item {item!r} has the code {listing(strangers)}, which is not among its "
                f"categories ({listing(categories[self.names.index(item)])}).{others} Correct the "
                "data, mark the code as missing with missing= (--missing), or declare it with "
                "categories= (--categories) when reading the data to fit."
            )
        slots = self.slots.view()
        slots.flags.writeable = False  # one compiled version serves every caller
        return _look_up(slots, lookup)


@lru_cache(maxsize=1024)
def _match(
    codes: tuple[Code | None, ...], known: tuple[Code, ...]
) -> tuple[list[int], list[Code | None]]:
    places = {fold(code): place for place, code in enumerate(known)}
    found = [-1 if code is None else places.get(fold(code), -1) for code in codes]
    pairs = zip(codes, found, strict=True)
    return found, [code for code, place in pairs if place < 0 and not is_blank(code)]


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"I{number}" for number in range(1, count + 1))


def tabulate(data: Any) -> Cells:
    """The cells of a DataFrame or an array; a Series or a flat array is one person."""
    if isinstance(data, pd.Series):
        data = data.to_frame().T
    if isinstance(data, pd.DataFrame):
        return _tabulate_frame(data)
    values = _as_table(data)
    check_size(*values.shape)
    names = default_names(values.shape[1])
    if values.dtype.kind in "biuf":
        return Cells(names, *_tabulate_numbers(values, names), named=False)
    return Cells(names, *_tabulate_columns(pd.DataFrame(values), names), named=False)


def _as_table(data: Any) -> NDArray[Any]:
    if isinstance(data, np.ma.MaskedArray):
        data = data.astype(float).filled(np.nan)
    try:
        values = np.asarray(data)
    except ValueError as error:
        raise DataError("The rows differ in length. Mark missing responses with NaN.") from error
    if values.ndim not in (1, 2):
        raise DataError(
            "Responses must be a table with a row for each person and a column for each item: "
            "a DataFrame or a 2-D array. To read a file, use irtlib.read_responses(path)."
        )
    return np.atleast_2d(values)


def _tabulate_frame(frame: pd.DataFrame) -> Cells:
    check_size(*frame.shape)
    names = tuple(str(name).strip() for name in frame.columns.tolist())
    ids = None if _counts_from_zero(frame.index) else frame.index
    named = not _counts_from_zero(frame.columns)
    dtypes = frame.dtypes.tolist()
    if all(dtype.kind in "biuf" for dtype in dtypes):
        return Cells(names, *_tabulate_numbers(frame, names), ids, named=named)
    orders = {
        name: tuple(code for code in map(to_code, dtype.categories) if code is not None)
        for name, dtype in zip(names, dtypes, strict=True)
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
    }
    return Cells(names, *_tabulate_columns(frame, names), ids, orders, named)


def _counts_from_zero(index: pd.Index) -> bool:
    plain = isinstance(index, pd.RangeIndex) and index.name is None
    return plain and index.equals(pd.RangeIndex(len(index)))


def _tabulate_columns(
    frame: pd.DataFrame, names: tuple[str, ...]
) -> tuple[Scores, list[list[Code | None]]]:
    slots = np.empty(frame.shape[::-1], np.int8)
    codes = []
    for column, (_, cells) in enumerate(frame.items()):
        found, values = pd.factorize(cells)
        if len(values) > 20 * MAX_CATEGORIES:
            raise too_many_categories(names[column])
        spelled = [to_code(value) for value in values.tolist()]
        distinct = list(dict.fromkeys(spelled))
        if len(distinct) > _SLOTS:
            raise too_many_categories(names[column])
        slots[column] = np.array([*map(distinct.index, spelled), -1], np.int8)[found]
        codes.append(distinct)
    return np.ascontiguousarray(slots.T), codes


def _tabulate_numbers(
    table: pd.DataFrame | NDArray[Any], names: tuple[str, ...]
) -> tuple[Scores, list[list[Code | None]]]:
    persons, items = table.shape
    slots = np.empty((persons, items), np.int8)
    values, sizes = np.empty((items, _SLOTS)), np.zeros(items, np.int64)
    shortcuts = np.full((items, 128), -1, np.int8)
    step = _BLOCK_CELLS // max(items, 1)  # in blocks, so that no full copy in floats is made
    for start in range(0, persons, step):
        block = table if persons <= step else table[start : start + step]
        if isinstance(block, pd.DataFrame):
            block = block.to_numpy(float, na_value=np.nan)
        block = np.require(block, float, "CW")
        full = _assign_slots(block, slots[start : start + step], values, sizes, shortcuts)
        if full >= 0:
            raise too_many_categories(names[full])
    rows = values[:, : sizes.max(initial=0)].tolist()
    return slots, [
        [_number_code(value) for value in row[:size]]
        for row, size in zip(rows, sizes.tolist(), strict=True)
    ]


_number_code = lru_cache(maxsize=1024)(to_code)


@kernel
def _assign_slots(
    block: Floats, slots: Scores, values: Floats, sizes: Ints, shortcuts: Scores
) -> int:
    """Number each column's values as they first appear. Returns a column that overflows, or -1."""
    for person in range(block.shape[0]):
        for item in range(block.shape[1]):
            value = block[person, item]
            small = 0 <= value < 128 and value == int(value)
            slot = shortcuts[item, int(value)] if small else -1
            if slot < 0 and not np.isnan(value):
                slot = 0
                while slot < sizes[item] and values[item, slot] != value:
                    slot += 1
                if slot == values.shape[1]:
                    return item
                values[item, slot] = value
                sizes[item] = max(sizes[item], slot + 1)
                if small:
                    shortcuts[item, int(value)] = slot
            slots[person, item] = slot
    return -1


@kernel
def _look_up(slots: Scores, lookup: Scores) -> Scores:
    found = np.empty(slots.shape, np.int8)
    for person in range(slots.shape[0]):
        for item in range(slots.shape[1]):
            found[person, item] = lookup[item, np.uint8(slots[person, item])]
    return found
