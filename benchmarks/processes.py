"""Run programs, and measure what they cost."""

import logging
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.workspace import BenchmarkError

log = logging.getLogger(__name__)


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_gigabytes: float


def quoted(path: Path) -> str:
    return shlex.quote(str(path.resolve()))


def run(command: str, folder: Path) -> Cost:
    """Run a shell command in the folder, appending its messages to log.txt there."""
    log.info(command)
    environment = os.environ | {
        "SALMON_NO_VERSION_CHECK": "1",
        # Find this Python's bitseq-vb even if its environment is not activated.
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    # GNU time, because the peak memory of our own child would start from ours.
    timed = [
        "time",
        "-f",
        "%e %U %S %M",
        "-o",
        "time.txt",
        "bash",
        "-eo",
        "pipefail",
        "-c",
        command,
    ]
    with (folder / "log.txt").open("a") as messages:
        finished = subprocess.run(
            timed, cwd=folder, env=environment, stdout=messages, stderr=messages, check=False
        )
    if finished.returncode:
        raise BenchmarkError(f"{command.split()[0]} failed; see {folder / 'log.txt'}")
    wall, user, system, kibibytes = map(float, (folder / "time.txt").read_text().split())
    return Cost(wall, user + system, kibibytes * 1024 / 1e9)
