"""How daylit's loops are compiled: without the GIL, and once for each machine."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core import event
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

# No loop allocates, so reference counting is left out. Division by zero is not checked, so loops vectorise.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy", "_nrt": False}
_STAGE_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}


class _Notice(event.Listener):
    """Says, once in a process, why it has paused."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("daylit."):
            self.said = True
            logging.getLogger("daylit").warning("daylit: compiling for this machine; later runs will not need to")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())


def compiled(function: Function) -> Function:
    """Compile a loop that Python calls. Numba caches it beside the source, or else in the user's cache folder."""
    dispatcher: Any = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # as `cache=True`, but it still runs where neither place can be written to
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def stage(function: Function) -> Function:
    """Compile a part of a loop. Keep it in its caller's file: the cache notices changes to that file alone."""
    return cast(Function, njit(**_STAGE_OPTIONS)(function))


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a read-only view, so that a loop is not compiled again for arrays that happen to be writable."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
