"""Threads that never use more cores than asked for, and give results in a fixed order."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from itertools import islice
from typing import Self, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_DEFAULT_THREADS = 8
FIXED_PARTS = 8
"""A floating-point sum is split into this many parts on any number of threads, to keep its bits."""


def default_threads() -> int:
    """The cores that the scheduler allows us, up to a number that is polite on a shared server."""
    allowed = [MOST_DEFAULT_THREADS, os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        allowed.append(len(os.sched_getaffinity(0)))
    for variable in ("SLURM_CPUS_PER_TASK", "NSLOTS", "LSB_DJOB_NUMPROC", "NCPUS"):
        if os.environ.get(variable, "").isdecimal():
            allowed.append(int(os.environ[variable]))
    try:
        with open("/sys/fs/cgroup/cpu.max") as limit:  # noqa: PTH123
            quota, period = map(int, limit.read().split())
        allowed.append(quota // period)
    except (OSError, ValueError):
        pass  # No container limit.
    return max(1, min(allowed))


class Workers:
    """The calling thread and `threads - 1` others."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = default_threads() if threads is None else threads
        if self.threads < 1:
            raise ValueError("threads must be at least 1")
        self._pool = ThreadPoolExecutor(self.threads - 1) if self.threads > 1 else None

    def __enter__(self) -> Self:
        # The linear algebra library would start threads of its own, beyond those asked for.
        self._library_limit = _libraries(len(sys.modules)).limit(limits=1)
        return self

    def __exit__(self, *_: object) -> None:
        self._library_limit.restore_original_limits()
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


@lru_cache(maxsize=1)
def _libraries(_module_count: int) -> ThreadpoolController:
    """Finding them takes milliseconds, so look again only after more has been imported."""
    return ThreadpoolController()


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
