"""Finding the files that ship with the package, and writing files safely."""

import os
import re
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+@-]|\t)")


def bundled(relative: str) -> Path:
    """The path of something under `data/` or `book/`, in a checkout or an installed package."""
    installed = _PACKAGE / "_bundled"
    return (installed if installed.is_dir() else _PACKAGE.parent) / relative


def as_text(cell: object) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    text = re.sub(r"\r\n?", "\n", str(cell))  # the CSV writer would leave a lone return unquoted
    return f"'{text}" if _FORMULA.match(text) else text


def write_atomically(path: str | os.PathLike[str], text: str | bytes) -> None:
    """Write bytes or UTF-8 text so that `path` holds its earlier content or all of the new."""
    content = text.encode() if isinstance(text, str) else text
    if Path(path).exists() and not Path(path).is_file():
        # A device or pipe must be written to, not replaced; a folder gets the usual error.
        Path(path).write_bytes(content)
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        draft.unlink(missing_ok=True)
