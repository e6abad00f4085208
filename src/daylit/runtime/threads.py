"""The one thread pool that runs daylit's compiled loops and networks.

Kernels release the GIL and networks run single-threaded, so a caller's `threads` is the whole budget.
Numba's own `parallel=True` is avoided: its portable backend aborts when two threads enter it, and its
OpenMP backend does not survive a fork.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from numbers import Integral
from typing import TypeVar

from daylit.errors import OptionError

Item = TypeVar("Item")
Result = TypeVar("Result")


def available() -> int:
    """Count the cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def budget(threads: int | None) -> int:
    """Check a caller's `threads`. None means every core."""
    if threads is None:
        return available()
    if isinstance(threads, bool) or not isinstance(threads, Integral) or threads < 1:
        raise OptionError(f"threads must be a whole number from 1 up, not {threads!r}")
    return int(threads)


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """Keyed by process, since a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(available(), thread_name_prefix="daylit")


def for_each(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Return `work` of every item, in order, from at most `threads` threads, of which the caller's is one."""
    pending = list(enumerate(items))
    results: dict[int, Result] = {}
    queue = iter(pending)  # a list's iterator hands each item to exactly one thread

    def drain() -> None:
        try:
            for index, item in queue:
                results[index] = work(item)
        finally:
            pending.clear()  # after an error or Ctrl-C, the other threads stop too

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(min(threads, len(pending)) - 1)]
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[index] for index in sorted(results)]
