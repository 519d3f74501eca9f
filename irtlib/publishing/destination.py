"""Putting finished output into a user's folder, which may hold files that are not ours.

A manifest lists what we wrote there, with digests. Only such a file, unchanged since, is ever
replaced or deleted.
"""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from irtlib.responses import DataError, listing

MANIFEST = ".irtlib-files.json"
_VERSION = 1


@contextmanager
def replacing(out: Path, expected: Iterable[str]) -> Iterator[Path]:
    """Give an empty folder whose files replace our earlier ones in `out`, if all goes well.

    `expected` names some of the files to come, so that a clash is found before the work is done.
    """
    _refuse_clashes(out, expected, _ours(out))
    nearest = next(folder for folder in [out, *out.resolve().parents] if folder.exists())
    tempfile.TemporaryFile(dir=nearest).close()  # fails now if we may not write there
    with tempfile.TemporaryDirectory(prefix="irtlib-") as draft:
        yield Path(draft)
        _install(Path(draft), out)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _ours(out: Path) -> set[str]:
    if not (out / MANIFEST).exists():
        return set()
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
        if manifest["version"] != _VERSION:
            raise ValueError
        listed = dict(manifest["files"])
    except (ValueError, KeyError, TypeError):
        raise DataError(
            f"{out / MANIFEST} is damaged or from a newer irtlib, so it is not known which files "
            "may be replaced. Choose another folder with --out."
        ) from None
    root = out.resolve()
    return {MANIFEST} | {
        name
        for name, digest in listed.items()
        if (path := root / name).resolve() == path
        and path.is_relative_to(root)
        and path.is_file()
        and _digest(path) == digest
    }


def _refuse_clashes(out: Path, names: Iterable[str], ours: set[str]) -> None:
    if blocker := next((p for p in [out, *out.parents] if p.is_file()), None):
        raise DataError(f"{blocker} is a file. Name a folder with --out.")
    clashes = set()
    for name in names:
        path = Path(name)
        if name not in ours and ((out / path).exists() or (out / path).is_symlink()):
            clashes.add(name)
        for folder in path.parents[:-1]:
            if (out / folder).is_file() or (out / folder).is_symlink():
                clashes.add(folder.as_posix())
    if clashes:
        raise DataError(
            f"{out} holds files that irtlib did not write, or that have been changed since, and "
            f"would have to replace them: {listing(sorted(clashes), 3)}. Move them, or choose "
            "another folder with --out."
        )


def _install(draft: Path, out: Path) -> None:
    files = sorted(path for path in draft.rglob("*") if path.is_file())
    digests = {path.relative_to(draft).as_posix(): _digest(path) for path in files}
    (draft / MANIFEST).write_text(json.dumps({"version": _VERSION, "files": digests}, indent=0))
    earlier = _ours(out)
    _refuse_clashes(out, digests, earlier)
    out.mkdir(parents=True, exist_ok=True)
    # Copy first, since a full disk stops that. What follows is renames, which can be undone.
    with tempfile.TemporaryDirectory(prefix=".irtlib-", dir=out) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        shutil.copytree(draft, new, copy_function=shutil.copyfile)
        moves = [(out / name, old / name) for name in earlier]
        moves += [(new / name, out / name) for name in [MANIFEST, *digests]]
        done = []
        try:
            for source, target in moves:
                target.parent.mkdir(parents=True, exist_ok=True)
                source.rename(target)
                done.append((source, target))
        except BaseException:
            for source, target in reversed(done):
                target.rename(source)
            raise
    for folder in sorted({p for name in earlier for p in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (out / folder).rmdir()  # only if that left it empty
