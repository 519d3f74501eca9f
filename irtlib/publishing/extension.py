"""The book's Sphinx extension."""

from dataclasses import dataclass, field
from typing import Any

import nbformat
from sphinxcontrib.bibtex.plugin import register_plugin
from sphinxcontrib.bibtex.style.referencing import BracketStyle
from sphinxcontrib.bibtex.style.referencing.author_year import AuthorYearReferenceStyle

from irtlib.publishing.edition import SITE_PAGE, publishable, site_page
from irtlib.publishing.execute import execute


def _round_brackets() -> BracketStyle:
    return BracketStyle(left="(", right=")", sep="; ")


@dataclass
class _AuthorYear(AuthorYearReferenceStyle):
    bracket_parenthetical: BracketStyle = field(default_factory=_round_brackets)
    bracket_textual: BracketStyle = field(default_factory=_round_brackets)


def _run_stored_chapter(app: Any, name: str, source: list[str]) -> None:
    """For a bare `jupyter-book build .`: a stored chapter has no figures until it is run."""
    if str(app.env.doc2path(name)).endswith(".ipynb"):
        notebook = nbformat.reads(source[0], as_version=4)
        if SITE_PAGE not in notebook.metadata:
            cells = publishable(execute(name, notebook, {}), {})
            source[0] = nbformat.writes(site_page(cells, download=""))


def setup(app: Any) -> dict[str, bool]:
    app.connect("source-read", _run_stored_chapter)
    register_plugin("sphinxcontrib.bibtex.style.referencing", "round", _AuthorYear)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
