"""Stopping tidily on Ctrl-C, or when a scheduler says so.

Python cannot always act on a signal as it comes, so a thread repeats it until we have stopped.
"""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, NoReturn

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SECONDS_BETWEEN_REPEATS = 0.01


class _Stopped(BaseException):
    pass


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Leave the block by an exception, so that temporary files go, and then die of the signal.

    Dying of it, rather than exiting, tells a shell to stop its loop over samples too.
    """
    received, unwinding = 0, False
    report_unraisable = sys.unraisablehook

    def stop(number: int, frame: FrameType | None) -> None:
        nonlocal received, unwinding
        received = received or number
        if not unwinding and not _is_returning_from_a_kernel(frame):
            unwinding = True
            raise _Stopped

    def notice_if_dropped(report: Any) -> None:
        """Python drops an exception that is raised in a finaliser, and Numba runs many."""
        nonlocal unwinding
        if isinstance(report.exc_value, _Stopped):
            unwinding = False
        else:
            report_unraisable(report)

    sys.unraisablehook = notice_if_dropped
    _repeat_first_signal()
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # As it is under nohup.
            signal.signal(number, stop)
    try:
        yield
    finally:
        unwinding = True
        if received:
            _die_of(received)


def _is_returning_from_a_kernel(frame: FrameType | None) -> bool:
    """Numba unpickles the type of a kernel's result, and crashes if that raises."""
    callers = (caller for caller, _ in traceback.walk_stack(frame))
    return any(caller.f_globals.get("__name__") == "numba.core.serialize" for caller in callers)


def _repeat_first_signal() -> None:
    """This also wakes the main thread if it went to wait on a pipe just as the signal came."""
    arrivals, announcer = os.pipe()
    os.set_blocking(announcer, False)
    signal.set_wakeup_fd(announcer, warn_on_full_buffer=False)
    main_thread = threading.get_ident()

    def repeat() -> NoReturn:
        [number] = os.read(arrivals, 1)
        while True:
            time.sleep(_SECONDS_BETWEEN_REPEATS)
            signal.pthread_kill(main_thread, number)

    threading.Thread(target=repeat, daemon=True).start()


def _die_of(number: int) -> NoReturn:
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    sys.exit(128 + number)  # A container's first process cannot die that way.
