"""The one way in which kernels are compiled."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads can share work."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """Part of a kernel. It compiles faster than one, and runs uncompiled if Python calls it."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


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
