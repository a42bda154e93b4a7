"""What the user sees."""

import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress

import pytest
from click.testing import CliRunner
from support import COMMAND, READS, SAMPLE, TRANSCRIPTS, tool

import bitseq_vb
from bitseq_vb.cli.main import cli


def shown_on_a_terminal(*arguments):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 200))
    shown = b""
    with subprocess.Popen([*COMMAND, *arguments], stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        with os.fdopen(screen, "rb", 0) as file, suppress(OSError):  # Linux ends with EIO.
            while piece := file.read(4_096):
                shown += piece
    assert process.returncode == 0
    return shown.decode()


def test_a_terminal_gets_a_bar_that_makes_way_for_the_summary(tmp_path):
    shown = shown_on_a_terminal("quant", SAMPLE, "-t", TRANSCRIPTS, "-o", tmp_path)
    assert "0%|" in shown
    assert "Estimating abundances" in shown
    remaining = [line.rpartition("\r")[2].strip() for line in shown.split("\r\n")]
    assert any(line.startswith("Fragments:  3,900 of 4,000 assigned") for line in remaining)
    assert not any("Reading" in line or "Writing" in line for line in remaining)


def test_quiet_shows_nothing_even_on_a_terminal(tmp_path):
    assert shown_on_a_terminal("quant", SAMPLE, "-t", TRANSCRIPTS, "-o", tmp_path, "--quiet") == ""


@pytest.mark.usefixtures("sample_output")  # So that the kernels are compiled.
def test_a_log_gets_only_the_summary_on_stderr(run, tmp_path):
    result = run("quant", SAMPLE, "-t", TRANSCRIPTS, "-o", tmp_path)
    assert result.stdout == ""
    assert result.stderr.startswith("Fragments:  3,900 of 4,000 assigned (97.5%), 100 unaligned\n")
    assert "\r" not in result.stderr
    assert len(result.stderr.splitlines()) < 10


def test_quiet_keeps_warnings(quant):
    [line] = quant(SAMPLE, "--quiet", "--max-iterations", 1).stderr.splitlines()
    assert line.startswith("Warning: ")


def test_version(run):
    assert run("--version").stdout == f"bitseq-vb {bitseq_vb.__version__}\n"


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from bitseq_vb.cli.main import cli; cli(['--help'], standalone_mode=False);"
        "print({'numpy', 'numba', 'pysam'} & set(sys.modules))"
    )
    shown = tool(sys.executable, "-c", script)
    assert "quant" in shown
    assert shown.endswith("set()\n")


def test_a_missing_file_is_a_usage_error(run, tmp_path):
    result = run("quant", tmp_path / "none.bam", "-t", TRANSCRIPTS, "-o", tmp_path, status=2)
    assert "none.bam' does not exist" in result.stderr


def test_debug_lets_the_error_through(tmp_path):
    arguments = ["--debug", "quant", READS[0], "-t", TRANSCRIPTS, "-o", tmp_path]
    result = CliRunner().invoke(cli, list(map(str, arguments)))
    assert isinstance(result.exception, bitseq_vb.InputError)


@pytest.mark.parametrize("source", ["-", "/dev/stdin"])
def test_a_closed_standard_input_is_refused(tmp_path, source):
    command = *COMMAND, "quant", source, "-t", TRANSCRIPTS, "-o", tmp_path / "out", "-q"
    options = {"capture_output": True, "text": True, "timeout": 120}
    done = subprocess.run(command, preexec_fn=lambda: os.close(0), **options)
    assert done.returncode == 1 and "the input is empty" in done.stderr
