"""Where compiled kernels are kept between runs.

Numba's own cache notices neither a change in an imported file nor two kinds of processor writing
one folder at once, so each module gets a folder named after its code and the processor.
"""

import hashlib
import os
import re
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding

numba_settings: Any = numba.config

_PACKAGE = Path(__file__).parent.parent
_OWN_IMPORT = re.compile(rb"^from bitseq_vb\.([\w.]+) import", re.MULTILINE)


def folder_for(module: str) -> Path | None:
    """The cache folder of one of our modules, or None if there is nowhere safe to write."""
    root = _root()
    return root and root / _fingerprint(module.removeprefix("bitseq_vb."))[:16]


@cache
def _root() -> Path | None:
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    for folder in (
        Path(chosen or home) / "bitseq-vb",
        Path(tempfile.gettempdir()) / f"bitseq-vb-cache-{os.getuid()}",
    ):
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The cache holds code that we will run, so it must not be another user's.
            if folder.lstat().st_uid == os.getuid() and os.access(folder, os.W_OK):
                return folder
        except OSError:
            continue
    return None


@cache
def _platform() -> bytes:
    processor = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    return repr((processor, sys.version, numba.__version__, numba_settings.BOUNDSCHECK)).encode()


@cache
def _fingerprint(module: str) -> str:
    source = (_PACKAGE / f"{module.replace('.', '/')}.py").read_bytes()
    imported = "".join(_fingerprint(name.decode()) for name in _OWN_IMPORT.findall(source))
    return hashlib.sha256(_platform() + source + imported.encode()).hexdigest()
