"""A chapter as a notebook for plain Jupyter, which does not know MyST's roles and directives."""

import re
from functools import cache

import pybtex.database
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook
from pybtex.richtext import Text

from irtlib.files import bundled
from irtlib.publishing.edition import KERNEL, about, nesting, unlink
from irtlib.publishing.execute import tagged

_ROLE = re.compile(r"\{([\w:]+)\}`([^`]+)`")
_EQUATION = re.compile(r"(?:\s*\$\$ *\(([\w:-]+)\))")
_LABELS = {
    "Equation": re.compile(r"\$\$ *\(([\w:-]+)\)|\{math\}\n:label: *(\S+)"),
    "Exercise": re.compile(r"\{exercise(?:-start)?\}.*\n:label: *(\S+)"),
}
_UNBOXED = ("div", "container", "grid", "tab-set", "exercise-end", "solution-end")


def portable(cells: list[NotebookNode]) -> NotebookNode:
    """The publishable cells of a chapter, with numbers, citations and boxes written out."""
    numbers = label_numbers(cells)
    plain, count = [], 0
    for cell in cells:
        if cell.cell_type == "markdown":
            if text := to_markdown(cell.source, numbers):
                plain.append(new_markdown_cell(text))
            continue
        count += 1
        outputs = [_output(output, numbers, count) for output in cell.outputs]
        for figure, caption in zip(outputs, outputs[1:], strict=False):
            if about(caption).get("kind") == "caption":
                number = numbers[about(figure)["name"]]
                caption.data["text/markdown"] = f"**{number}.** {caption.data['text/markdown']}"
        for output in outputs:
            output.get("metadata", {}).pop("irtlib", None)
        metadata = NotebookNode(tags=["parameters"] if tagged(cell, "parameters") else [])
        plain.append(NotebookNode(cell, outputs=outputs, metadata=metadata, execution_count=count))
    if references := _references(cells):
        plain.append(new_markdown_cell(references))
    numbered = [NotebookNode(cell, id=f"cell-{place}") for place, cell in enumerate(plain)]
    return new_notebook(cells=numbered, metadata=KERNEL)


def to_markdown(text: str, numbers: dict[str, str]) -> str:
    """Plain Markdown for MyST text."""
    text = _EQUATION.sub(lambda end: f" \\tag{{{_number(numbers, end[1])}}}\n$$", text)
    text = re.sub(r"^\([\w:-]+\)=\n", "", unlink(text, "", ()), flags=re.M)
    text = _ROLE.sub(lambda role: _role(role[1], role[2], numbers), text)
    lines: list[str] = []
    before: tuple[str, ...] = ()
    pending = list(nesting(text))
    while pending:
        line, fences = pending.pop(0)
        changed = max(before, fences, key=len)[-1] if len(before) != len(fences) else ""
        quote = "> " * sum(map(_is_box, fences))
        if not changed.startswith("{"):
            lines.append(quote + line)
        elif len(fences) < len(before):
            lines.append(quote + ("$$" if changed.startswith("{math}") else ""))
        else:
            options = {}
            while option := re.match(r"\s*:([\w-]+):(.*)", pending[0][0] if pending else ""):
                options[option[1]] = option[2].strip()
                pending.pop(0)
            lines += [quote + part for part in _opening(changed, options, numbers)]
        before = fences
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines)).strip()


def _directive(opening: str) -> tuple[str, str]:
    name, _, argument = opening[1:].partition("}")
    return name, argument.strip()


def _is_box(opening: str) -> bool:
    name, _ = _directive(opening)
    return opening.startswith("{") and name not in (*_UNBOXED, "math", "solution-start")


def _opening(opening: str, options: dict[str, str], numbers: dict[str, str]) -> list[str]:
    name, title = _directive(opening)
    label = options.get("label", "")
    if name in _UNBOXED:
        return []
    if name == "math":
        return ["$$", f"\\tag{{{_number(numbers, label)}}}"] if label else ["$$"]
    if name.startswith("exercise"):
        title = f"{numbers.get(label, 'Exercise')}. {title}".strip()
    elif name.startswith("solution"):
        title = f"Solution to {numbers.get(title, 'the exercise')}"
    elif name in ("note", "tip", "hint", "warning", "important", "caution", "seealso"):
        return [f"**{name.capitalize()}**", "", title]
    return [f"**{title}**", ""] if title else []


def _number(numbers: dict[str, str], label: str) -> str:
    return numbers.get(label, "?").rpartition(" ")[2]


def _role(name: str, target: str, numbers: dict[str, str]) -> str:
    if name.startswith("cite"):
        works = [_work(key.strip()) for key in re.sub(r"\{.*?\}", "", target).split(",")]
        if name.startswith("cite:t"):
            return "; ".join(f"{authors} ({year})" for authors, year in works)
        return "(" + "; ".join(f"{authors}, {year}" for authors, year in works) + ")"
    if name == "eq":
        return f"({_number(numbers, target)})"
    words = re.sub(r"\s*<.*>$", "", target)
    return numbers.get(target, words) if name in ("numref", "ref", "doc", "term") else f"`{words}`"


def label_numbers(cells: list[NotebookNode]) -> dict[str, str]:
    """The name of each label, such as "Figure 2", counted within the chapter."""
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    labels = {
        kind: [label[label.lastindex or 0] for label in pattern.finditer(text)]
        for kind, pattern in _LABELS.items()
    }
    facts = [about(output) for cell in cells for output in cell.get("outputs", ())]
    labels["Figure"] = [fact["name"] for fact in facts if fact.get("kind") == "figure"]
    return {
        label: f"{kind} {number}"
        for kind, found in labels.items()
        for number, label in enumerate(found, start=1)
    }


def _output(output: NotebookNode, numbers: dict[str, str], count: int) -> NotebookNode:
    if "data" not in output:
        return output
    data = NotebookNode(output.data)
    if "text/markdown" in data:
        data["text/markdown"] = to_markdown(data["text/markdown"], numbers)
    if "text/html" in data and about(output).get("kind") != "figure":
        # Jupyter looks for maths in tables too, but not across elements.
        data["text/html"] = re.sub(r"[$\\]", r"<span>\g<0></span>", data["text/html"])
    counted = {"execution_count": count} if "execution_count" in output else {}
    return NotebookNode(output, data=data, metadata=NotebookNode(output.metadata), **counted)


@cache
def _bibliography() -> pybtex.database.BibliographyData:
    return pybtex.database.parse_file(bundled("book/references.bib"), encoding="utf-8")


def _unbraced(latex: str) -> str:
    return str(Text.from_latex(latex))


def _work(key: str) -> tuple[str, str]:
    entry = _bibliography().entries[key]
    people = entry.persons.get("author") or entry.persons.get("editor", [])
    names = [_unbraced(" ".join(one.prelast_names + one.last_names)) for one in people]
    authors = f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
    return authors, entry.fields.get("year", "n.d.")


def _references(cells: list[NotebookNode]) -> str:
    cited = {
        key.strip()
        for cell in cells
        for role, keys in _ROLE.findall(cell.source)
        if role.startswith("cite")
        for key in re.sub(r"\{.*?\}", "", keys).split(",")
    }
    lines = []
    for key in sorted(cited):
        fields = _bibliography().entries[key].fields
        parts = ("title", "journal", "howpublished", "publisher", "note")
        details = ". ".join(_unbraced(fields[part]) for part in parts if part in fields)
        lines.append("- {} ({}). {}.".format(*_work(key), details))
    return "\n".join(["## References", "", *lines]) if lines else ""
