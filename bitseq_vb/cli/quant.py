from pathlib import Path
from typing import Any

import click

import bitseq_vb
from bitseq_vb.cli import options
from bitseq_vb.cli.console import console
from bitseq_vb.cli.reads import TakesReads, sample_from
from bitseq_vb.cli.summary import summarise


@click.command(cls=TakesReads)
@options.sample
@options.reference
@options.output_folder
@options.threads
@options.reading
@options.results
@click.option(
    "--assignments",
    metavar="FILE.bam",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write each fragment's placements and their probabilities, for IGV and `view`.",
)
@options.prior
@options.method
@options.stopping
@options.stochastic
@options.quiet
def quant(alignments: list[str], output: Path, **chosen: Any) -> None:
    """Estimate one sample's abundances from its reads (-1 and -2, or -r) or its alignments.

    ALIGNMENTS are SAM, BAM or CRAM files against the transcripts or the genome, with their records
    in any order, or - for standard input. Several files are the lanes of one sample.
    """
    sample, reference = sample_from(alignments, chosen), options.reference_in(chosen)
    reading = options.settings_from(bitseq_vb.Reading, chosen)
    inference = options.settings_from(bitseq_vb.Inference, chosen)
    with console(chosen["quiet"]) as screen:
        result = bitseq_vb.quant(
            sample,
            output=output,
            **reference,
            reading=reading,
            inference=inference,
            gene_map=chosen["gene_map"],
            gencode=chosen["gencode"],
            m_alphas=chosen["m_alphas"],
            assignments=chosen["assignments"],
            threads=chosen["threads"],
            progress=screen,
        )
        screen.note(summarise(result))
        screen.warn(result.warnings)
