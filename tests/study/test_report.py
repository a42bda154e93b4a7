import json
import os
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from genomes import Rna, World
from studies import write_result
from support import SAMPLE, TRANSCRIPTS, Record, needs, read_table, tool

import bitseq_vb
from bitseq_vb.output.multiqc import GENERAL_STATISTICS_JSON
from bitseq_vb.runtime.workers import SERIAL
from bitseq_vb.study.conditions import read_conditions
from bitseq_vb.study.expression import survey_expression
from bitseq_vb.study.folders import open_folders

BIAS_PLOTS = 5
MARKUP = "<img src=x onerror=alert(1)> \"'&amp; $x^$ {{7*7}} 試料"


class Page(HTMLParser):
    """The tags of a page, its pieces of text, and its tables' rows."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.texts, self.rows, self._in_cell = [], [], [], False
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, text):
        self.texts.append(text.strip())
        if self._in_cell:
            self.rows[-1][-1] += text.strip()

    def count(self, tag):
        return sum(name == tag for name, _ in self.tags)

    def rows_of(self, name):
        return [row[1:] for row in self.rows if row[0] == name]


@pytest.fixture
def report(run, tmp_path):
    def report(*arguments):
        run("report", *arguments, "-o", tmp_path / "report.html")
        return Page((tmp_path / "report.html").read_text())

    return report


@pytest.fixture
def result(sample_output, tmp_path):
    def result(folder, counts, names=None, **changes):
        names = names or [f"t{i}" for i in range(len(counts))]
        return write_result(tmp_path / folder, sample_output.meta, names, names, counts, **changes)

    return result


def test_one_sample_shows_its_own_numbers(report, quant):
    output = quant(SAMPLE, "--samples", 20)
    page = report(output.folder, "--name", "liver")
    ledger, library = page.rows_of("liver")
    assert ledger[:3] == ["4,000", "", "97.5%"]
    assert ledger[-1] == "2.5%"
    assert library[:2] == ["fragments", "ISR"]
    assert float(library[2].rstrip("%")) > 99
    top = max(read_table(output.folder / "transcripts.tsv"), key=lambda row: float(row["count"]))
    count, low, high = (float(top[key]) for key in ("count", "count_low", "count_high"))
    first = page.rows[[row[0] for row in page.rows].index("Transcript") + 1]
    assert first[:4] == [top["name"], top["gene"], "", "protein_coding"]
    assert first[5:7] == [f"{count:,.1f}", f"{low:,.0f} – {high:,.0f}"]
    assert page.count("svg") == 3 + BIAS_PLOTS
    assert "Sample distances" not in page.texts


def test_bias_is_drawn(report, public_data, quant):
    yeast = public_data / "yeast"
    output = quant(yeast / "bams/ref1.bam", transcripts=yeast / "transcripts.fa.gz")
    page = report(output.folder)
    assert "GC content" in page.texts
    assert page.count("svg") == 3 + BIAS_PLOTS


def test_a_result_of_bitseqs_prob_has_a_report(run, report, sample_output, tmp_path):
    run("likelihoods", SAMPLE, "-t", TRANSCRIPTS, "-o", tmp_path / "old.prob")
    run("infer", tmp_path / "old.prob", "-o", tmp_path / "old")
    assert report(tmp_path / "old").texts.count("Not modelled in these results.") == 2
    assert report(tmp_path / "old", sample_output.folder).count("svg") == 5 + BIAS_PLOTS


def test_the_top_transcripts_are_those_with_most_fragments(result):
    counts = np.random.default_rng(1).gamma(0.3, 50, (2, 900))
    folders = [result(f"s{i}", sample) for i, sample in enumerate(counts)]
    expression = survey_expression(open_folders(folders), SERIAL)
    assert [row.name for row in expression.top[1]] == [f"t{i}" for i in (-counts[1]).argsort()[:15]]


def test_a_sheet_gives_names_and_colours(report, result, tmp_path):
    folders = [result(name, [50, 20, 30 + i]) for i, name in enumerate(["wt_1", "wt2", "ko", "x"])]
    sheet = tmp_path / "sheet.csv"
    rows = "ko;B;none\nwt 1;A;Wild type\nwt2;B;wild  type\nx;A;NA\nunused;A;other\n"
    sheet.write_text(f"\ufeffMy study\nSample name;Batch;Condition\n{rows}")

    def colours(page):
        dots = page.tags[page.tags.index(("div", {"id": "components"})) :]
        fills = (re.match(r"fill: (#\w+)", found.get("style", "")) for _, found in dots)
        return [fill[1] for fill in fills if fill and fill[1] != "#ffffff"][:4]

    page = report(*folders, "--sheet", sheet)
    conditions = [page.rows_of(name)[1][0] for name in ("wt 1", "wt2", "ko", "x")]
    assert conditions == ["Wild type", "Wild type", "none", ""]
    first, second, *others = colours(page)
    assert first == second and len({first, *others}) == 3
    first, second, third, fourth = colours(report(*folders, "--sheet", sheet, "--colour-by=batch"))
    assert first == fourth != second == third


def test_a_sheet_that_does_not_fit_is_refused(run, result, tmp_path):
    (tmp_path / "sheet.tsv").write_text("sample\tdose\na\t1\n")
    folder, sheet = result("a", [1, 2]), ("--sheet", tmp_path / "sheet.tsv")
    for options, cause in [
        ((*sheet, "--name=b"), "no row is called 'b'"),
        ((*sheet, "--colour-by=age"), "Choose one of dose"),
        (("--colour-by=age",), "Give --sheet"),
    ]:
        assert cause in run("report", folder, *options, "-o", tmp_path / "r.html", status=1).output


def test_background_is_shown_where_it_was_modelled(report, result):
    ledger = {"total": 200, "unaligned": 20, "unspliced": 50, "intergenic": 10, "assigned": 120}
    page = report(result("a", [1, 2], ledger=ledger), result("b", [1, 2]))
    assert page.rows[0][3:5] == ["Assigned", "Background"]
    assert page.rows_of("a")[0][2:4] == ["60.0%", "30.0%"]
    assert page.rows_of("b")[0][2:4] == ["97.5%", "–"]
    assert page.rows_of("Sample")[1][:2] == ["Unspliced", "Intergenic"]
    assert [page.rows_of(name)[1][:2] for name in "ab"] == [["27.8%", "5.6%"], ["–", "–"]]
    assert "a and b differ in their background" in " ".join(page.texts)


def test_the_unspliced_share_is_the_same_everywhere(report, tmp_path):
    world, rna = World(tmp_path), Rna("t", [(2000, 2600), (4000, 4600)])
    world.sequence(rna, 300)
    world.sequence(rna.unspliced, 200)
    world.records += [Record(f"u{n}") for n in range(500)]
    output = world.quant([rna])
    percent = 100 * output.meta["origin"]["unspliced"]
    assert percent == pytest.approx(40, abs=5)
    [row] = json.loads((output.folder / GENERAL_STATISTICS_JSON).read_text())["data"].values()
    assert row["unspliced"] == pytest.approx(percent, abs=0.01)
    assert report(output.folder, "--name=s").rows_of("s")[1][0] == f"{percent:.1f}%"


def test_genotypes_keep_their_case(tmp_path):
    (tmp_path / "sheet.csv").write_text("sample,genotype\nx,AA\ny,Aa\nz,aa\n")
    assert read_conditions(tmp_path / "sheet.csv") == {"x": "AA", "y": "Aa", "z": "aa"}


def test_odd_samples_are_pointed_out(report, result):
    page = report(
        result("a", [1, 2, 3]),
        result("b", [1, 2, 4], warnings=["It did not converge."]),
        result("empty", [0, 0, 0], percent_mapped=0, library_types=["IU"]),
    )
    said = " ".join(page.texts)
    assert "It did not converge. b" in said
    assert "Fewer than 50% of the fragments were assigned. empty" in said
    assert "The library type is IU, where other samples have ISR. empty" in said
    assert page.rows_of("empty")[1][-1] == "–"


def test_names_stay_text_and_nothing_is_fetched(report, result):
    names = ["</td><script>alert(1)</script>", "b", "c"]
    page = report(
        result(MARKUP, [5, 2, 1], names, warnings=[MARKUP]), result("$a^$", [1, 2, 9], names)
    )
    assert len(page.rows_of(MARKUP)) == len(page.rows_of(names[0])) == 2
    assert page.texts.count("$a^$") >= 5
    assert (page.count("script"), page.count("img"), page.count("link")) == (1, 0, 0)
    for _, attributes in page.tags:
        assert not any(name.startswith("on") or name == "src" for name in attributes)
        assert attributes.get("href", "#").startswith(("#", "data:"))


def test_the_same_results_give_the_same_page(result, tmp_path):
    folders = [result("a", [1, 2, 3]), result("b", [3, 2, 2])]
    for threads in (1, 2):
        bitseq_vb.report(folders, tmp_path / f"{threads}.html", threads=threads)
    assert (tmp_path / "1.html").read_bytes() == (tmp_path / "2.html").read_bytes()


def test_a_result_is_not_overwritten_by_the_page(run, result):
    folder = result("a", [1, 2, 3])
    assert ".html" in run("report", folder, "-o", folder / "quant.sf", status=1).output


@needs("chromium")
def test_a_browser_follows_one_sample_of_two_hundred(report, result, tmp_path):
    counts = np.random.default_rng(1).poisson(50, (200, 20))
    counts[150, :8] *= 10
    report(*(result(f"s{i}", sample) for i, sample in enumerate(counts)))
    path = tmp_path / "report.html"
    assert path.stat().st_size < 3e6
    clicks = """<script>
    document.querySelector('.outliers li').click();
    for (const twice of [1, 2]) document.querySelector("#ledger thead th").click();
    </script>"""
    path.write_text(path.read_text().replace("</body>", f"{clicks}</body>"))
    shown = tool(
        *("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        *(f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", path.as_uri()),
    )
    page = Page(shown)
    assert [row[0] for row in page.rows[1:4]] == ["s199", "s198", "s197"]
    chosen = [(tag, a["data-sample"]) for tag, a in page.tags if a.get("class") == "chosen"]
    dot_label_and_row, curves = [("g", "150")] * 3, [("g", "150")] * (3 + BIAS_PLOTS)
    assert chosen == [("li", "150"), *dot_label_and_row, *[("tr", "150")] * 2, *curves]
    assert re.findall(r'data-top="(\d+)">', shown) == ["150"]
