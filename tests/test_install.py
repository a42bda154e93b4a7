"""The package as users install it.

One test installs all the dependencies afresh, and so runs only with BITSEQ_VB_SLOW=1, as in CI.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from studies import CHECKOUT
from support import SAMPLE, TRANSCRIPTS, needs, tool

from bitseq_vb.runtime import cache

slow = pytest.mark.skipif(not os.environ.get("BITSEQ_VB_SLOW"), reason="set BITSEQ_VB_SLOW=1")
AS_A_USER = ("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else ()
"""Makes root obey permissions too."""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    tool(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=CHECKOUT)
    return next(folder.glob("*.whl"))


@pytest.fixture
def place(tmp_path):
    for path in (SAMPLE, TRANSCRIPTS):
        shutil.copy(path, tmp_path)
    return tmp_path


def lend_kernels(folder):
    """Fill a cache with this environment's kernels, but for the one that writes tables."""
    folder.mkdir(parents=True)
    for path in next(cache._roots()).glob("*.nbz"):
        with zipfile.ZipFile(path) as entry:
            if not entry.namelist()[0].startswith("tsv."):
                (folder / path.name).symlink_to(path)


def start_quant(command, place, output, environment):
    arguments = ["quant", SAMPLE.name, "-t", TRANSCRIPTS.name, "-o", output, "-p", "1"]
    environment = {"PATH": os.defpath} | {key: str(value) for key, value in environment.items()}
    return subprocess.Popen(
        [*command, *arguments],
        cwd=place,
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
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
@needs("git", *AS_A_USER[:1])
def test_a_fresh_install_from_a_git_url(place, sample_output):
    """First eight runs at once, and then with nothing writable but the temporary folder."""
    tool(sys.executable, "-m", "venv", "--without-pip", place / "venv")
    pip = sys.executable, "-m", "pip", "--python", place / "venv/bin/python"
    tool(*pip, "install", "--no-compile", f"git+{CHECKOUT.as_uri()}")
    command = *AS_A_USER, place / "venv/bin/bitseq-vb"

    home = {"HOME": place / "home"}
    lend_kernels(place / "home/.cache/bitseq-vb")
    runs = [start_quant(command, place, f"out/{number}", home) for number in range(8)]
    assert any([compiled(run) for run in runs])  # noqa: C419 (waits for them all)
    assert not compiled(start_quant(command, place, "out/8", home))

    locked = {"HOME": place / "locked", "TMPDIR": place / "tmp"}
    (place / "locked").mkdir()
    lend_kernels(place / f"tmp/bitseq-vb-cache-{os.getuid()}")
    tool("chmod", "-R", "a-w", place / "venv", place / "locked")
    assert compiled(start_quant(command, place, "out/9", locked))
    assert not compiled(start_quant(command, place, "out/10", locked))
    assert not list((place / "locked").iterdir())
    results = {(place / f"out/{number}/quant.sf").read_bytes() for number in range(11)}
    assert results == {sample_output.quant_sf}
