"""What the command line does, for Python. Nothing here prints; bad input raises InputError."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bitseq_vb.likelihood.build import build_likelihoods
from bitseq_vb.likelihood.table import Likelihoods
from bitseq_vb.models.abundance.fit import components_for, fit_abundances
from bitseq_vb.models.abundance.gibbs import sample_counts
from bitseq_vb.output.comparison import BASELINE, COMPARISON_TSV, Comparison, plot_name
from bitseq_vb.output.folder import files_beside_quant_sf, sample_name, write_result
from bitseq_vb.output.quantification import Quantification
from bitseq_vb.output.salmon import QUANT_SF
from bitseq_vb.output.staging import optional_folder
from bitseq_vb.progress import SILENT, Progress
from bitseq_vb.read_files import Paths, ReadFiles, as_list
from bitseq_vb.reference_files import reference_from
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.saved import read_saved, saving
from bitseq_vb.settings import METHODS, PLOT_FORMATS, Inference, PathLike, Reading
from bitseq_vb.targets.gene_map import GeneMap, read_gene_map

if TYPE_CHECKING:
    from bitseq_vb.assignments.recorder import Recorder


def quant(
    alignments: Paths | ReadFiles,
    transcripts: PathLike | None = None,
    output: PathLike | None = None,
    *,
    annotation: PathLike | None = None,
    genome: PathLike | None = None,
    reading: Reading = Reading(),
    inference: Inference = Inference(),
    gene_map: PathLike | None = None,
    gencode: bool = False,
    m_alphas: bool = False,
    assignments: PathLike | None = None,
    threads: int | None = None,
    progress: Progress = SILENT,
) -> Quantification:
    """`likelihoods` and then `infer`. Writes the folder `output`, if one is given.

    `assignments` may name a BAM file, for each fragment's placements and their probabilities.
    """
    sources, reference = _sources(alignments), reference_from(transcripts, annotation, genome)

    def first_stage(genes: GeneMap | None) -> Likelihoods:
        with Workers(threads) as workers:
            return build_likelihoods(
                sources, reference, reading, workers, progress, recorder, genes
            )

    given = (
        {"reads": asdict(sources)} if isinstance(sources, ReadFiles) else {"alignments": sources}
    )
    files = {"transcripts": transcripts} if isinstance(reference, Path) else reference._asdict()
    command = {**given, **files, **asdict(reading)}
    watching: AbstractContextManager[Recorder | None] = nullcontext()
    if assignments is not None:
        from bitseq_vb.assignments.recorder import recording

        command["assignments"], others = assignments, [*files.values(), gene_map]
        watching = recording(Path(assignments), sources, others, output, reading.temp_dir)
    with watching as recorder:
        choices = inference, gene_map, gencode, m_alphas
        return _infer(first_stage, command, output, *choices, threads, progress, recorder)


def likelihoods(
    alignments: Paths | ReadFiles,
    transcripts: PathLike | None = None,
    output: PathLike | None = None,
    *,
    annotation: PathLike | None = None,
    genome: PathLike | None = None,
    reading: Reading = Reading(),
    threads: int | None = None,
    progress: Progress = SILENT,
) -> Likelihoods:
    """Map one sample's ReadFiles, or read its alignments. `output` may name a .npz or a .prob.

    The reference is either `transcripts`, or an `annotation` and its `genome`.
    """
    reference = reference_from(transcripts, annotation, genome)
    destination = nullcontext() if output is None else saving(Path(output))
    with Workers(threads) as workers, destination as save:
        result = build_likelihoods(_sources(alignments), reference, reading, workers, progress)
        if save:
            progress.begin(f"Writing {output}")
            save(result)
    return result


def load_likelihoods(
    path: PathLike, transcript_info: PathLike | None = None, *, threads: int | None = None
) -> Likelihoods:
    """Open a .npz of ours, or a .prob with its .tr (by default, the one beside it)."""
    with Workers(threads) as workers:
        return read_saved(Path(path), Path(transcript_info) if transcript_info else None, workers)


def infer(
    table: Likelihoods | PathLike,
    output: PathLike | None = None,
    *,
    transcript_info: PathLike | None = None,
    inference: Inference = Inference(),
    gene_map: PathLike | None = None,
    gencode: bool = False,
    m_alphas: bool = False,
    threads: int | None = None,
    progress: Progress = SILENT,
) -> Quantification:
    """Estimate abundances from likelihoods, or from a file of them."""

    def first_stage(_: GeneMap | None) -> Likelihoods:
        if isinstance(table, Likelihoods):
            return table
        progress.begin(f"Reading {table}")
        return load_likelihoods(table, transcript_info, threads=threads)

    saved = None if isinstance(table, Likelihoods) else table
    command = {"likelihoods": saved, "transcript_info": transcript_info}
    return _infer(
        first_stage, command, output, inference, gene_map, gencode, m_alphas, threads, progress
    )


def compare(
    table: Likelihoods,
    output: PathLike | None = None,
    *,
    methods: str | Sequence[str] = METHODS,
    plot_format: str = "png",
    inference: Inference = Inference(),
    threads: int | None = None,
    progress: Progress = SILENT,
) -> Comparison:
    """Run each method, and VBEM as the baseline, from the same start."""
    if plot_format not in PLOT_FORMATS:
        raise ValueError(f"the plot's format must be one of {', '.join(PLOT_FORMATS)}")

    def using(**changes: Any) -> Inference:
        return replace(inference, optimiser=replace(inference.optimiser, **changes))

    wanted = [BASELINE, methods] if isinstance(methods, str) else [BASELINE, *methods]
    runs = {method: using(method=method) for method in wanted}
    destination = optional_folder(output, COMPARISON_TSV, [plot_name(plot_format)])
    with Workers(threads) as workers, destination as stage:
        components, fits = components_for(table.table, inference), {}
        for method, settings in runs.items():
            progress.begin(f"Running {method}")
            # A first step loads the compiled kernels, so that no method is charged for that.
            fit_abundances(table.table, components, using(method=method, max_iterations=1), workers)
            fits[method] = fit_abundances(table.table, components, settings, workers)
        comparison = Comparison(inference.prior, fits)
        if stage:
            comparison.write(stage, plot_format)
    return comparison


def _infer(
    first_stage: Callable[[GeneMap | None], Likelihoods],
    command: dict[str, Any],
    output: PathLike | None,
    inference: Inference,
    gene_map: PathLike | None,
    gencode: bool,
    m_alphas: bool,
    threads: int | None,
    progress: Progress,
    recorder: "Recorder | None" = None,
) -> Quantification:
    # The output folder and the gene map come first, so that a mistake shows before the long read.
    others = files_beside_quant_sf(inference.samples, m_alphas)
    others += [recorder.summary_name] if recorder else []
    with optional_folder(output, QUANT_SF, others) as stage, Workers(threads) as workers:
        annotation = None
        if gene_map is not None:
            progress.begin(f"Reading {gene_map}")
            annotation = read_gene_map(Path(gene_map), workers)
        source = first_stage(annotation)
        if annotation:
            known = source.transcripts
            labels, doubts = annotation.labels_of(known.names, known.genes)
            warnings = source.warnings + doubts
            source = replace(source, transcripts=known.labelled(labels), warnings=warnings)
        if gencode:
            source = replace(source, transcripts=source.transcripts.with_short_names())
        progress.begin("Estimating abundances")
        components = components_for(source.table, inference)
        fit = fit_abundances(source.table, components, inference, workers)
        samples = None
        if inference.samples:
            progress.begin(f"Drawing {inference.samples:,} samples")
            samples = sample_counts(source.table, fit, inference, workers)
        result = Quantification(source, inference, fit, source.transcripts.genes, samples)
        if recorder:
            progress.begin(f"Writing {recorder.path}")
            recorder.write_bam(result, workers)
        if stage and output is not None:
            progress.begin(f"Writing {output}")
            command |= asdict(inference) | {"gene_map": gene_map, "gencode": gencode}
            command["threads"] = workers.threads
            write_result(result, stage, sample_name(output), command, m_alphas, workers)
            if recorder:
                recorder.write_summary(result, annotation, stage, Path(output), workers)
    return result


def _sources(alignments: Paths | ReadFiles) -> list[str] | ReadFiles:
    return alignments if isinstance(alignments, ReadFiles) else as_list(alignments)
