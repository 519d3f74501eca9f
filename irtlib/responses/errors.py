"""How the library tells a user about a problem in their data."""

import warnings
from collections.abc import Iterable


class DataError(ValueError):
    """Data that cannot be used as given. The message names the cause and the remedy."""


class DataWarning(UserWarning):
    """Something in the data was handled in a way that the user should know of."""


def warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=3)


def listing(things: Iterable[object], most: int = 8) -> str:
    """Names or codes for a one-line message: text is quoted, and long lists are cut short."""
    shown = [
        repr(thing if len(thing) <= 40 else thing[:37] + "...")
        if isinstance(thing, str)
        else str(thing)
        for thing in things
    ]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest
