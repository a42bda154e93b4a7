"""Writing into a folder that already holds an earlier result, or other people's files."""

import shutil

import pytest
from support import SAMPLE, TRANSCRIPTS, Output

from bitseq_vb.errors import InputError
from bitseq_vb.output.staging import staged_file, staged_folder


def contents(folder):
    """Everything under a folder, hidden or not. Folders map to None."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results" / "sample 1"


@pytest.fixture
def quant_into(run, out):
    def quant_into(*options, alignments=SAMPLE, status=0):
        return run("quant", alignments, "-t", TRANSCRIPTS, "-o", out, *options, status=status)

    return quant_into


def test_a_rerun_replaces_the_result_and_leaves_no_stale_file(quant_into, out, sample_output):
    quant_into("--samples", 2, "--m-alphas", "--prior", 1)
    assert contents(out).keys() > contents(sample_output.folder).keys()
    quant_into()
    assert contents(out).keys() == contents(sample_output.folder).keys()
    assert Output(out).quant_sf == sample_output.quant_sf


def test_a_failed_rerun_leaves_the_earlier_result_as_it_was(quant_into, out):
    quant_into()
    before = contents(out)
    quant_into("-l", "ISF", status=1)
    assert contents(out) == before


def test_a_failed_first_run_leaves_not_even_the_folders(quant_into, tmp_path):
    quant_into("-l", "ISF", status=1)
    assert contents(tmp_path) == {}


def test_a_folder_that_a_workflow_made_keeps_its_logs(quant_into, out):
    theirs = {"logs/quant.log": b"started", "aux_info/notes.txt": b"mine", ".snakemake_stamp": b""}
    for name, text in theirs.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(text)
    quant_into("--samples", 2)
    (out / "quant.sf").unlink()  # As Snakemake does before it runs a job again.
    quant_into()
    assert theirs.items() <= contents(out).items()
    assert (out / "quant.sf").exists()
    assert not (out / "aux_info/bootstrap").exists()


def test_the_inputs_may_be_in_the_output_folder(quant_into, out):
    out.mkdir(parents=True)
    for _ in range(2):
        quant_into(alignments=shutil.copy(SAMPLE, out))
    assert (out / SAMPLE.name).read_bytes() == SAMPLE.read_bytes()


def test_a_file_that_is_not_ours_is_not_overwritten(quant_into, out):
    quant_into()
    (out / "quant.m_alphas").write_text("BitSeq's own")
    before = contents(out)
    assert "quant.m_alphas: the result would overwrite" in quant_into("--m-alphas", status=1).stderr
    assert contents(out) == before


def test_an_output_path_that_cannot_be_made_is_one_line(quant_into, out):
    out.parent.write_text("a file")
    [line] = quant_into(status=1).stderr.splitlines()
    assert str(out.parent) in line


def write_result(folder, *names):
    with staged_folder(folder, "last") as stage:
        for name in (*names, "last"):
            (stage / name).parent.mkdir(exist_ok=True)
            (stage / name).write_text(name)


def test_stale_names_may_hold_spaces(tmp_path):
    (tmp_path / "two").write_text("not ours")
    write_result(tmp_path, "two words", "sub folder/file")
    write_result(tmp_path)
    assert contents(tmp_path).keys() == {"two", "last", ".last.files"}


def test_a_folder_put_in_place_of_a_stale_file_is_spared(tmp_path):
    write_result(tmp_path, "plots")
    (tmp_path / "plots").unlink()
    (tmp_path / "plots").mkdir()
    write_result(tmp_path)
    assert contents(tmp_path).keys() == {"plots", "last", ".last.files"}


def test_the_list_of_our_files_cannot_reach_outside_the_folder(tmp_path):
    (tmp_path / "precious").touch()
    write_result(tmp_path / "out")
    (tmp_path / "out/.last.files").write_text(f"last\n../precious\n{tmp_path}/precious\n")
    write_result(tmp_path / "out")
    assert (tmp_path / "precious").exists()


def test_a_staged_file_replaces_the_old_one_only_when_whole(tmp_path):
    path = tmp_path / "table"
    path.write_text("old")
    with pytest.raises(InputError), staged_file(path) as stage:
        stage.write_text("half")
        raise InputError(path, "cause", "Remedy")
    assert contents(tmp_path) == {"table": b"old"}
    with staged_file(path) as stage:
        stage.write_text("new")
    assert contents(tmp_path) == {"table": b"new"}


def test_another_programs_result_is_not_replaced(run, tmp_path):
    (tmp_path / "quant.sf").write_text("salmon's")
    result = run("quant", SAMPLE, "-t", TRANSCRIPTS, "-o", tmp_path, status=1)
    assert "would overwrite" in result.output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["salmon's"]


@pytest.mark.parametrize(
    ("command", "options"),
    [("quant", ["--samples", 2, "--m-alphas"]), ("compare", ["--method", "fr"])],
)
def test_any_file_in_the_way_is_found_before_the_reads_are(run, tmp_path, command, options):
    options = "-t", TRANSCRIPTS, *options, "-o"
    run(command, SAMPLE, *options, tmp_path / "whole")
    (tmp_path / "empty.bam").touch()
    [listing] = (tmp_path / "whole").glob(".*.files")
    for number, name in enumerate(listing.read_text().splitlines()):
        theirs = tmp_path / str(number) / name
        theirs.parent.mkdir(parents=True)
        theirs.touch()
        result = run(command, tmp_path / "empty.bam", *options, tmp_path / str(number), status=1)
        assert f"{name}: the result would overwrite" in result.output
