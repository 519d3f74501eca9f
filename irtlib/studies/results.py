"""A finished study: its tables as CSV, and a JSON record of the settings that made them."""

import json
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from irtlib.files import as_text, bundled, write_atomically
from irtlib.responses import DataError
from irtlib.studies.checkpoints import Tally

FORMAT = "irtlib-study"
VERSION = 1


@dataclass(frozen=True)
class StudyResults:
    """`results[name]` is a table. `runs` holds the settings, cases and failures of each run."""

    name: str
    tables: dict[str, pd.DataFrame]
    runs: list[dict[str, Any]]

    @classmethod
    def collect(
        cls, description: dict[str, Any], cases: list[dict[str, Any]], tallies: list[Tally]
    ) -> "StudyResults":
        parts: dict[str, list[pd.DataFrame]] = {}
        failures = []
        for case, tally in zip(cases, tallies, strict=True):
            failures += [{"case": case, **failure} for failure in tally.failures]
            for name, columns in tally.tables.items():
                parts.setdefault(name, []).append(pd.DataFrame(columns))
        tables = {name: pd.concat(rows, ignore_index=True) for name, rows in parts.items()}
        run = {**description, "cases": cases, "failures": failures}
        return cls(description["study"], tables, [json.loads(json.dumps(run))])

    def __getitem__(self, table: str) -> pd.DataFrame:
        return self.tables[table]

    @property
    def failures(self) -> list[dict[str, Any]]:
        """The case, number and error of each failed replication."""
        return [failure for run in self.runs for failure in run["failures"]]

    def failure_report(self) -> str:
        total = sum(len(run["cases"]) * run["replications"] for run in self.runs)
        report = f"{len(self.failures):,} of {total:,} replications failed"
        for error, count in Counter(each["error"] for each in self.failures).most_common(1):
            report += f" and are left out of the tables. Most often ({count:,}): {error}"
        return report

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write TABLE.csv for each table and NAME.json, and return their paths."""
        texts, words = {}, {}
        for name, table in self.tables.items():
            words[name] = [str(c) for c in table if pd.api.types.infer_dtype(table[c]) == "string"]
            safe = {column: table[column].map(as_text, "ignore") for column in words[name]}
            texts[f"{name}.csv"] = table.assign(**safe).to_csv(
                index=False, float_format="%.6g", lineterminator="\n"
            )
        record = {"format": FORMAT, "version": VERSION, "tables": [*self.tables]}
        record |= {"text_columns": words, "runs": self.runs}
        texts[f"{self.name}.json"] = json.dumps(record, indent=1) + "\n"
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            write_atomically(Path(folder, name), text)
        return [Path(folder, name) for name in texts]


def stored_results(name: str, folder: str | os.PathLike[str] | None = None) -> StudyResults:
    """The results saved in `folder`; by default, those that come with the book."""
    path = Path(bundled("data/results") if folder is None else folder, f"{name}.json")
    try:
        record = json.loads(path.read_bytes())
        if (record["format"], record["version"]) != (FORMAT, VERSION):
            raise ValueError("another format or version")
        tables = {
            each: pd.read_csv(
                path.with_name(f"{each}.csv"),
                dtype=dict.fromkeys(record.get("text_columns", {}).get(each, ()), "str"),
                keep_default_na=False,
                na_values=[""],
            )
            for each in record["tables"]
        }
        return StudyResults(name, tables, record["runs"])
    except (KeyError, TypeError, ValueError) as error:
        raise DataError(
            f"{path} is not a study's record that this release reads ({error}). Run the study "
            "again, into another folder."
        ) from error
