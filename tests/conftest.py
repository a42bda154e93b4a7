import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from bitseq_vb.cli.main import cli
from bitseq_vb.runtime.cores import one_blas_thread

one_blas_thread()
pytest.register_assert_rewrite("support")

from support import SAMPLE, TRANSCRIPTS, Output  # noqa: E402


@pytest.fixture(scope="session")
def run():
    """Run the command line in this process, check its exit status, and return click's Result."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def quant(run, tmp_path_factory):
    """Run `quant` with these alignments and options into a new folder, and return its Output."""

    def quant(*arguments, transcripts=TRANSCRIPTS):
        folder = tmp_path_factory.mktemp("quant")
        return Output(folder, run("quant", *arguments, "-t", transcripts, "-o", folder).stderr)

    return quant


@pytest.fixture(scope="session")
def sample_output(quant):
    """The sample in test_data, quantified with the defaults. Do not change its files."""
    return quant(SAMPLE)


@pytest.fixture
def refused_by(run, tmp_path, capfd):
    """Run a command that must fail with one line and leave nothing behind. Returns the line."""

    def refused_by(command, *arguments):
        folder = tmp_path / "refused"
        capfd.readouterr()
        result = run(command, *arguments, "-o", folder, "--quiet", status=1)
        assert capfd.readouterr() == ("", ""), "a library wrote to the standard streams"
        assert not folder.exists()
        [line] = result.output.splitlines()
        return line

    return refused_by


@pytest.fixture
def refused(refused_by):
    def refused(*arguments, transcripts=TRANSCRIPTS):
        return refused_by("quant", *arguments, "-t", transcripts)

    return refused


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets that BITSEQ_VB_DATA names."""
    if not os.environ.get("BITSEQ_VB_DATA"):
        pytest.skip("set BITSEQ_VB_DATA to the folder of public data")
    return Path(os.environ["BITSEQ_VB_DATA"])
