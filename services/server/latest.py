"""A cache of one value."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Latest(Generic[Value]):
    """Keeps a costly value until its key changes, and makes it once however many threads ask."""

    def __init__(self) -> None:
        self._lock, self._key = threading.Lock(), object()

    def get(self, key: object, make: Callable[[], Value]) -> Value:
        with self._lock:
            if key != self._key:
                self._value, self._key = make(), key
            return self._value
