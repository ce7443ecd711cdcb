"""The decorators that turn a function into machine code."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# Kernels never allocate, so reference counting is off: it would cost an atomic operation per
# array on every call. Fast-math is off because compensated sums rely on exact rounding.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def kernel(function: F) -> F:
    """Compile a function that Python calls, on first use, and keep the result on disk."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no writable cache folder
        return cast(F, numba.njit(**_OPTIONS)(function))


def step(function: F) -> F:
    """Compile a function that only kernels call, into its callers."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
    return cast(F, numba.njit(**options)(function))


class _FirstCompilation(event.Listener):
    """Explains the one slow call."""

    announced = False

    def on_start(self, event: Any) -> None:
        if not self.announced and event.data["dispatcher"].__module__.startswith("mutatis."):
            self.announced = True
            print(
                "mutatis: compiling for this machine. It takes some seconds, once.",
                file=sys.stderr,
            )

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
