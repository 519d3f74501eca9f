"""Running a study: many cases, each replicated, on any number of workers, to the same result.

A study is a subclass of `Study`:

    class Means(Study):
        name = "means"
        kept = ("mean",)                          # stacked, a row a replication; others are summed

        def cases(self):
            return [{"persons": 10}, {"persons": 1000}]

        def replicate(self, case, rng):
            mean = rng.normal(size=case["persons"]).mean()
            return {"mean": mean, "square": mean**2}

        def summarise(self, case, totals, count):
            row = {"rmse": (totals["square"] / count) ** 0.5, "most": totals["mean"].max()}
            return {"means": pd.DataFrame([{**case, **row, "replications": count}])}

    results = run_study(Means(replications=500, seed=0), checkpoints="work")
    results["means"]                              # the cases' rows, in order
    results.save("out")                           # out/means.csv and out/means.json

A study without randomness has one replication of each case. To give it a command, see
`irtlib.cli.study`.
"""

import os
import warnings
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from importlib import metadata
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from tqdm import tqdm

from irtlib.responses import DataError
from irtlib.studies.checkpoints import Checkpoints, Tally, Totals, digest
from irtlib.studies.results import StudyResults
from irtlib.studies.workers import open_workers

Case = dict[str, Any]


@dataclass(kw_only=True)
class Study(ABC):
    """What to compute. Subclasses may be dataclasses too; the object is sent to each worker."""

    replications: int = 1
    seed: int = 0

    name: ClassVar[str]
    version: ClassVar[int] = 1  # raise it when the method changes, to retire older checkpoints
    batch: ClassVar[int] = 25  # replications in a task: aim at a few seconds
    kept: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def cases(self) -> list[Case]:
        """The conditions, as JSON values. A case's random numbers depend on it and `seed` alone."""

    def settings(self) -> dict[str, Any]:
        """Whatever else decides the result, as JSON values. Use `digest` for data and models."""
        return {}

    def prepare(self, case: Case) -> Any:
        """What a case's replications share, made once a task. The methods below receive it."""
        return case

    @abstractmethod
    def replicate(self, prepared: Any, rng: np.random.Generator) -> Any:
        """One replication's numbers or arrays, by name. An exception counts it as failed."""

    def accumulate(self, prepared: Any, totals: Totals, outcome: Any) -> None:
        """Add an outcome to a task's totals. Override it to add large outcomes in place."""
        arrays = {key: np.asarray(value, dtype=float) for key, value in outcome.items()}
        self.merge(totals, {k: v[None] if k in self.kept else v for k, v in arrays.items()})

    def close_batch(self, prepared: Any, totals: Totals, count: int) -> None:  # noqa: B027
        """A chance to add to `totals` something that needs all of a task's replications."""

    @abstractmethod
    def summarise(self, prepared: Any, totals: Totals, count: int) -> dict[str, pd.DataFrame]:
        """A case's rows of each table (no index), from its `count` successful replications."""

    def merge(self, totals: Totals, more: Totals) -> None:
        for key, value in more.items():
            if key not in totals:
                totals[key] = np.array(value)
            elif key in self.kept:
                totals[key] = np.concatenate([totals[key], value])
            else:
                totals[key] += value

    def generator(self, case: Case, replication: int) -> np.random.Generator:
        """The random numbers of one replication, wherever and whenever it runs."""
        key = (int(digest(case), 16), replication)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def description(self) -> dict[str, Any]:
        """Everything but the cases that decides the result."""
        return {
            "study": self.name,
            "study_version": self.version,
            "irtlib": metadata.version("irtlib"),
            "seed": self.seed,
            "replications": self.replications,
            "batch": self.batch,
            "settings": self.settings(),
        }


def run_study(
    study: Study,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    checkpoints: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> StudyResults:
    """Run every replication of every case.

    `workers` is the number of processes: by default one a core, and with 1 the work stays in this
    process. `scheduler` is the address of a Dask cluster to use instead. With a `checkpoints`
    folder, a run that is started again carries on from what it had saved there.
    """
    if study.replications < 1 or study.seed < 0:
        raise DataError("A study needs at least one replication, and a seed of 0 or more.")
    cases = study.cases()
    if not cases or len({digest(case) for case in cases}) < len(cases):
        raise DataError("A study needs at least one case, and no case twice.")
    description = study.description()
    store = Checkpoints(checkpoints, description)
    starts = [store.load(case).done for case in cases]
    tasks = (
        (study, case, range(first, min(first + study.batch, study.replications)))
        for case, start in zip(cases, starts, strict=True)
        for first in range(start, study.replications, study.batch)
    )
    total = len(cases) * study.replications
    with (
        open_workers(workers, scheduler) as (submit, capacity),
        closing(_in_order(submit, tasks, capacity)) as batches,  # type: ignore[type-var]
        tqdm(total=total, initial=sum(starts), desc=study.name, disable=not progress) as bar,
    ):
        tallies = [_finish(study, case, store, batches, bar) for case in cases]
    results = StudyResults.collect(description, cases, tallies)
    if results.failures:
        warnings.warn(results.failure_report(), RuntimeWarning, stacklevel=2)
    return results


def _finish(
    study: Study, case: Case, store: Checkpoints, batches: Iterator[Tally], bar: tqdm
) -> Tally:
    """Batches are added in order, so that even the rounding is the same in every run."""
    tally = store.load(case)
    while tally.done < study.replications:
        batch = next(batches)
        study.merge(tally.totals, batch.totals)
        tally.failures += batch.failures
        tally.done += batch.done
        if tally.done == study.replications:
            count = tally.done - len(tally.failures)
            tally.close(study.summarise(study.prepare(case), tally.totals, count) if count else {})
        store.save(case, tally, at_once=tally.done == study.replications)
        bar.update(batch.done)
    return tally


def run_batch(study: Study, case: Case, replications: range) -> Tally:
    """One task."""
    tally = Tally(done=len(replications))
    prepared = study.prepare(case)
    for replication in replications:
        try:
            outcome = study.replicate(prepared, study.generator(case, replication))
        except MemoryError:
            raise  # a fault of the machine, not of the replication
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            tally.failures.append({"replication": replication, "error": reason})
        else:
            study.accumulate(prepared, tally.totals, outcome)
    if count := tally.done - len(tally.failures):
        study.close_batch(prepared, tally.totals, count)
    return tally


def _in_order(
    submit: Callable[..., Future[Tally]],
    tasks: Iterable[tuple[Study, Case, range]],
    capacity: Callable[[], int],
) -> Iterator[Tally]:
    """Only a few tasks are out at a time, so finished ones cannot pile up in memory."""
    pending: deque[Future[Tally]] = deque()
    for task in tasks:
        pending.append(submit(run_batch, *task))
        while len(pending) >= capacity():
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
