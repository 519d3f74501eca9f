"""The largest and smallest data that the library accepts."""

from irtlib.responses.errors import DataError

MAX_PERSONS = 5_000_000
MAX_ITEMS = 5_000
MAX_CELLS = 500_000_000
MAX_CATEGORIES = 50
MAX_TEXT_BYTES = 1_000_000_000  # after decompression

# Only fitting needs these; a fitted model scores one person on one item.
MIN_PERSONS = 20
MIN_ITEMS = 3


def check_size(persons: int, items: int) -> None:
    if items > MAX_ITEMS:
        raise DataError(
            f"The data have {items:,} columns; the limit is {MAX_ITEMS:,} items. "
            "Persons belong in rows and items in columns."
        )
    if persons > MAX_PERSONS or persons * items > MAX_CELLS:
        raise DataError(
            f"The data have at least {persons:,} persons and {items:,} items; the limit is "
            f"{MAX_PERSONS:,} persons and {MAX_CELLS:,} cells. "
            "Fit a sample, then score the rest in parts."
        )


def too_many_categories(column: str) -> DataError:
    return DataError(
        f"Column {column!r} has more than {MAX_CATEGORIES} different values, the limit for an "
        "item. If it holds ages, totals, ids or free text, leave it out with exclude= (--exclude) "
        "or name it with id_column= (--id-column)."
    )
