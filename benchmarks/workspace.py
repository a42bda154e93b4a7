"""The work folder: a cache in which a folder exists only once it is complete."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


class BenchmarkError(Exception):
    """A failure that one line can explain."""


@dataclass(frozen=True)
class Workspace:
    root: Path
    threads: int = 2

    def pin(self, name: str, source: Path) -> None:
        """Tie a name to a file's contents, so that cached work is never taken for other data's."""
        digest = hashlib.sha256(source.read_bytes()).hexdigest()
        record = self.root / "sources" / f"{name}.sha256"
        if not record.exists():
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(digest)
        elif record.read_text() != digest:
            raise BenchmarkError(
                f"{self.root} holds '{name}' built from another file than {source}; "
                "choose another --work folder"
            )


def cached(folder: Path, build: Callable[[Path], object], rebuild: bool = False) -> Path:
    """Return the folder, first having build() fill a draft of it if it is missing.

    A failed draft is left in place, for its log. Commands that run side by side take turns, so
    that nothing is built twice.
    """
    if folder.exists() and not rebuild:
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f".{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if rebuild or not folder.exists():
            draft = folder.with_name(f"{folder.name}.draft{os.getpid()}")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            build(draft)
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
    return folder
