"""Threads that never use more cores than asked for, and give results in a fixed order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any, Self, TypeVar
from weakref import WeakSet

import scipy.linalg  # noqa: F401 (Numba would load its BLAS later, and so escape the limit)

from bitseq_vb.runtime.cores import default_threads, one_blas_thread

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    """The calling thread and `threads - 1` others."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = default_threads() if threads is None else threads
        if self.threads < 1:
            raise ValueError("threads must be at least 1")
        self._pool = ThreadPoolExecutor(self.threads - 1) if self.threads > 1 else None
        self._jobs: WeakSet[Future[Any]] = WeakSet()

    def __enter__(self) -> Self:
        self._blas = one_blas_thread()
        return self

    def __exit__(self, *_: object) -> None:
        self._blas.restore_original_limits()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Like `map`, a few items ahead of its consumer, so that memory stays bounded."""
        if not self._pool:
            yield from map(work, items)
            return
        items = iter(items)
        queue: deque[tuple[Item, Future[Result]]] = deque()
        try:
            while True:
                for item in islice(items, 2 * self.threads - len(queue)):
                    queue.append((item, self._pool.submit(work, item)))
                    self._jobs.add(queue[-1][1])
                if not queue:
                    return
                if queue[0][1].done() or not _help_out(work, queue):
                    yield queue.popleft()[1].result()
        finally:
            for _, future in queue:
                future.cancel()

    def run(self, work: Callable[[Item], object], items: Iterable[Item]) -> None:
        """Do the work on every item, for its side effects."""
        alone = isinstance(items, Sized) and len(items) == 1  # Not worth waking a thread for.
        deque(map(work, items) if alone else self.map(work, items), maxlen=0)

    def wait(self) -> None:
        """Give up every `map` that is under way, and wait for the jobs that have begun."""
        wait([job for job in self._jobs if not job.cancel()])


def _help_out(work: Callable[[Item], Result], queue: deque[tuple[Item, Future[Result]]]) -> bool:
    """Do the first job that no thread has begun, if there is one."""
    for index, (item, future) in enumerate(queue):
        if future.cancel():
            finished: Future[Result] = Future()
            finished.set_result(work(item))
            queue[index] = item, finished
            return True
    return False


SERIAL = Workers(1)
