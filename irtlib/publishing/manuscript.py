"""A chapter as MyST text for editing, and as the notebook that is committed."""

import ast
import re
from collections.abc import Iterator

import jupytext
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from irtlib.publishing.edition import KERNEL, PROSE, merge_markdown, nesting
from irtlib.publishing.execute import BuildError, tagged
from irtlib.publishing.templates import is_template

_TEMPLATE_CALLS = {"kit.show", "kit.slider", "kit.table", "kit.prose", "kit.only_if", "kit.answer"}


def from_text(text: str) -> NotebookNode:
    """Parse MyST text. Paragraphs with `{{ values }}` become `%%prose` cells."""
    cells = []
    for cell in jupytext.reads(text, "md:myst").cells:
        if cell.cell_type == "code":
            _check(cell)
            cells.append(new_code_cell(cell.source, metadata=cell.metadata))
            continue
        for passage in _passages(cell.source):
            if is_template(passage):
                hidden = {"tags": ["remove-input"], "jupyter": {"source_hidden": True}}
                cells.append(new_code_cell(PROSE + passage, metadata=hidden))
            else:
                cells.append(new_markdown_cell(passage))
    if sum(tagged(cell, "parameters") for cell in cells) > 1:
        raise BuildError("A chapter has one cell tagged parameters.")
    if "{solution}" in text:
        raise BuildError("Write a solution between {solution-start} and {solution-end}.")
    return new_notebook(cells=cells, metadata=KERNEL)


def to_text(notebook: NotebookNode) -> str:
    """The inverse of `from_text`."""
    cells = [
        new_markdown_cell(cell.source.removeprefix(PROSE))
        if cell.source.startswith(PROSE)
        else cell
        for cell in notebook.cells
    ]
    return str(
        jupytext.writes(new_notebook(cells=merge_markdown(cells), metadata=KERNEL), "md:myst")
    )


def with_text_outputs(notebook: NotebookNode, executed: NotebookNode) -> NotebookNode:
    """The notebook to commit: what nbval compares, and nothing that changes from run to run."""
    cells, count = [], 0
    for place, (cell, run) in enumerate(zip(notebook.cells, executed.cells, strict=True)):
        cells.append(NotebookNode(cell, id=f"cell-{place}"))
        if cell.cell_type == "code":
            count += 1
            kept = [output for output in run.outputs if output.get("name") != "stderr"]
            cells[-1].update(execution_count=count, outputs=[_text_only(o) for o in kept])
    return new_notebook(cells=cells, metadata=KERNEL)


def _text_only(output: NotebookNode) -> NotebookNode:
    if "data" not in output:
        return output
    data = {k: v for k, v in output.data.items() if k not in ("image/png", "text/html")}
    return NotebookNode(output, data=NotebookNode(data), metadata=NotebookNode())


def _passages(text: str) -> list[str]:
    """Runs of paragraphs that are all templates or all plain."""
    passages: list[str] = []
    for block in _blocks(text):
        if passages and is_template(passages[-1]) == is_template(block):
            passages[-1] += "\n\n" + block
        else:
            passages.append(block)
    return passages


def _blocks(text: str) -> Iterator[str]:
    """Split at blank lines, but not inside a fence or an `{% if %}`."""
    block, open_ifs = "", 0
    for line, fences in nesting(text + "\n\n"):
        open_ifs += len(re.findall(r"\{%\s*if\b", line)) - len(re.findall(r"\{%\s*endif", line))
        if line.strip() or fences or open_ifs:
            block += line + "\n"
        elif block:
            yield block.rstrip()
            block = ""
    if block:
        raise BuildError(f"A fence or {{% if %}} is not closed before the next cell: {block[:80]}")


def _check(cell: NotebookNode) -> None:
    for call in ast.walk(ast.parse(cell.source)):
        if isinstance(call, ast.Call) and (called := ast.unparse(call.func)) in _TEMPLATE_CALLS:
            arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
            if any(isinstance(argument, ast.JoinedStr) for argument in arguments):
                raise BuildError(f"Give {called} a plain string with {{{{ }}}}, not an f-string.")
        elif isinstance(call, ast.Call) and called == "plt.show":
            raise BuildError("End a figure with kit.show, which gives it a caption and alt text.")
