"""From an executed chapter to the cells that may be published, and those as a page of the site."""

import posixpath
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from irtlib.publishing.execute import assignments, tagged

PROSE = "%%prose\n"
SITE_PAGE = "irtlib_site_page"  # in the metadata of a notebook that is ready for Sphinx
KERNEL = from_dict(
    {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
    }
)

_FENCE = re.compile(r"\s*(`{3,}|:{3,})([^`]*)$")
# A cell that draws a figure, or only presents a variable, teaches nothing by its code.
_FOLDED = re.compile(r"\bkit\.(show|slider)\(|\Akit\.(answer|table)\(\s*\w+[,)]")
_PAGE_LINK = re.compile(r"\[([^\[\]]+)\]\(([\w./-]+)\.(?:ipynb|md)(?:#[\w-]*)?\)")
_SKIP_CALL = re.compile(r"\s*kit\.(only_if|carry_on)\(")


def about(output: NotebookNode) -> dict[str, Any]:
    """What the kit says that an output is."""
    return dict(output.get("metadata", {}).get("irtlib", {}))


def publishable(executed: NotebookNode, shown: Mapping[str, Any]) -> list[NotebookNode]:
    """The cells of a run, without skipped cells, papermill's records or standard error.

    The parameters cell gets the values in `shown`, in place of those that were injected.
    """
    cells, skipping = [], False
    for cell in executed.cells:
        skipping = skipping and "kit.carry_on(" not in cell.source
        if skipping or tagged(cell, "injected-parameters"):
            continue
        if cell.cell_type != "code":
            cells.append(new_markdown_cell(cell.source))
            continue
        outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        skipping = any(about(output).get("kind") == "skip" for output in outputs)
        if cell.source.startswith(PROSE):
            cells += [new_markdown_cell(output.data["text/markdown"]) for output in outputs]
            continue
        source = _with_values(cell, shown) if tagged(cell, "parameters") else cell.source
        tags = list(cell.metadata.get("tags", ()))
        cells.append(new_code_cell(source, outputs=outputs, metadata={"tags": tags}))
    return merge_markdown(cells)


def site_page(cells: list[NotebookNode], download: str) -> NotebookNode:
    """A notebook for Sphinx, with prose as Markdown cells and figures numbered and captioned."""
    page = merge_markdown(part for cell in cells for part in _site_cells(cell))
    for cell in page:
        if cell.cell_type == "markdown":
            start = r"^([`:]{3,}\{solution-start\}.*\n)(?!:class:)"
            cell.source = re.sub(start, r"\1:class: dropdown\n", cell.source, flags=re.M)
    if download:
        link = f'<a href="{download}" download>Download the notebook</a>'
        page[0].source = under_title(page[0].source, f'<p class="notebook-link">{link}</p>')
    return new_notebook(cells=page, metadata={**KERNEL, SITE_PAGE: True})


def under_title(text: str, addition: str) -> str:
    return re.sub(r"^# .*", lambda title: f"{title[0]}\n\n{addition}\n", text, count=1, flags=re.M)


def unlink(text: str, page: str, present: Container[str]) -> str:
    """`text` without its links to pages that are not `present`."""

    def keep_or_drop(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page), link[2]))
        return link[0] if target in present else link[1]

    return _PAGE_LINK.sub(keep_or_drop, text)


def merge_markdown(cells: Iterable[NotebookNode]) -> list[NotebookNode]:
    merged: list[NotebookNode] = []
    for cell in cells:
        if merged and merged[-1].cell_type == cell.cell_type == "markdown":
            merged[-1] = new_markdown_cell(f"{merged[-1].source}\n\n{cell.source}")
        else:
            merged.append(cell)
    return merged


def nesting(text: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each line of MyST, with the first lines of the fences that are open after it."""
    fences: list[re.Match[str]] = []
    for line in text.splitlines():
        if fence := _FENCE.match(line):
            inside_code = fences and not fences[-1][2].startswith("{")
            if fences and not fence[2].strip() and fence[1].startswith(fences[-1][1]):
                fences.pop()
            elif not inside_code:
                fences.append(fence)
        yield line, tuple(fence[2].strip() for fence in fences)


def _with_values(cell: NotebookNode, shown: Mapping[str, Any]) -> str:
    lines = cell.source.encode().splitlines(keepends=True)  # ast counts columns in bytes
    for name, value in reversed(assignments(cell).items()):
        if name in shown:
            first, last = value.lineno - 1, (value.end_lineno or 0) - 1
            before, after = lines[first][: value.col_offset], lines[last][value.end_col_offset :]
            lines[first : last + 1] = [before + repr(shown[name]).encode() + after]
    return b"".join(lines).decode()


def _site_cells(cell: NotebookNode) -> Iterator[NotebookNode]:
    if cell.cell_type != "code":
        yield new_markdown_cell(cell.source)
        return
    tags = list(cell.metadata.tags)
    if "remove-cell" in tags:
        return
    if _SKIP_CALL.match(cell.source):
        tags.append("remove-input")
    elif _FOLDED.search(cell.source) and not {"show-input", "remove-input"} & {*tags}:
        tags.append("hide-input")
    parts = [new_code_cell(cell.source, metadata={"tags": tags})]
    for output in cell.outputs:
        facts = about(output)
        kind, text = facts.get("kind"), output.get("data", {}).get("text/markdown")
        if kind == "figure":
            image = {"alt": facts["alt"]}
            if width := output.metadata["image/png"].get("width"):
                image["width"] = f"{width}px"
            figure = {"name": facts["name"], "caption": facts["caption"]}
            if facts["wide"]:
                figure["classes"] = "side-by-side"
            parts.append(_output_cell(output, mystnb={"figure": figure, "image": image}))
            if "hide-output" in tags:
                parts[-1].metadata["tags"].append("hide-output")
                prompts = {"code_prompt_show": "Show the figure", "code_prompt_hide": "Hide it"}
                parts[-1].metadata["mystnb"].update(prompts)
        elif kind == "table-caption":
            parts.append(new_markdown_cell(f":::{{div}} table-caption\n{text}\n:::"))
        elif kind and kind != "caption":
            parts.append(new_markdown_cell(text))
        elif not kind and len(parts) == 1:
            parts[0].outputs.append(output)
        elif not kind:
            parts.append(_output_cell(output))
    yield from (p for p in parts if p.get("outputs") or not tagged(p, "remove-input"))


def _output_cell(output: NotebookNode, **metadata: Any) -> NotebookNode:
    bare = NotebookNode(output, metadata=NotebookNode()) if "metadata" in output else output
    # MyST-NB passes over a cell with no source.
    return new_code_cell("...", outputs=[bare], metadata={"tags": ["remove-input"], **metadata})
