"""The one way in which kernels are compiled."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads can share work."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


class _FirstCompileNotice(event.Listener):
    """Explains the pause, once, when a kernel is not in the cache."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith("irtlib"):
            self.given = True
            print("irtlib: compiling kernels for this machine (first run only)", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


def announce_compilation() -> None:
    """Say on standard error when kernels start to compile. The command line turns this on."""
    event.register("numba:compile", _FirstCompileNotice())
