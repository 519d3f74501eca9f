"""What holds for every chapter: its stored form, and a run with other values on other data."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from irtlib.files import bundled
from irtlib.publishing import site
from irtlib.publishing.coursework import without_solutions
from irtlib.publishing.edition import about, publishable
from irtlib.publishing.execute import defaults, execute, tagged

BOOK = bundled("book")
NOTEBOOKS = sorted(
    path.relative_to(BOOK).with_suffix("").as_posix()
    for path in [*BOOK.glob("*.ipynb"), *BOOK.glob("reference/*.ipynb")]
)
CHAPTERS = [name for name in NOTEBOOKS if "/" not in name and name != "index"]
AWKWARD = Path(__file__).with_name("awkward.csv")


def test_the_contents_list_every_page():
    on_disk = {path.relative_to(BOOK).with_suffix("").as_posix() for path in BOOK.rglob("*.md")}
    assert sorted(site.page_names(site.contents())) == sorted({*on_disk, *NOTEBOOKS})


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_stored_notebook_has_text_outputs_only(name):
    outputs = [output for cell in site.read_page(name).cells for output in cell.get("outputs", ())]
    kinds = {kind for output in outputs for kind in output.get("data", ())}
    assert outputs and kinds <= {"text/plain", "text/markdown", "text/latex"}


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_chapter_has_one_parameters_cell(name):
    notebook = site.read_page(name)
    assert sum(tagged(cell, "parameters") for cell in notebook.cells) == 1
    assert {"data", "seed"} <= defaults(notebook).keys()


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_chapter_runs_on_an_awkward_survey(name):
    executed = execute(name, site.read_page(name), {"data": str(AWKWARD), "seed": 7})
    cells = publishable(executed, {"data": "responses.csv", "seed": 7})
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    prose = "\n".join(
        [cell.source for cell in cells if cell.cell_type == "markdown"]
        + [output.get("data", {}).get("text/markdown", "") for output in outputs]
    )

    assert "your test" in prose.lower()
    assert not re.search(r"\b(nan|inf)\b", prose), "a number in the text is not finite"
    assert "<img src=x" not in prose and "**bold**" not in prose, "an item's name became markup"
    for private in ("private-0", AWKWARD.name, str(AWKWARD.parent)):
        assert private not in json.dumps(cells)

    figures = {about(output).get("name") for output in outputs}
    assert set(re.findall(r"\{numref\}`(fig-[^`]+)`", prose)) <= figures
    for label in re.findall(r"\{eq\}`([^`]+)`", prose):
        assert re.search(rf"\({label}\)|:label: {label}\b", prose), f"{label} was skipped"


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_students_copy_neither_holds_nor_needs_the_solutions(name):
    cells = without_solutions(publishable(site.read_page(name), {}))
    assert not any(re.search(r"\{solution|kit\.answer", cell.source) for cell in cells)
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    find_undefined_names = [sys.executable, "-m", "ruff", "check", "--select=F821", "-"]
    check = subprocess.run(find_undefined_names, input=code, capture_output=True, encoding="utf-8")
    assert check.returncode == 0, check.stdout
