"""The package as users install it.

Every first run compiles for half a minute, so most of these run only with BITSEQ_VB_SLOW=1.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

import pytest
from studies import CHECKOUT
from support import SAMPLE, TRANSCRIPTS, needs, tool

slow = pytest.mark.skipif(not os.environ.get("BITSEQ_VB_SLOW"), reason="set BITSEQ_VB_SLOW=1")
NOBODY = 65534


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    tool(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=CHECKOUT)
    return next(folder.glob("*.whl"))


@pytest.fixture
def place():
    """A folder with the sample in it that any user can enter, as pytest's own are private."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        for path in (SAMPLE, TRANSCRIPTS):
            shutil.copy(path, folder)
        yield folder


def install(source, place, python=sys.executable):
    """A new environment with `source` and whatever it says it needs. Returns the command."""
    tool(python, "-m", "venv", "--without-pip", place / "venv")
    tool(sys.executable, "-m", "pip", "--python", place / "venv/bin/python", "install", source)
    return place / "venv/bin/bitseq-vb"


def start_quant(command, place, output, environment, **options):
    arguments = ["quant", SAMPLE.name, "-t", TRANSCRIPTS.name, "-o", output, "-p", "1"]
    environment = {"PATH": os.defpath} | {key: str(value) for key, value in environment.items()}
    return subprocess.Popen(
        [command, *arguments],
        cwd=place,
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def compiled(process):
    """Wait for a run to succeed, and say whether it had to compile."""
    _, said = process.communicate()
    assert process.returncode == 0, said
    assert "Warning" not in said
    return "Compiling" in said


def test_the_wheel_has_every_file_of_the_package(wheel):
    files = (path for path in (CHECKOUT / "bitseq_vb").rglob("*") if path.is_file())
    expected = {str(path.relative_to(CHECKOUT)) for path in files if path.suffix != ".pyc"}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_the_wheel_runs_outside_the_checkout(wheel, sample_output, place):
    """With this environment's libraries, and the command that has least to compile."""
    tool(sys.executable, "-m", "pip", "install", "--no-deps", "--target", place / "site", wheel)
    # -S leaves out the hook by which an editable install finds the checkout.
    libraries = os.pathsep.join([str(place / "site"), sysconfig.get_path("platlib")])
    python = {"cwd": place, "env": os.environ | {"PYTHONPATH": libraries}}
    found = tool(sys.executable, "-S", "-c", "import bitseq_vb as b; print(b.__file__)", **python)
    assert found.startswith(str(place))
    command = sys.executable, "-S", place / "site/bin/bitseq-vb"
    tool(*command, "report", sample_output.folder, "-o", "report.html", **python)
    assert "Top transcripts" in (place / "report.html").read_text()


@slow
@needs("git")
def test_eight_first_runs_at_once_from_a_git_url(place, sample_output):
    command = install(f"git+{CHECKOUT.as_uri()}", place)
    home = {"HOME": place / "home"}
    runs = [start_quant(command, place, f"out{number}", home) for number in range(8)]
    assert any([compiled(run) for run in runs])  # noqa: C419 (waits for them all)
    assert not compiled(start_quant(command, place, "out8", home))
    results = {(place / f"out{number}/quant.sf").read_bytes() for number in range(9)}
    assert results == {sample_output.quant_sf}


@slow
def test_a_read_only_wheel_without_a_home(wheel, place, sample_output):
    # Root ignores permissions, so it runs as nobody, who may not be able to reach root's Python.
    as_root = os.geteuid() == 0
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if as_root else {}
    command = install(wheel, place, "/usr/bin/python3" if as_root else sys.executable)
    for name, mode in (("home", 0o555), ("tmp", 0o777), ("out", 0o777)):
        (place / name).mkdir()
        (place / name).chmod(mode)
    tool("chmod", "-R", "a-w,a+rX", place / "venv")
    environment = {"HOME": place / "home", "TMPDIR": place / "tmp"}
    assert compiled(start_quant(command, place, "out/first", environment, **user))
    assert not compiled(start_quant(command, place, "out/second", environment, **user))
    assert (place / "out/second/quant.sf").read_bytes() == sample_output.quant_sf
    assert not list((place / "home").iterdir())
