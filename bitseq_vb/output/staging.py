"""Writing results so that nobody ever finds half of one, and nothing of the user's is lost."""

import errno
import os
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from bitseq_vb.errors import InputError
from bitseq_vb.settings import PathLike

_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Give a temporary path, which replaces `path` if the block succeeds."""
    if path.is_dir():
        raise InputError(path, "this is a folder", "Name a file to write")
    with _stage_in(path.parent) as stage:
        yield stage / path.name
        (stage / path.name).replace(path)


@contextmanager
def staged_folder(folder: Path, last: str, others: Iterable[str] = ()) -> Iterator[Path]:
    """Give a temporary folder, whose files replace the result in `folder` if the block succeeds.

    The file named `last` is there only while the whole result is. A hidden list of what we wrote
    lets the next run remove our stale files and spare all others, such as a workflow's logs.
    `others` names the other files to come, so that one in their way is found before the work.
    """
    with _stage_in(folder) as stage:
        require_room(folder, last, others)
        yield stage
        # Signals interrupt only the main thread, so another one can finish the swap.
        with ThreadPoolExecutor(1) as uninterrupted:
            uninterrupted.submit(_swap, stage, folder, Path(last)).result()


def require_room(folder: Path, last: str, others: Iterable[str]) -> None:
    """Raise if one of these files would replace a file that we did not write."""
    _earlier_result(folder, Path(last), set(map(Path, (last, *others))))


def optional_folder(
    folder: PathLike | None, last: str, others: Iterable[str] = ()
) -> AbstractContextManager[Path | None]:
    """`staged_folder`, for callers of the Python API who may want no files."""
    return nullcontext() if folder is None else staged_folder(Path(folder), last, others)


@contextmanager
def _stage_in(folder: Path) -> Iterator[Path]:
    """A temporary folder on the same file system. Folders made for it go if it fails."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise InputError(folder, "this folder is read-only", "Write elsewhere")
        with tempfile.TemporaryDirectory(prefix=".bitseq-vb-", dir=folder) as stage:
            yield Path(stage)
    except BaseException as error:
        for path in missing:
            with suppress(OSError):
                path.rmdir()
        if isinstance(error, OSError) and error.errno in _OUT_OF_SPACE and not error.filename:
            cause = f"cannot write the result here ({error.strerror})"
            raise InputError(folder, cause, "Free some space, or write elsewhere") from error
        raise


def _swap(stage: Path, folder: Path, last: Path) -> None:
    """Whatever may fail comes first, while the earlier result is still whole."""
    listing = _listing(last)
    new = {path.relative_to(stage) for path in stage.rglob("*") if path.is_file()}
    old = _earlier_result(folder, last, new)
    for name in new:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (stage / listing).write_text("".join(f"{name}\n" for name in sorted(new)))

    for name in (last, *(old - new)):
        (folder / name).unlink(missing_ok=True)
        for parent in name.parents[:-1]:
            if not any(parent in kept.parents for kept in new):
                with suppress(OSError):
                    (folder / parent).rmdir()
    for name in (listing, *(new - {last}), last):
        (stage / name).replace(folder / name)


def _listing(last: Path) -> Path:
    return Path(f".{last}.files")


def _earlier_result(folder: Path, last: Path, new: set[Path]) -> set[Path]:
    """The files that we wrote here before. Raises if one of the `new` would replace any other."""
    listing = folder / _listing(last)
    names = map(Path, listing.read_text().splitlines() if listing.exists() else [])
    inside = (name for name in names if not name.is_absolute() and ".." not in name.parts)
    old = {name for name in inside if not (folder / name).is_dir()}
    for name in sorted(new - old):
        if os.path.lexists(folder / name):
            cause = "the result would overwrite this, which bitseq-vb did not write"
            raise InputError(folder / name, cause, "Move it, or choose another output folder")
    return old
