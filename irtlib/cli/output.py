"""Writing a command's results safely."""

import sys
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from irtlib.files import as_text, write_atomically
from irtlib.responses import DataError

_NOT_TEXT = (".xlsx", ".xls", ".ods", ".sav", ".dta", ".parquet", ".gz")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Refuse, before any work is done, to write where it would fail or destroy something."""
    taken = [Path(path) for path in inputs if path]
    for path in filter(None, outputs):
        if any(_same_file(path, other) for other in taken):
            raise DataError(f"{path} is also an input or another output. Choose another name.")
        if path.is_dir():
            raise DataError(f"{path} is a folder. Give the name of a file to write.")
        if not path.resolve().parent.is_dir():
            raise DataError(f"There is no folder {path.parent} to write {path.name} in.")
        if path.suffix.lower() in _NOT_TEXT:
            raise DataError(f"The output is plain text, so its name cannot end in {path.suffix}.")
        taken.append(path)


def _same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return first.resolve() == second.resolve()


def write_table(table: pd.DataFrame, path: Path | None) -> None:
    """Write numbers with their index as UTF-8 CSV, to standard output if there is no path."""
    index = pd.Index(map(as_text, table.index.tolist()), name=as_text(table.index.name))
    text = table.set_axis(index).round(6).to_csv(lineterminator="\n")
    if path:
        write_atomically(path, text)
    else:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
