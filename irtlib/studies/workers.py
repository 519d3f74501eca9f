"""Where a study's tasks run: in this process, on the local cores, or on a Dask cluster."""

import importlib.util
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import loky
from threadpoolctl import threadpool_limits

from irtlib.compiled import set_threads
from irtlib.responses import DataError

# A function that starts a task and returns its future, and one that says how many to keep started.
Workers = tuple[Callable[..., Any], Callable[[], int]]

_IDLE_SECONDS = 20  # after which a worker leaves, so that none outlives a killed study for long


def open_workers(count: int | None, scheduler: str | None) -> AbstractContextManager[Workers]:
    if scheduler is not None:
        if count is not None:
            raise DataError("A Dask cluster has its own workers. Give a scheduler or a number.")
        return _cluster(scheduler)
    count = loky.cpu_count() if count is None else count
    if count < 1:
        raise DataError(f"The number of workers must be at least 1, not {count}.")
    return nullcontext((_run_now, lambda: 1)) if count == 1 else _processes(count)


def _on_one_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """Workers already fill the cores, and sums split between threads would round differently."""
    earlier = set_threads(1)
    try:
        with threadpool_limits(1):
            return function(*arguments)
    finally:
        set_threads(earlier)


def _run_now(*task: Any) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_result(_on_one_thread(*task))
    return future


@contextmanager
def _processes(count: int) -> Iterator[Workers]:
    # Unlike multiprocessing, loky needs no __main__ guard and can send a notebook's classes.
    pool = loky.ProcessPoolExecutor(count, timeout=_IDLE_SECONDS)
    try:
        yield partial(pool.submit, _on_one_thread), lambda: 2 * count
    except BrokenExecutor as error:
        raise ChildProcessError(
            "A worker process stopped, perhaps for lack of memory. Run the study again, with "
            "fewer workers; it resumes from its checkpoints."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    if importlib.util.find_spec("distributed") is None:
        raise DataError("A scheduler needs Dask. Install it with: pip install 'dask[distributed]'")
    try:
        client = importlib.import_module("distributed").Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DataError(
            f"No Dask scheduler answers at {address!r} ({error}). Give the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from error

    def submit(*task: Any) -> Any:
        return client.submit(partial(_on_one_thread, *task), pure=False)

    with client:
        yield submit, lambda: 2 * max(1, sum(client.nthreads().values()))
