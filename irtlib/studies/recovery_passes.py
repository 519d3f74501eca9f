"""Adding a pass of the recovery study, with other models or scenarios, to earlier results."""

from typing import Any

import pandas as pd

from irtlib.responses import DataError
from irtlib.studies.recovery import ESTIMATORS, FACTORS
from irtlib.studies.results import StudyResults

Run = dict[str, Any]


def check_addable(earlier: StudyResults, run: Run, replace: bool) -> None:
    """Rows of one table must come from the same truth, persons and random numbers."""
    for other in earlier.runs:
        ours, theirs = (
            {**each["settings"], "seed": each["seed"], "version": each["study_version"]}
            for each in (run, other)
        )
        if changed := [name for name in ours if name != "models" and ours[name] != theirs[name]]:
            raise DataError(
                f"The earlier results differ in their {' and '.join(changed)} settings, so these "
                "cannot be added to them. Use the same settings, or another folder."
            )
        if not replace and _rows(other) & _rows(run):
            raise DataError(
                "The earlier results already have some of these scenarios for these models. Leave "
                "those out, or replace them with --overwrite."
            )


def add_pass(earlier: StudyResults, results: StudyResults) -> StudyResults:
    """Both sets of rows in one order. Where they overlap, `results` replaces `earlier`."""
    (run,) = results.runs
    key, replaced, order = [*FACTORS, "model"], list(_rows(run)), list(ESTIMATORS)
    tables = {}
    for name, table in results.tables.items():
        old = earlier[name]
        both = pd.concat([old[~pd.MultiIndex.from_frame(old[key]).isin(replaced)], table])
        tables[name] = both.sort_values(
            key,
            key=lambda column: column.map(order.index) if column.name == "model" else column,
            ignore_index=True,
        )
    runs = [other for other in earlier.runs if not _rows(other) <= _rows(run)]
    return StudyResults(results.name, tables, [*runs, run])


def _rows(run: Run) -> set[tuple[Any, ...]]:
    return {
        (*(case[factor] for factor in FACTORS), model)
        for case in run["cases"]
        for model in run["settings"]["models"]
    }
