"""Sharing kernels' work between cores.

Kernels release the GIL, so plain threads are enough. They compile several times faster than
numba's `parallel=True`, and are safe to call from a user's own threads and forked processes.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numba

Task = TypeVar("Task")
Result = TypeVar("Result")

_WORK_PER_THREAD = 1_500_000  # additions; below this, waking a thread costs more than it saves
_threads: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_local = threading.local()


def set_threads(count: int) -> int:
    """Use at most `count` threads, and return the earlier limit (at first, NUMBA_NUM_THREADS)."""
    global _threads
    earlier, _threads = _threads, max(1, count)
    return earlier


def _available() -> int:
    # Work that is already on a pool thread stays there: waiting for the pool could deadlock it.
    return 1 if getattr(_local, "in_pool", False) else _threads


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, "irtlib", lambda: setattr(_local, "in_pool", True))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def map_in_threads(function: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    """`function` of every task, in order, on as many threads as are allowed."""
    listed = list(tasks)
    if len(listed) < 2 or _available() == 1:
        return [function(task) for task in listed]
    return list(_pool(_threads).map(function, listed))


def split_rows(rows: int, work_per_row: float, most_rows: int | None = None) -> list[slice]:
    """Cut `rows` into one slice a thread if that is worth it, and none longer than `most_rows`."""
    parts = max(1, min(_available(), rows, int(rows * work_per_row / _WORK_PER_THREAD)))
    if most_rows is not None:
        parts = max(parts, -(-rows // most_rows))
    return [slice(rows * part // parts, rows * (part + 1) // parts) for part in range(parts)]
