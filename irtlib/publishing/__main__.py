"""An author's commands: `python -m irtlib.publishing store|edit|preview`. They need a checkout."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from irtlib.files import bundled, write_atomically
from irtlib.publishing import browser, manuscript, site
from irtlib.publishing.edition import publishable
from irtlib.publishing.execute import BuildError, execute


def store(options: argparse.Namespace) -> None:
    """Convert MyST text, run it and store it as book/NAME.ipynb."""
    path = bundled(f"book/{options.name}.ipynb")
    notebook = manuscript.from_text(options.text.read_text(encoding="utf-8"))
    formatted = _ruff(["format"], path, nbformat.writes(notebook))
    notebook = nbformat.reads(formatted, as_version=4)
    executed = _run(options.name, notebook, {})
    text = nbformat.writes(manuscript.with_text_outputs(notebook, executed)) + "\n"
    write_atomically(path, text)
    print(f"Stored {path}")
    print(_ruff(["check", "--quiet", "--exit-zero", "--output-format=concise"], path, text), end="")
    if options.out:
        _show(publishable(executed, {}), options)


def edit(options: argparse.Namespace) -> None:
    """Write book/NAME.ipynb as MyST text."""
    write_atomically(options.text, manuscript.to_text(site.read_page(options.name)))


def preview(options: argparse.Namespace) -> None:
    """Build one page of the book, with warnings as errors, and photograph it."""
    page = site.read_page(options.name)
    if not isinstance(page, str):
        parameters = {"data": options.data} if options.data else {}
        if options.data and Path(options.data).is_file():
            parameters["data"] = str(Path(options.data).resolve())
        page = publishable(_run(options.name, page, parameters), parameters)
    _show(page, options)


def _ruff(command: list[str], path: Path, text: str) -> str:
    arguments = [sys.executable, "-m", "ruff", *command, "--stdin-filename", str(path)]
    return subprocess.check_output(arguments, input=text, encoding="utf-8", cwd=path.parent)


def _run(name: str, notebook: NotebookNode, parameters: dict[str, str]) -> NotebookNode:
    began = time.perf_counter()
    executed = execute(name, notebook, parameters)
    print(f"Ran {name} in {time.perf_counter() - began:.0f} s")
    for cell in executed.cells:
        opening = cell.source.partition("\n")[0]
        if (seconds := cell.metadata.papermill.get("duration") or 0) > 3:
            print(f"  {seconds:.0f} s: {opening}")
        for output in cell.get("outputs", ()):
            if output.get("name") == "stderr":
                print(f"  standard error, not published, of {opening}: {output.text.strip()[:300]}")
    return executed


def _show(page: site.Page, options: argparse.Namespace) -> None:
    out = options.out
    site.build_page(options.name, page, out / "site", strict=True)
    for old in [*out.glob("wide-*.png"), *out.glob("narrow-*.png")]:
        old.unlink()
    faults = browser.screenshots(out / "site", options.name, out, options.dark)
    print(*sorted(out.glob("*-*.png")), *faults, sep="\n")
    if faults:
        raise BuildError("The page has the faults listed above.")


def main() -> None:
    parser = argparse.ArgumentParser("python -m irtlib.publishing")
    commands = parser.add_subparsers(required=True)
    for action in (store, edit, preview):
        command = commands.add_parser(action.__name__, help=action.__doc__)
        command.set_defaults(action=action)
        command.add_argument("name", help="the page's path under book/, without its suffix")
        if action is preview:
            command.add_argument("--data", help="a data set or file to run the chapter on")
        else:
            command.add_argument("text", type=Path, help="the chapter as MyST text")
        if action is not edit:
            command.add_argument(
                "--out", type=Path, required=action is preview, help="a folder for the preview"
            )
            command.add_argument("--dark", action="store_true", help="use the dark theme")
    options = parser.parse_args()
    try:
        options.action(options)
    except BuildError as error:
        sys.exit(f"{error.details}\n{error}".strip())


if __name__ == "__main__":
    main()
