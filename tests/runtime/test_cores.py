import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from bitseq_vb.runtime.cores import cgroup_quotas, default_threads
from bitseq_vb.runtime.workers import Workers


@pytest.mark.parametrize(
    "variable", ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "PBS_NUM_PPN", "NCPUS", "NSLOTS"]
)
def test_the_default_threads_respect_the_scheduler(monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    assert default_threads() == 1


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("listing", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "350000 100000\n"}, [3]),
        ("0::/", {"cpu.max": "max 100000\n"}, []),
        ("0::/job/step", {"job/cpu.max": "24 1", "job/step/cpu.max": "max 1"}, [24]),
        ("4:cpu,cpuacct:/docker/1f\n3:memory:/docker/1f", version_1("cpu", 400_000), [4]),
        ("4:cpu,cpuacct:/job", version_1("cpu,cpuacct/job", 1_600_000), [16]),
        ("4:cpu:/", version_1("cpu", -1), []),
    ],
)
def test_quotas_of_control_groups(tmp_path, listing, files, quotas):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": listing}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cgroup_quotas(tmp_path)) == quotas


def test_linear_algebra_has_one_thread_only_while_we_work():
    with threadpool_limits(2):
        before = threadpool_info()
        with Workers(2):
            assert {library["num_threads"] for library in threadpool_info()} <= {1}
        assert threadpool_info() == before
