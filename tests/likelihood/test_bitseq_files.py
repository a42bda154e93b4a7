"""BitSeq's .prob, .tr and .m_alphas: by hand, against the equations, and against BitSeq itself."""

import gzip
import math
import os
import random
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from support import SAMPLE, TRANSCRIPTS, Output, needs, read_table, tool

import bitseq_vb
from benchmarks.same_prob import parse_alignments, read_entries, true_bound
from bitseq_vb.likelihood.bitseq.lines import parse_lines
from bitseq_vb.likelihood.bitseq.transcript_info import write_transcript_info

TR = "# M 3\ng1 t1 1000 800\ng1 t2 500 400\nnone t3 300 100\n"
# t1 has 3 fragments of its own and t2 has 1; t3 has none, and noise has the last.
LINES = ["a 2 1 -5 0 -45", "b 2 1 -6 0 -46", "c 2 1 -5 0 -45", "d 2 2 -7 0 -47", "e 1 0 0"]
HEADER = "# Ntotal 8\n# Nmap 5\n# M 3\n# LOGFORMAT\n"
PROB = HEADER + "".join(f"{line}\n" for line in LINES)
EXACT = bitseq_vb.Inference(prior=1, optimiser=bitseq_vb.Optimiser(tolerance=1e-10))


def prob_of(lines, flag="LOGFORMAT"):
    return f"# Nmap {len(lines)}\n# {flag}\n" + "".join(f"{line}\n" for line in lines)


def tr_of(count):
    return "".join(f"g t{index} 1000 800\n" for index in range(1, count + 1))


def alphas(path):
    return np.loadtxt(path, usecols=1)


@pytest.fixture
def write(tmp_path):
    def write(prob=PROB, tr=TR):
        (tmp_path / "x.tr").write_bytes(tr.encode())
        (tmp_path / "x.prob").write_bytes(prob.encode())
        return tmp_path / "x.prob"

    return write


@pytest.fixture
def infer(run, tmp_path):
    def infer(*arguments):
        stderr = run("infer", *arguments, "-o", tmp_path / "out").stderr
        return Output(tmp_path / "out", stderr)

    return infer


@pytest.fixture
def refusal(refused_by):
    return partial(refused_by, "infer")


def test_a_small_file_worked_by_hand(write, infer):
    output = infer(write(), "--prior", 1, "--m-alphas")
    assert output.counts == {"t1": 3, "t2": 1, "t3": 0}
    assert output.tpm == {"t1": 600_000, "t2": 400_000, "t3": 0}
    assert output.effective_lengths == {"t1": 800, "t2": 400, "t3": 100}
    ledger = {key: count for key, count in output.ledger.items() if count}
    assert ledger == {"total": 8, "unaligned": 3, "noise": 1, "assigned": 4}
    # The likelihoods, and the Dirichlet-multinomial probability 1! 3! 1! 0! × 3! / 8!.
    assert output.meta["bound"] == pytest.approx(-23 + math.log(36 / 40320), abs=1e-5)
    assert [row["gene"] for row in read_table(output.folder / "transcripts.tsv")] == [
        "g1",
        "g1",
        "",
    ]
    m_alphas = output.folder / "quant.m_alphas"
    assert m_alphas.read_text().startswith("# M 4\n")
    assert np.loadtxt(m_alphas) == pytest.approx(
        np.array([[a / 9, a, 9 - a] for a in (2, 4, 2, 1)])
    )


def test_m_alphas_holds_the_prior_and_is_written_only_on_request(write, infer):
    path = infer(write(), "--prior", 0.25, "--m-alphas").folder / "quant.m_alphas"
    assert alphas(path) == pytest.approx([2, 3.25, 1.25, 0.25])
    infer(write())
    assert not path.exists()


def test_fragments_that_fit_two_transcripts_equally(write):
    result = bitseq_vb.infer(write(prob_of(["r 2 1 0 2 0"] * 8), tr_of(2)), inference=EXACT)
    assert result.counts.tolist() == [4, 4]
    entropy, dirichlet = 8 * math.log(2), 2 * math.lgamma(5) + math.lgamma(3) - math.lgamma(11)
    assert result.fit.bound == pytest.approx(entropy + dirichlet)
    assert result.fit.bound == pytest.approx(-2.510, abs=5e-4)


def test_a_flat_ridge_on_which_bitseq_can_stop_early(write):
    lines = ["r 3 1 -5 2 -5 0 -50"] * 1000 + ["r 2 1 -5 0 -50"] * 9 + ["r 2 2 -5 0 -50"]
    result = bitseq_vb.infer(write(prob_of(lines), tr_of(2)), inference=EXACT)
    assert result.counts == pytest.approx([872.6, 137.4], abs=0.1)
    assert result.fit.bound == pytest.approx(-5063.149, abs=1e-3)


def test_the_bound_is_that_of_the_files_own_values(write):
    rng = random.Random(1)
    lines = []
    for _ in range(3000):
        indices = rng.choices(range(7), k=rng.randint(1, 4))
        entries = (f"{index} {rng.uniform(-12, -9) - 3 * (index == 0)}" for index in indices)
        lines.append(f"r {len(indices)} {' '.join(entries)}")
    path = write(prob_of(lines), tr_of(6))
    fit = bitseq_vb.infer(path, inference=EXACT).fit
    expected = true_bound(read_entries(path), 1 + np.append(fit.noise, fit.counts))
    assert fit.bound == pytest.approx(expected, abs=1e-3)


def plain(line):
    name, size, *words = line.split()
    words[1::2] = [f"{math.exp(float(word)):.9e}" for word in words[1::2]]
    return " ".join([name, size, *words])


SAME_PROB = {
    "CRLF": PROB.replace("\n", "\r\n"),
    "BOM": "\ufeff" + PROB,
    "tabs and spare blanks": PROB.replace(" ", " \t").replace("\n", " \n\n"),
    "header in any order, without M": PROB.replace(HEADER, "#LOGFORMAT (so) Nmap 5 Ntotal 8\n"),
    "noise first": PROB.replace("2 1 -5 0 -45", "2 0 -45 1 -5"),
    "no noise entry": PROB.replace("2 1 -5 0 -45", "1 1 -5"),
    "repeats": PROB.replace("2 2 -7 0 -47", "3 2 -7.693147181 0 -47 2 -7.693147181").replace(
        "e 1 0 0", "e 2 0 -0.693147181 0 -0.693147181"
    ),
    "other spellings": PROB.replace("-5 ", "-.5E+1 ").replace("-6 ", "-60.0e-1 "),
    "plain": HEADER.replace("LOG", "NEW") + "".join(f"{plain(line)}\n" for line in LINES),
}


@pytest.mark.parametrize("text", SAME_PROB.values(), ids=SAME_PROB)
def test_other_ways_to_write_the_same_prob(write, text):
    expected, result = bitseq_vb.infer(write()), bitseq_vb.infer(write(text))
    assert result.counts.tolist() == [3, 1, 0]
    assert result.ledger == expected.ledger
    assert result.fit.bound == pytest.approx(expected.fit.bound, abs=1e-5)


def test_gzipped_files_and_a_tr_elsewhere(tmp_path, infer):
    prob, other = tmp_path / "x.prob.gz", tmp_path / "other.tr"
    prob.write_bytes(gzip.compress(PROB.encode()))
    other.write_text(TR.replace("t1", "u1"))
    (tmp_path / "x.tr.gz").write_bytes(gzip.compress(TR.encode()))
    assert infer(prob).counts["t1"] == 3
    assert infer(prob, "--transcript-info", other).counts["u1"] == 3


def test_without_a_tr_transcripts_are_numbered(write, infer, tmp_path):
    prob = write()
    named = infer(prob, "--m-alphas")
    counts, expected = list(named.counts.values()), alphas(tmp_path / "out/quant.m_alphas")
    (tmp_path / "x.tr").unlink()
    numbered = infer(prob, "--m-alphas", "-q")
    assert numbered.counts == dict(zip(["index_1", "index_2", "index_3"], counts, strict=True))
    np.testing.assert_array_equal(alphas(tmp_path / "out/quant.m_alphas"), expected)
    assert "TPM is NOT corrected for length. Give --transcript-info" in numbered.stderr


@pytest.mark.parametrize(
    ("count", "message"),
    [("", "no '# M'"), ("# M 9000000000\n", "no '# M'"), ("# M 1\n", "of its header")],
)
def test_without_a_tr_the_header_must_count_the_transcripts(tmp_path, refusal, count, message):
    (tmp_path / "x.prob").write_text(PROB.replace("# M 3\n", count))
    assert message in refusal(tmp_path / "x.prob")


@pytest.mark.parametrize("tail", [";size=3", ",a,b,c,d"])
def test_names_in_a_tr_may_hold_separators(write, infer, tail):
    tr = TR.replace("t1", "t1" + tail).replace("t2", "t2" + tail).replace("t3", "t3" + tail)
    assert infer(write(tr=tr)).counts["t1" + tail] == 3


def test_plain_zero_and_tiny_probabilities():
    fragments = parse_lines(b"r 3 2 1e-400 1 0 0 0.5\n", 2, is_log=False).fragments
    assert fragments.log_weights == pytest.approx([-100, -400 * math.log(10)])
    assert fragments.log_noise == pytest.approx([math.log(0.5)])


def test_numbers_and_order_agree_with_pythons():
    rng = random.Random(2)
    forms = ["%.9e", "%r", "%.30f", "%g", "%+.0f", "%.25E"]
    words = [
        rng.choice(forms) % (rng.uniform(-1, 1) * 10 ** rng.uniform(-9, 6)) for _ in range(999)
    ]
    indices = rng.sample(range(1, 1000), 999)
    line = " ".join(f"{index} {word}" for index, word in zip(indices, words, strict=True))
    fragments = parse_lines(f"r 999 {line}\n".encode(), 999, is_log=True).fragments
    assert fragments.transcripts.tolist() == list(range(999))
    expected = np.array(list(map(float, words)))[np.argsort(indices)]
    assert fragments.log_weights == pytest.approx(expected, rel=1e-14, abs=0)


def test_a_file_of_many_chunks(write):
    lines = [f"{'n' * (number % 90)}r 2 {number % 3 + 1} -5 0 -45" for number in range(90_000)]
    lines[7] = "long 400000" + " 2 -20" * 400_000
    path = write(prob_of(lines))
    for threads in (1, 3):
        assert bitseq_vb.infer(path, threads=threads).counts.tolist() == [30_000] * 3
    lines[89_000] = "r 1 1 x"
    with pytest.raises(bitseq_vb.InputError, match="line 89003: 'x'"):
        bitseq_vb.load_likelihoods(write(prob_of(lines)), threads=3)


BAD_PROB = [
    ("# Nmap 1\na 2 alignments: 1 + 0.1 0 + 1e-20\n", "old .prob format"),
    ("", "neither a .npz nor a .prob"),
    ("@HD\tVN:1.6\n", "neither a .npz nor a .prob"),
    (prob_of([]), "no fragment was aligned"),
    (PROB.replace("Ntotal 8", "Ntotal 4"), "Ntotal (4) is less than Nmap (5)"),
    (PROB.replace("e 1 0 0\n", ""), "it has 4 fragments, but its header says Nmap 5"),
    (PROB + "f 1 0 0\n", "it has 6 fragments, but its header says Nmap 5"),
    (PROB[:-1], "cut short"),
    (PROB.replace("M 3", "M 4"), "lists 3 transcripts, but the .prob has M 4"),
    (PROB.replace("d 2 2", "d 2 4"), "line 8: the index 4 is beyond the 3 transcripts of"),
    (PROB.replace("d 2 2", "d 2 " + "9" * 30), "is beyond the 3 transcripts"),
    (PROB.replace("d 2 2", "d 2 -2"), "line 8: '-2' is not a transcript's index"),
    (PROB.replace("d 2", "d two"), "line 8: 'two' is not a number of entries"),
    (PROB.replace("e 1 0 0", "e 0"), "line 9: '0' is not a number of entries"),
    (PROB.replace("d 2", "d 3"), "line 8: it has fewer entries"),
    (PROB.replace(" -47", ""), "line 8: it has fewer entries"),
    (PROB.replace("d 2", "d 1"), "line 8: it has more entries"),
    (PROB.replace("LOG", "NEW"), "line 5: '-5' is not a usable probability"),
    *(
        (PROB.replace("-7", word), f"line 8: {word!r} is not a usable log probability")
        for word in ("nan", "-nan", "-inf", "inf", "-7,5", "-7e", "-", ".", "-1e999", "--7")
    ),
]


@pytest.mark.parametrize(("text", "cause"), BAD_PROB, ids=[cause for _, cause in BAD_PROB])
def test_a_bad_prob_is_refused(write, refusal, text, cause):
    assert cause in refusal(write(text))


def test_a_cut_gzip_file_is_refused(write, refusal):
    path = write()
    path.write_bytes(gzip.compress(PROB.encode())[:-9])
    assert "truncated" in refusal(path)


MUTATE = """
import random
from bitseq_vb.likelihood.bitseq.lines import parse_lines
rng, faults = random.Random(3), set()
for _ in range(20_000):
    text = bytearray(b"a 3 2 -1.5e+01 1 -.5 0 -4e1\\nb 1 0 0\\nc 3 3 0 2 0 1 0\\n")
    for _ in range(rng.randint(0, 4)):
        at = rng.randrange(len(text) + 1)
        new = rng.choices(b"0123459 \\n\\r.-+e\\0\\xff", k=rng.choice([0, 1, 1, 2, 25]))
        text[at : at + rng.choice([0, 1, 9])] = new
    parsed = parse_lines(bytes(text) + b"\\n", 3, rng.random() < 0.8)
    assert parsed.fragments.sizes.sum() <= len(parsed.fragments.transcripts)
    assert set(parsed.fragments.transcripts.tolist()) <= {0, 1, 2}
    faults.add(parsed.fault)
print(sorted(faults))
"""


def test_mutated_lines_stay_within_bounds():
    printed = tool(sys.executable, "-c", MUTATE, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"})
    assert printed.strip() == str(list(range(7)))


SAME_TR = {
    "no header": TR.partition("\n")[2],
    "CRLF, BOM and empty lines": "\ufeff" + TR.replace("\n", "\r\n\r\n"),
    "tabs": TR.replace(" ", "\t"),
    "tabs and spaces": TR.replace(" t", "\tt").replace(" 800", "   800"),
    "commas": TR.replace(" ", ","),
    "titles": "My transcripts\ngene;name;length;effective\n" + TR[6:].replace(" ", ";"),
    "no last line end": TR[:-1],
}


@pytest.mark.parametrize("text", SAME_TR.values(), ids=SAME_TR)
def test_other_ways_to_write_the_same_tr(write, text):
    transcripts = bitseq_vb.load_likelihoods(write(tr=text)).transcripts
    assert (transcripts.names, transcripts.genes) == (["t1", "t2", "t3"], ["g1", "g1", ""])
    assert transcripts.lengths.tolist() == [1000, 500, 300]
    assert transcripts.effective_lengths.tolist() == [800, 400, 100]


@pytest.mark.parametrize("separator", " \t")
def test_names_in_a_tr_may_hold_spaces(write, separator):
    tr = TR.replace(" ", separator).replace("t1", "t1 variant 2")
    assert bitseq_vb.load_likelihoods(write(tr=tr)).transcripts.names[0] == "t1 variant 2"


def test_our_tr_keeps_spaces_and_has_the_four_words_that_bitseq_reads(write, tmp_path):
    names, genes = ["t 1", "t%20", "t  3 4"], ["heat shock 70", "", "g"]
    prob = write()
    transcripts = replace(bitseq_vb.load_likelihoods(prob).transcripts, names=names, genes=genes)
    write_transcript_info(transcripts, tmp_path / "x.tr")
    lines = (tmp_path / "x.tr").read_text().splitlines()
    assert [len(line.split()) for line in lines if line[0] != "#"] == [4, 4, 4]
    again = bitseq_vb.load_likelihoods(prob).transcripts
    assert (again.names, again.genes) == (names, genes)


def test_a_tr_of_three_columns_gives_whole_lengths(write, infer):
    output = infer(write(tr="# M 3\ng t1 1000\ng t2 500\ng t3 300\n"))
    assert output.effective_lengths == {"t1": 1000, "t2": 500, "t3": 300}
    assert "no effective lengths" in output.stderr


BAD_TR = [
    ("", "lists no transcripts"),
    (TR.replace("g1 t1 1000 800\n", ""), "lists 2 transcripts, but its own header has M 3"),
    (TR.replace("t2", "t1"), "'t1' is listed twice"),
    (TR.replace(" 400", ""), "line 3 ('g1 t2 500') does not have the columns"),
    (TR.replace(" 800", ""), "line 2 ('g1 t1 1000') does not have the columns"),
    (TR.replace("800", "NA"), "line 2: 'NA' is not an effective length"),
    (TR.replace("500", "5x"), "line 3: the length '5x'"),
    (TR.replace("400", "nan"), "line 3: 'nan' is not an effective length"),
    (TR.replace("400", "0"), "line 3: '0' is not an effective length"),
    (TR.replace("400", "400,5"), "line 3: '400,5' is not an effective length"),
]


@pytest.mark.parametrize(("text", "cause"), BAD_TR, ids=[cause for _, cause in BAD_TR])
def test_a_bad_tr_is_refused(write, refusal, text, cause):
    line = refusal(write(tr=text))
    assert "x.tr: " in line and cause in line


def test_a_damaged_first_row_is_not_taken_for_a_title(write, refusal):
    assert "line 1" in refusal(write(prob_of(["r 1 1 0"]), "g t1\ng t2 500\ng t3 300\n"))


@pytest.fixture(scope="module")
def our_prob(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("ours") / "x.prob"
    run("likelihoods", SAMPLE, "-t", TRANSCRIPTS, "-o", path)
    return path


def test_our_prob_gives_what_quant_does(our_prob, infer, sample_output):
    assert sorted(path.name for path in our_prob.parent.iterdir()) == ["x.prob", "x.tr"]
    output = infer(our_prob)
    assert output.counts == pytest.approx(sample_output.counts, abs=0.02)
    assert output.effective_lengths == sample_output.effective_lengths
    assert output.meta["bound"] == pytest.approx(sample_output.meta["bound"], abs=0.005)
    assert output.ledger["total"] == sample_output.ledger["total"]
    assert output.meta["transcripts_with_gene"] == sample_output.meta["transcripts_with_gene"]


def test_only_a_tr_of_ours_is_replaced(run, tmp_path):
    command = "likelihoods", SAMPLE, "-t", TRANSCRIPTS, "-o", tmp_path / "x.prob"
    (tmp_path / "x.tr").write_text(TR)
    assert "bitseq-vb did not write" in run(*command, status=1).output
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"x.tr": TR}
    (tmp_path / "x.tr").unlink()
    run(*command)
    run(*command)


def test_a_failed_run_keeps_the_earlier_pair(run, tmp_path):
    cut, folder = tmp_path / "cut.bam", tmp_path / "out"
    cut.write_bytes(SAMPLE.read_bytes()[:20_000])
    options = "-t", TRANSCRIPTS, "-o", folder / "x.prob"
    run("likelihoods", cut, *options, status=1)
    assert not folder.exists()
    run("likelihoods", SAMPLE, *options)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    run("likelihoods", cut, *options, status=1)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def assert_we_match_bitseq_on(prob, output, prefix):
    tool("estimateVBExpression", prob, "-t", prob.with_suffix(".tr"), "-o", prefix, "-s", 1)
    ours, theirs = alphas(output.folder / "quant.m_alphas"), alphas(f"{prefix}.m_alphas")
    assert np.abs(ours - theirs).sum() < 0.005 * output.ledger["assigned"]
    entries = read_entries(prob)
    assert output.meta["bound"] == pytest.approx(true_bound(entries, ours), abs=1e-3)
    assert true_bound(entries, ours) >= true_bound(entries, theirs)


@needs("estimateVBExpression")
def test_bitseq_reads_our_prob(our_prob, infer, tmp_path):
    assert_we_match_bitseq_on(our_prob, infer(our_prob, "--prior", 1, "--m-alphas"), tmp_path / "b")


@needs("parseAlignment", "estimateVBExpression", "time")
def test_we_read_bitseqs_prob(infer, tmp_path):
    parse_alignments(SAMPLE, TRANSCRIPTS, 1, tmp_path)
    output = infer(tmp_path / "x.prob", "--prior", 1, "--m-alphas")
    assert_we_match_bitseq_on(tmp_path / "x.prob", output, tmp_path / "b")


@needs("parseAlignment")
def test_bitseq_reads_our_m_alphas(quant, tmp_path):
    m_alphas = quant(SAMPLE, "--m-alphas").folder / "quant.m_alphas"
    options = "-s", TRANSCRIPTS, "-o", tmp_path / "x.prob", "-e", m_alphas, "--unstranded"
    tool("parseAlignment", SAMPLE, *options)
    assert np.isfinite(read_entries(tmp_path / "x.prob").log_likelihoods).all()
