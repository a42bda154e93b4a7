"""Scratch space and partial sums that each thread has to itself."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class PerThread(Generic[Value]):
    def __init__(self, make: Callable[[], Value]) -> None:
        self._make, self._local = make, threading.local()
        self.all: list[Value] = []
        """In no fixed order, so only integers may be summed from it."""

    def own(self) -> Value:
        if not hasattr(self._local, "value"):
            self._local.value = self._make()
            self.all.append(self._local.value)
        return self._local.value
