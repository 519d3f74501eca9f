"""Running chapters through papermill."""

import ast
import copy
import tempfile
from collections.abc import Mapping
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode

from irtlib.responses import DataError


class BuildError(DataError):
    """A chapter or the site could not be built. The message is one line; `details` has the rest."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details


class _OwnKernel(AsyncKernelManager):
    """This interpreter, whatever the user has registered with Jupyter as "python3"."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)


def tagged(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", ())


def assignments(cell: NotebookNode) -> dict[str, ast.expr]:
    """The names that a parameters cell sets, and their expressions."""
    return {
        ast.unparse(statement.targets[0]): statement.value
        for statement in ast.parse(cell.source).body
        if isinstance(statement, ast.Assign)
    }


def defaults(notebook: NotebookNode) -> dict[str, Any]:
    """A chapter's parameters and their default values."""
    return {
        name: ast.literal_eval(value)
        for cell in notebook.cells
        if tagged(cell, "parameters")
        for name, value in assignments(cell).items()
    }


def execute(name: str, notebook: NotebookNode, parameters: Mapping[str, Any]) -> NotebookNode:
    """Run a chapter in an empty folder, with those of the `parameters` that it has."""
    known = defaults(notebook)
    with tempfile.TemporaryDirectory(prefix="irtlib-") as folder:
        try:
            return papermill.execute_notebook(
                copy.deepcopy(notebook),
                None,
                {key: value for key, value in parameters.items() if key in known},
                kernel_name="python3",
                progress_bar=False,
                start_timeout=300,
                kernel_manager_class=_OwnKernel,
                extra_arguments=["--HistoryManager.enabled=False", "--log-level=ERROR"],
                resources={"metadata": {"path": folder}},  # papermill's cwd= is not thread-safe
            )
        except papermill.PapermillExecutionError as error:
            cause = " ".join(f"{error.ename}: {error.evalue}".split())
            details = "\n".join([error.source, *error.traceback])
            raise BuildError(f"Chapter {name} stopped. {cause}", details) from error
