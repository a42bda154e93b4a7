"""The manual's recipe for STAR's transcriptome BAM, run as it is written."""

import gzip
import re

import pytest
from studies import CHECKOUT, ENVIRONMENT
from support import Output, needs, random_bases, reverse_complement, tool, write_fasta

COPIES = 15


@needs("STAR", "gffread")
def test_reads_with_indels_or_many_loci_are_kept(tmp_path):
    single, repeated = random_bases(1000, 0), random_bases(1000, 1)
    genes = [single] + [repeated] * COPIES
    contig = "".join(random_bases(1000, 2 + n) + bases for n, bases in enumerate(genes))
    write_fasta(tmp_path / "genome.fa", {"c": contig})
    line = 'c\t.\texon\t{}\t{}\t.\t+\t.\tgene_id "g{n}"; transcript_id "t{n}";\n'
    lines = (line.format(2000 * n + 1001, 2000 * n + 2000, n=n) for n in range(len(genes)))
    (tmp_path / "annotation.gtf").write_text("".join(lines))
    inserts = [single[at : at + 40] + single[at + 42 : at + 250] for at in range(0, 600, 20)]
    inserts += [repeated[at : at + 250] for at in range(0, 600, 10)]
    for mate, reads in enumerate((inserts, map(reverse_complement, inserts)), 1):
        text = "".join(f"@r{n}\n{read[:90]}\n+\n{'I' * 90}\n" for n, read in enumerate(reads))
        (tmp_path / f"reads_{mate}.fq.gz").write_bytes(gzip.compress(text.encode()))
    index = "--genomeFastaFiles genome.fa --sjdbGTFfile annotation.gtf --genomeSAindexNbases 6"
    tool(
        "STAR",
        "--runMode",
        "genomeGenerate",
        "--genomeDir",
        "star_index",
        *index.split(),
        cwd=tmp_path,
    )

    [recipe] = re.findall(r"(?s)```bash\n(STAR .*?)```", (CHECKOUT / "docs/inputs.md").read_text())
    if "quantTranscriptomeSAMoutput" in tool("STAR", "--help"):
        recipe = recipe.replace("Ban Singleend", "SAMoutput BanSingleEnd")
    tool("bash", "-ec", recipe, cwd=tmp_path, env=ENVIRONMENT)
    counts = Output(tmp_path / "out").counts
    assert list(counts.values()) == pytest.approx([30] + [60 / COPIES] * COPIES, abs=0.01)
