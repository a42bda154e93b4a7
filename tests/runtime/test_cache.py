"""The kernel cache, tried on one small kernel in a copy of the package."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import COMMAND, SAMPLE, TRANSCRIPTS

import bitseq_vb
from bitseq_vb.runtime.jit import kernel

MODULES = {
    "first": "NUMBER = 1",
    "second": "from bitseq_vb.first import NUMBER",
    "unrelated": "",
    "third": """
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.second import NUMBER

@kernel
def add(number):
    return number + NUMBER
""",
}
SCRIPT = "from bitseq_vb.third import add; print(add(1), len(add.stats.cache_misses))"


class Copy:
    def __init__(self, folder):
        self.folder, self.package, self.cache = folder, folder / "bitseq_vb", folder / "cache"
        shutil.copytree(Path(bitseq_vb.__file__).parent, self.package)
        (folder / "tmp").mkdir()
        for name, text in MODULES.items():
            (self.package / f"{name}.py").write_text(text)

    def run(self, **options):
        """The kernel's result, and whether it was compiled."""
        places = {"NUMBA_CACHE_DIR": str(self.cache), "TMPDIR": str(self.folder / "tmp")}
        options |= {"cwd": self.folder, "env": os.environ | places, "capture_output": True}
        done = subprocess.run([sys.executable, "-B", "-c", SCRIPT], text=True, **options)
        assert done.returncode == 0, done.stderr
        self.said = done.stderr
        return tuple(map(int, done.stdout.split()))


@pytest.fixture
def copy(tmp_path):
    return Copy(tmp_path)


def test_an_edit_recompiles_only_what_imports_it(copy):
    assert copy.run() == (2, True)
    (copy.package / "unrelated.py").write_text("NUMBER = 7")
    assert copy.run() == (2, False)
    (copy.package / "first.py").write_text("NUMBER = 2")
    assert copy.run() == (3, True)
    assert not list((copy.folder / "tmp").iterdir())


def test_a_damaged_entry_is_compiled_again(copy):
    copy.run()
    [entry] = copy.cache.glob("*/*")
    whole = entry.read_bytes()
    for damaged in (whole[:100], whole[:3000] + bytes(2000) + whole[5000:]):
        entry.write_bytes(damaged)
        assert copy.run() == (2, True)
    assert copy.run() == (2, False)


def test_the_temporary_folder_stands_in_for_a_cache_that_cannot_be_written(copy):
    copy.cache.touch()
    assert (copy.run(), copy.run(), copy.said) == ((2, True), (2, False), "")


def test_with_no_room_anywhere_the_run_goes_on_and_names_the_cache(copy):
    assert copy.run(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)))[0] == 2
    [line] = copy.said.splitlines()
    assert f"no room to keep compiled kernels in {copy.cache}" in line


@kernel
def allocating(size):
    return np.zeros(size)[0]


def test_kernels_have_no_runtime_to_count_references_or_allocate():
    with pytest.raises(Exception, match=r"NRT|Only accept returning of array"):
        allocating(1)


def test_turning_the_compiler_off_is_one_clear_error(tmp_path):
    command = *COMMAND, "quant", SAMPLE, "-t", TRANSCRIPTS, "-o", tmp_path / "out"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "NUMBA_DISABLE_JIT" in line
