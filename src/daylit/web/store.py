"""Things held in memory within a bound."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Store(Generic[Value]):
    """When it is full, what was used longest ago goes. Threads may share it.

    >>> store = Store(capacity=5, size=len)
    >>> store.put(1, "ab"), store.put(2, "cd"), store.get(1), store.put(3, "ef")
    (None, None, 'ab', None)
    >>> store.get(1), store.get(2)
    ('ab', None)
    """

    def __init__(self, capacity: int, size: Callable[[Value], int]) -> None:
        self._capacity, self._size, self._lock = capacity, size, threading.Lock()
        self._values: OrderedDict[Hashable, Value] = OrderedDict()

    def put(self, key: Hashable, value: Value) -> None:
        """Keep a value, even one that fills the store alone."""
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            excess = sum(map(self._size, self._values.values())) - self._capacity
            while excess > 0 and len(self._values) > 1:
                excess -= self._size(self._values.popitem(last=False)[1])

    def get(self, key: Hashable) -> Value | None:
        """Return a value if it is still there."""
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def remove(self, key: Hashable) -> None:
        """Forget a value."""
        with self._lock:
            self._values.pop(key, None)
