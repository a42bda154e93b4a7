"""How many cores a run may use, and keeping linear algebra libraries from using more."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from threadpoolctl import threadpool_limits

# Of Slurm, SGE, LSF, PBS Pro and Torque.
_SCHEDULER_VARIABLES = (
    *("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"),
    *("NSLOTS", "LSB_DJOB_NUMPROC", "NCPUS", "PBS_NUM_PPN"),
)
_BLAS_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS")


def default_threads() -> int:
    """The cores that CPU affinity, the scheduler and any container all allow us."""
    allowed = [os.cpu_count() or 1, *cgroup_quotas(Path("/"))]
    if hasattr(os, "sched_getaffinity"):
        allowed.append(len(os.sched_getaffinity(0)))
    values = (os.environ.get(variable, "") for variable in _SCHEDULER_VARIABLES)
    return max(1, min(allowed + [int(value) for value in values if value.isdecimal()]))


def cgroup_quotas(root: Path) -> Iterator[int]:
    """The whole cores allowed to this process's control group, and to each group above it."""
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controllers, group = line.split(":", 2)
        # Version 2 has one hierarchy, which is unnamed. Version 1 has one for each controller.
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        mounts = {controllers, *controllers.split(",")}
        own = Path(group.lstrip("/"))
        for folder in (Path(mount, above) for mount in mounts for above in (own, *own.parents)):
            with suppress(OSError, ValueError):  # No such file, or "max" for no quota.
                texts = ((root / "sys/fs/cgroup" / folder / name).read_text() for name in files)
                quota, period = map(int, " ".join(texts).split())
                if quota > 0:
                    yield quota // period


def one_blas_thread() -> threadpool_limits:
    """Keep linear algebra to the thread that calls it, as our own threads fill the cores.

    Before NumPy loads, this also keeps the libraries from starting a thread for every core.
    """
    if "numpy" not in sys.modules:
        os.environ.update(dict.fromkeys(_BLAS_VARIABLES, "1"))
    return threadpool_limits(1)
