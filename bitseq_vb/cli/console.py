"""What the user sees on stderr while a command runs."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from bitseq_vb.progress import Progress


class Console(Progress):
    """A progress bar if stderr is a terminal, notes unless quiet, and warnings always."""

    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._bar: Any = None

    def begin(self, stage: str, total_bytes: int | None = None) -> None:
        self.clear()
        if not self._quiet and sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.set_lock(threading.RLock())  # Its own lock can start a helper process.
            layout = None if total_bytes else "{desc}"
            self._bar = tqdm(
                desc=stage,
                total=total_bytes,
                unit="B",
                unit_scale=True,
                leave=False,
                bar_format=layout,
            )

    def advance(self, byte_count: int) -> None:
        if (bar := self._bar) is not None:
            bar.bar_format = None  # A pipe has no total, but its bytes and their rate can be shown.
            bar.update(byte_count)

    def clear(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def note(self, text: str) -> None:
        if not self._quiet:
            self._print(text)

    def warn(self, warnings: Iterable[str]) -> None:
        for text in warnings:
            self._print(f"{click.style('Warning:', bold=True, fg='yellow')} {text}")

    def _print(self, text: str) -> None:
        if self._bar is not None:
            self._bar.clear()
        click.echo(text, err=True)


@contextmanager
def console(quiet: bool) -> Iterator[Console]:
    from bitseq_vb.runtime.jit import on_first_compilation

    screen = Console(quiet)
    try:
        with on_first_compilation(
            lambda: screen.note("Compiling for this processor, just once...")
        ):
            yield screen
    finally:
        screen.clear()
