"""A signal or a full disk leaves no partial result, no temporary file and no process."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pysam
import pytest
from support import COMMAND, SAMPLE, TRANSCRIPTS, read_records, read_sequences, write_sam


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    shutil.copy(SAMPLE, folder / "bam")
    write_sam(folder / "sam", read_sequences(), read_records())
    reference = shutil.copy(TRANSCRIPTS, folder)
    pysam.view("-C", "-T", reference, "-o", str(folder / "cram"), str(SAMPLE), catch_stdout=False)
    return folder


@pytest.fixture
def temp(tmp_path):
    (tmp_path / "temp").mkdir()
    return tmp_path / "temp"


@pytest.mark.usefixtures("sample_output")  # So that the kernels are compiled.
@pytest.mark.parametrize(
    ("kind", "number", "to_group"),
    [
        ("bam", signal.SIGTERM, False),
        ("sam", signal.SIGINT, True),
        ("sam", signal.SIGHUP, False),
        ("cram", signal.SIGTERM, False),
    ],
)
def test_a_signal_while_waiting_on_a_stalled_pipe(inputs, tmp_path, temp, kind, number, to_group):
    """A terminal sends Ctrl-C to the whole group of processes, and a scheduler may not."""
    with subprocess.Popen(
        [*COMMAND, "quant", "-", "-t", TRANSCRIPTS, "-o", tmp_path / "out", "-p", "2", "-q"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(temp)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        # A pipe holds little, so once this is written the run has begun to read it.
        process.stdin.write((inputs / kind).read_bytes()[:-100])
        process.stdin.flush()
        while kind != "bam" and not any(temp.glob("*/messages")):  # Until it is being converted.
            assert process.poll() is None
            time.sleep(0.01)
        assert (tmp_path / "out").exists()
        (os.killpg if to_group else os.kill)(process.pid, number)
        assert process.wait(timeout=60) == -number
        assert process.stderr.read() == b""
    assert list(tmp_path.rglob("*")) == [temp]
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_a_signal_that_arrives_in_a_finaliser_is_not_lost():
    script = """
import signal, time
from bitseq_vb.cli.signals import unwinding_on_signals

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

with unwinding_on_signals():
    try:
        Finalised()
        time.sleep(30)
        print("went on")
    finally:
        print("tidied", flush=True)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (-signal.SIGTERM, "tidied\n", "")


@contextmanager
def files_limited_to(size):
    """Writes past this size fail, much as they do on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    # An import would leave a cut .pyc file, which breaks every later run.
    without_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        sys.dont_write_bytecode = without_bytecode


@pytest.mark.usefixtures("sample_output")
@pytest.mark.parametrize("kind", ["bam", "sam", "cram"])
def test_the_temporary_folder_fills_up(refused, inputs, temp, kind):
    with files_limited_to(20_000):
        message = refused(inputs / kind, "--temp-dir", temp)
    assert message.startswith(f"Error: {temp}: cannot write temporary data here")
    assert not list(temp.iterdir())


def test_the_output_folder_fills_up(run, sample_output, tmp_path):
    run("likelihoods", SAMPLE, "-t", TRANSCRIPTS, "-o", tmp_path / "sample.npz")
    out = shutil.copytree(sample_output.folder, tmp_path / "out")
    before = sorted(out.rglob("*"))
    with files_limited_to(1_000):
        result = run("infer", tmp_path / "sample.npz", "-o", out, "--prior", 1, status=1)
    assert result.stderr.startswith(f"Error: {out}: cannot write the result here")
    assert sorted(out.rglob("*")) == before
    assert (out / "quant.sf").read_bytes() == sample_output.quant_sf
