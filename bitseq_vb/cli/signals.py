"""Stopping tidily on Ctrl-C, or when a scheduler says so."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _Stopped(BaseException):
    pass


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Leave the block by an exception, so that temporary files go, and then die of the signal.

    Dying of it, rather than exiting, tells a shell to stop its loop over samples too.
    """
    received: list[int] = []
    report_unraisable = sys.unraisablehook

    def stop(number: int, _frame: object) -> NoReturn:
        received.append(number)
        for each in _STOP_SIGNALS:  # A second signal must not cut the tidying short.
            signal.signal(each, signal.SIG_IGN)
        raise _Stopped

    def stop_again_if_dropped(report: Any) -> None:
        """Python drops an exception that is raised in a finaliser, and Numba runs many."""
        if not isinstance(report.exc_value, _Stopped):
            return report_unraisable(report)
        signal.signal(signal.SIGALRM, stop)
        signal.setitimer(signal.ITIMER_REAL, 0.01)

    sys.unraisablehook = stop_again_if_dropped
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # As it is under nohup.
            signal.signal(number, stop)
    try:
        yield
    finally:
        if received:
            signal.signal(received[0], signal.SIG_DFL)
            signal.raise_signal(received[0])
            sys.exit(128 + received[0])  # A container's first process cannot die that way.
