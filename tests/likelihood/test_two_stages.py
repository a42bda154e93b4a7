"""`likelihoods` and then `infer` is `quant`, and the file between them is safe to open."""

import json
import random
import zipfile
from functools import partial

import numpy as np
import pytest
from support import SAMPLE, TRANSCRIPTS, Output, read_table

import bitseq_vb


@pytest.fixture(scope="module")
def saved(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "sample.npz"
    run("likelihoods", SAMPLE, "-t", TRANSCRIPTS, "-o", path)
    return path


@pytest.fixture(scope="module")
def arrays(saved):
    with np.load(saved, allow_pickle=False) as file:
        return dict(file)


@pytest.fixture
def refusal(refused_by):
    return partial(refused_by, "infer")


@pytest.mark.parametrize("options", [(), ("--prior", 1, "--method", "vbem"), ("--method", "hs")])
def test_quant_is_the_two_stages_in_turn(run, quant, saved, tmp_path, options):
    whole = quant(SAMPLE, *options)
    run("infer", saved, "-o", tmp_path, *options)
    for name in ("quant.sf", "transcripts.tsv", "genes.tsv"):
        assert (tmp_path / name).read_bytes() == (whole.folder / name).read_bytes()
    for key in ("bound", "ledger", "library", "fragment_lengths", "index_seq_hash", "warnings"):
        assert Output(tmp_path).meta[key] == whole.meta[key]


def test_the_file_has_a_version_and_only_numbers(arrays):
    assert arrays["format_version"] == 2
    types = [array.dtype for array in arrays.values()]
    fields = [kind[name] if name else kind for kind in types for name in kind.names or [""]]
    assert {field.kind for field in fields} == set("iuf")


def test_a_renamed_file_is_known_by_its_contents(saved, sample_output, tmp_path):
    (tmp_path / "dataset.dat").write_bytes(saved.read_bytes())
    counts = bitseq_vb.infer(tmp_path / "dataset.dat").counts
    assert counts.tolist() == list(sample_output.counts.values())


def test_an_output_name_must_say_its_format(run, tmp_path):
    result = run("likelihoods", SAMPLE, "-t", TRANSCRIPTS, "-o", tmp_path / "x.txt", status=1)
    assert "End it in .npz or .prob" in result.output
    assert not list(tmp_path.iterdir())


def test_files_of_other_kinds_are_refused(saved, refusal, tmp_path):
    path = tmp_path / "x.npz"
    np.savez(path, weights=np.ones(3))
    assert "not written by bitseq-vb" in refusal(path)
    for contents in (b"", b"text\n", saved.read_bytes()[:-100]):
        path.write_bytes(contents)
        assert "not a whole likelihood file" in refusal(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("format_version", "one")
    assert "not a whole likelihood file" in refusal(path)
    assert "`quant` takes a BAM" in refusal(SAMPLE)
    assert "Leave out --transcript-info" in refusal(saved, "--transcript-info", TRANSCRIPTS)


def first_set_to(value):
    return lambda array: np.append(array.dtype.type(value), array[1:])


def described(**changes):
    def change(about):
        return np.frombuffer(json.dumps(json.loads(about.tobytes()) | changes).encode(), np.uint8)

    return change


DAMAGE = [
    ("format_version", lambda _: 3, "its format is version 3"),
    ("about", lambda _: np.array([{"names": []}], object), "allow_pickle=False"),
    ("about", described(names=["one"]), "do not fit together"),
    ("about", described(genes="text"), "malformed"),
    ("about", described(left_out={"unaligned": -1}), "malformed"),
    ("transcripts", first_set_to(10_000), "do not fit together"),
    ("transcripts", first_set_to(-1), "do not fit together"),
    ("transcripts", lambda array: array.astype(float), "wrong shape or type"),
    ("row_edges", lambda array: array[:-1], "do not fit together"),
    ("row_edges", lambda array: np.r_[0, 10**9, array[2:]], "do not fit together"),
    ("fragments", first_set_to(0), "do not fit together"),
    ("log_weights", first_set_to(np.nan), "do not fit together"),
    ("log_noise", lambda array: array[None], "wrong shape or type"),
    ("log_scale", lambda _: np.nan, "do not fit together"),
    ("effective_lengths", first_set_to(0), "do not fit together"),
]


@pytest.mark.parametrize(("name", "change", "cause"), DAMAGE)
def test_arrays_that_do_not_fit_are_refused(arrays, refusal, tmp_path, name, change, cause):
    np.savez(tmp_path / "x.npz", **arrays | {name: change(arrays[name])})
    assert cause in refusal(tmp_path / "x.npz")


def test_a_changed_byte_is_refused_or_harmless(saved, tmp_path):
    rng, whole, path = random.Random(1), saved.read_bytes(), tmp_path / "x.npz"
    expected, refusals = bitseq_vb.load_likelihoods(saved).table, 0
    for _ in range(300):
        damaged = bytearray(whole)
        # The zip's own records are at its ends.
        damaged[rng.choice([rng.randrange(len(whole)), rng.randrange(-900, 300)])] ^= 0x55
        path.write_bytes(damaged)
        try:
            np.testing.assert_equal(vars(bitseq_vb.load_likelihoods(path).table), vars(expected))
        except bitseq_vb.InputError:
            refusals += 1
    assert refusals > 150


@pytest.mark.parametrize("name", ["x.npz", "x.prob"])
def test_compare_takes_a_saved_table(run, quant, tmp_path, name):
    run("likelihoods", SAMPLE, "-t", TRANSCRIPTS, "-o", tmp_path / name)
    run("compare", tmp_path / name, "--methods", "fr", "--prior", 1, "-o", tmp_path / "out")
    bounds = {
        row["method"]: float(row["bound"]) for row in read_table(tmp_path / "out/comparison.tsv")
    }
    bound = quant(SAMPLE, "--prior", 1).meta["bound"]
    assert bounds == pytest.approx({"vbem": bound, "fr": bound}, abs=0.01)
