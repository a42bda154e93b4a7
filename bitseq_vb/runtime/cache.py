"""Keeping compiled kernels between runs.

Numba's own cache notices neither a change in an imported file nor damage, and is not safe for
several processes at once. So Numba works in a temporary folder, and we keep what it writes there as
one zip file, which has checksums, appears whole, and is named after the code and the processor.
"""

import hashlib
import logging
import os
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path

import llvmlite.binding
import numba

_PACKAGE = Path(__file__).parent.parent


def entry_name(*parts: object) -> str:
    """The file that keeps the kernel which these parts describe, for this processor."""
    return hashlib.sha256(repr((_platform(), *parts)).encode()).hexdigest()[:32] + ".nbz"


def restore(name: str, folder: Path) -> None:
    """Unpack an entry into an empty folder, which stays empty unless there is a whole one."""
    for root in filter(_is_ours, _roots()):
        try:
            with zipfile.ZipFile(root / name) as entry:
                entry.extractall(folder)
            return
        except Exception:  # Missing, or damaged in any of the ways that zipfile has an error for.
            for path in folder.iterdir():
                path.unlink()


def keep(name: str, folder: Path) -> None:
    """Pack a folder as an entry, in the first place that has room."""
    for root in _roots():
        with suppress(OSError):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            if _is_ours(root):
                with tempfile.TemporaryDirectory(dir=root) as stage:
                    with zipfile.ZipFile(Path(stage, name), "w") as entry:
                        for path in folder.iterdir():
                            entry.write(path, path.name)
                    Path(stage, name).replace(root / name)
                return
    warn_of_no_room()


@cache
def warn_of_no_room() -> None:
    logging.getLogger(__name__).warning(
        "Warning: there is no room to keep compiled kernels in %s, so each run compiles them "
        "again. Free some space, or set NUMBA_CACHE_DIR and TMPDIR.",
        " or ".join(map(str, _roots())),
    )


@cache
def fingerprint(module: str) -> str:
    """A hash of a module's source, and of that of all our modules that it imports at any remove."""
    found, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name], imported = _survey(name)
            waiting += imported
    return hashlib.sha256(repr(sorted(found.items())).encode()).hexdigest()


@cache
def _survey(module: str) -> tuple[str, list[str]]:
    """The hash of a module's source, and our modules that its top level names."""
    path = _source_of(module) or Path(str(sys.modules[module].__file__))
    code = SourceFileLoader(module, str(path)).get_code(module)
    assert code is not None
    ours = [name for name in code.co_names if name.startswith(f"{_PACKAGE.name}.")]
    # In `from package import module`, the two names are apart.
    packages = [name for name in ours if not _source_of(name)]
    ours += [f"{package}.{name}" for package in packages for name in code.co_names]
    return hashlib.sha256(path.read_bytes()).hexdigest(), list(filter(_source_of, ours))


@cache
def _source_of(module: str) -> Path | None:
    path = _PACKAGE.parent / f"{module.replace('.', '/')}.py"
    return path if path.is_file() else None


def _roots() -> Iterator[Path]:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    yield Path(os.environ.get("NUMBA_CACHE_DIR") or home) / "bitseq-vb"
    with suppress(OSError):
        yield Path(tempfile.gettempdir()) / f"bitseq-vb-cache-{os.getuid()}"


def _is_ours(root: Path) -> bool:
    """The cache holds code that we will run, so it must not be another user's."""
    try:
        return root.lstat().st_uid == os.getuid()
    except OSError:
        return False


@cache
def _platform() -> tuple[object, ...]:
    llvm = llvmlite.binding
    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return processor, sys.version, numba.__version__, os.environ.get("NUMBA_BOUNDSCHECK")
