"""Work that is put off, so that the thread which wants its result does it and has it in cache."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Pending(Generic[Value]):
    """The first thread to call this makes the value, and any others share its outcome."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make: Callable[[], Value] | None = make
        self._failure: Exception | None = None
        self._lock = threading.Lock()

    def __call__(self) -> Value:
        with self._lock:
            if self._make:
                try:
                    self._value = self._make()
                except Exception as error:
                    self._failure = error
                self._make = None
        if self._failure:
            raise self._failure
        return self._value
