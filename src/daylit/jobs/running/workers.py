"""Worker processes that each take one task at a time, so that a crash is blamed on one file and costs no other."""

import _thread
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

Item = TypeVar("Item")
#: The seconds that a worker has to remove its unfinished file, once it is told to stop.
GRACE = 5


class Crash:
    """Stands for the result of a call whose process died."""


def _stop_with_parent() -> None:
    """A parent that is killed cannot stop its workers, and one of them may have an hour of video before it."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    _thread.interrupt_main(signal.SIGTERM)
    time.sleep(GRACE)
    os._exit(1)


def _serve(connection: Connection, work: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwinds, which removes the file in progress
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    usual = gc.get_threshold()
    gc.set_threshold(100_000)  # the first task's imports make many objects and no garbage
    with suppress(EOFError, ConnectionError):  # the parent has finished, or was killed
        while True:
            connection.send(work(connection.recv()))
            gc.set_threshold(*usual)


class Workers:
    """Up to `count` processes that run `work`. They start when first needed, and end if their parent does."""

    def __init__(self, work: Callable[[Any], Any], count: int) -> None:
        self._work, self._count = work, count
        self._processes: dict[Any, Any] = {}
        self._busy: dict[Any, Any] = {}

    def map(self, items: Iterable[Item]) -> Iterator[tuple[Item, Any]]:
        """Yield each item with its result, or with a `Crash`, as they finish."""
        for item in items:
            finished = self._collect() if len(self._busy) == self._count else []
            idle = (end for end, process in self._processes.items() if end not in self._busy and process.is_alive())
            connection = next(idle, None) or self._start()
            self._busy[connection] = item
            with suppress(ConnectionError):  # `_collect` reports it
                connection.send(item)
            yield from finished  # once the worker has more to do
        while self._busy:
            yield from self._collect()

    def _start(self) -> Any:
        context = multiprocessing.get_context("spawn")
        parent_end, child_end = context.Pipe()
        process = context.Process(target=_serve, args=(child_end, self._work), daemon=True)
        process.start()
        child_end.close()
        self._processes[parent_end] = process
        return parent_end

    def _collect(self) -> list[tuple[Any, Any]]:
        finished = []
        ready: list[Any] = wait(list(self._busy))
        for connection in ready:
            try:
                result = connection.recv()
            except (EOFError, ConnectionError):
                self._processes.pop(connection).join()
                result = Crash()
            finished.append((self._busy.pop(connection), result))
        return finished

    def close(self) -> None:
        """Stop the processes. One that is at work first removes its unfinished file."""
        for connection, process in self._processes.items():
            process.terminate() if connection in self._busy else process.kill()
        for process in self._processes.values():
            process.join(GRACE)
            process.kill()
            process.join()


def in_workers(work: Callable[[Item], Any], items: Iterable[Item], count: int) -> Iterator[tuple[Item, Any]]:
    """Map over `items` with workers that last as long as the iteration."""
    with closing(Workers(work, count)) as workers:
        yield from workers.map(items)
