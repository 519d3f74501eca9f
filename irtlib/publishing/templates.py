"""Prose with values from the computation: `{{ expression:format }}` and `{% if %}` blocks.

Values are put in once and never read again as a template, and text is escaped, so an item's name
cannot become markup or code.
"""

import re
import string
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

# A block tag that has a line to itself takes that line with it.
_BLOCK = r"\{%((?:(?!%\}).)+)%\}"
_TAG = re.compile(r"\{\{(.+?)\}\}" + rf"|^[ \t]*{_BLOCK}[ \t]*(?:\n|\Z)|{_BLOCK}", re.S | re.M)
_ESCAPES = {ord(mark): "\\" + mark for mark in string.punctuation} | {
    # Jupyter looks for maths after Markdown's escapes are gone, but not across elements.
    ord("$"): "<span>&#36;</span>",
    ord("\\"): "<span>&#92;</span>",
}


class Markup(str):
    """Markdown of our own, which a template puts in as it is."""


def escape(text: str) -> str:
    """Markdown that shows `text` literally, on one line."""
    return " ".join(text.split()).translate(_ESCAPES)


def is_template(text: str) -> bool:
    return _TAG.search(text) is not None


def fill(template: str, names: dict[str, Any], quote: Callable[[str], str] = escape) -> str:
    """Evaluate a template among `names`. Branches that are not taken are not evaluated."""
    pieces = []
    blocks: list[str] = []  # each open `if` is "waiting" for a true branch, "on" it, or "done"
    position = 0
    for tag in _TAG.finditer(template):
        live = all(state == "on" for state in blocks)
        if live:
            pieces.append(template[position : tag.start()])
        position = tag.end()
        if tag[1] is not None:
            if live:
                pieces.append(_word(*_evaluate(tag[1].strip(), names), quote))
            continue
        keyword, _, condition = " ".join((tag[2] or tag[3]).split()).partition(" ")
        if keyword == "if":
            blocks.append("waiting" if live else "done")
        elif keyword not in ("elif", "else", "endif") or not blocks:
            raise SyntaxError(f"{tag[0].strip()} is not part of an if, elif, else, endif block.")
        if keyword == "endif":
            blocks.pop()
        elif blocks[-1] != "waiting":
            blocks[-1] = "done"
        elif keyword == "else" or eval(condition, names):
            blocks[-1] = "on"
    if blocks:
        raise SyntaxError("An {% if %} has no {% endif %} before the next code cell.")
    return "".join(pieces) + template[position:]


def _evaluate(source: str, names: dict[str, Any]) -> tuple[Any, str]:
    try:
        code, spec = compile(f"({source})", "<prose>", "eval"), ""
    except SyntaxError:
        expression, colon, spec = source.rpartition(":")
        if not colon:
            raise
        code = compile(f"({expression})", "<prose>", "eval")
    return eval(code, names), spec


def _word(value: Any, spec: str, quote: Callable[[str], str]) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Markup):
        return value
    if isinstance(value, Real) and not isinstance(value, bool):
        number = format(value, spec or ("," if isinstance(value, Integral) else ",.2f"))
        if not re.search("[1-9]|inf", number):
            number = number.lstrip("+-")  # the sign of a rounded zero differs between machines
        return number.replace("-", "−")
    if isinstance(value, Iterable) and not isinstance(value, str):
        *first, last = [_word(each, spec, quote) for each in value] or ["none"]
        return f"{', '.join(first)} and {last}" if first else last
    return quote(format(value, spec))
