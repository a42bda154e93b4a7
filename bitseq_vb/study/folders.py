"""Samples' result folders, as `quant` and `infer` leave them."""

import csv
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bitseq_vb.errors import InputError
from bitseq_vb.formats.tsv import as_text
from bitseq_vb.output.folder import sample_name
from bitseq_vb.output.metrics import origin_percents, outcome_percents, protocol_of, strand_percent
from bitseq_vb.output.salmon import FORMAT_VERSION, META_INFO, QUANT_SF
from bitseq_vb.output.tables import TRANSCRIPTS_TSV
from bitseq_vb.settings import PathLike

RUN_AGAIN = "Run `bitseq-vb quant` on this sample again"
_NEEDED = {"num_targets", "transcripts_with_gene", "ledger", "library", "prior", "warnings"}


@dataclass(frozen=True)
class ResultFolder:
    name: str
    path: Path
    meta: dict[str, Any]
    """The contents of meta_info.json."""
    condition: str = ""

    @property
    def percents(self) -> dict[str, float]:
        return outcome_percents(self.meta["ledger"])

    @property
    def origin(self) -> dict[str, float]:
        return origin_percents(self.meta["ledger"])

    @property
    def strand_percent(self) -> float | None:
        return strand_percent(self.meta["library"])

    @property
    def protocol(self) -> str | None:
        return protocol_of(self.meta["library"])

    @property
    def named_transcripts(self) -> tuple[int, int]:
        """How many have a gene, and how many a symbol. Version 0.1.0 wrote no symbols."""
        return self.meta["transcripts_with_gene"], self.meta.get("transcripts_with_symbol", -1)

    def transcript_rows(
        self, names: Sequence[str], numbers: Sequence[int]
    ) -> Iterator[dict[str, str]]:
        """These rows of transcripts.tsv, by column name. `names` are all those of quant.sf."""
        path = self.path / TRANSCRIPTS_TSV
        with intact(path):
            header, *lines = path.read_bytes().splitlines()
            chosen = [header, *(lines[number] for number in numbers)]
            expected = as_text(["name", *(names[number] for number in numbers)])
            # People open this table, and one that they have sorted has other rows in these places.
            if [line.partition(b"\t")[0].decode() for line in chosen] != expected:
                raise ValueError("the rows are not those of quant.sf")
            rows = csv.reader(map(bytes.decode, chosen), delimiter="\t")
            titles = next(rows)
            yield from (dict(zip(titles, row, strict=True)) for row in rows)


@contextmanager
def intact(path: Path) -> Iterator[None]:
    """Blame the file if the block cannot make sense of it."""
    try:
        yield
    except (ValueError, LookupError, TypeError, StopIteration, csv.Error) as error:
        raise InputError(path, "this file is damaged or has been edited", RUN_AGAIN) from error


def open_folders(
    paths: PathLike | Sequence[PathLike], names: Sequence[str] = ()
) -> list[ResultFolder]:
    """Open samples of one reference, which are named after their folders unless given `names`."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    folders = [path.parent if path.name == QUANT_SF else path for path in map(Path, given)]
    if not folders:
        raise InputError("samples", "there are none", "Give at least one result folder")
    if names and (len(names) != len(folders) or not all(name.strip() for name in names)):
        cause = f"{len(folders)} folders need {len(folders)} names, none of them empty"
        raise InputError("--name", cause, "Give a name for each folder, in the same order")
    samples = [
        ResultFolder(os.fsencode(name).decode(errors="replace"), folder, _read_meta(folder))
        for name, folder in zip(names or map(sample_name, folders), folders, strict=True)
    ]
    _require_distinct(samples)
    _require_one_reference(samples)
    return samples


def different_references(sample: ResultFolder, other: ResultFolder, how: str) -> InputError:
    cause = f"its reference is not that of {other.path} ({how})"
    return InputError(sample.path, cause, "Quantify every sample against the same reference")


def require_one_protocol(samples: Sequence[ResultFolder]) -> None:
    """Counts grow with length under one protocol and not under another, so they do not compare."""
    known = [sample for sample in samples if sample.protocol and sample.meta["num_mapped"]]
    for sample in known:
        if sample.protocol != known[0].protocol:
            cause = (
                f"its protocol is {sample.protocol}, but that of {known[0].path} is "
                f"{known[0].protocol}, so their counts do not measure the same thing"
            )
            remedy = (
                "If the libraries were made alike, quantify all with one --protocol (`protocol` in "
                "the workflow's configuration); otherwise merge each kind on its own"
            )
            raise InputError(sample.path, cause, remedy)


def mixed_settings(samples: Sequence[ResultFolder]) -> list[str]:
    """Warnings about settings and versions that would pass for differences in expression."""
    settings = {
        "prior": [sample.meta["prior"] for sample in samples],
        "bias": [sample.meta["library"].get("bias_sought") for sample in samples],
        "length correction": [s.meta["library"].get("length_correction") for s in samples],
        "background": ["unspliced" in sample.meta["ledger"] for sample in samples],
    }
    warnings = [
        f"{samples[0].name} and {odd[0]} differ in their {setting} setting, which can pass for a "
        "difference in expression. Quantify all samples with the same options."
        for setting, values in settings.items()
        if (odd := [s.name for s, value in zip(samples, values, strict=True) if value != values[0]])
    ]
    by_age = {"protocol" in s.meta["library"]: s.name for s in samples if s.meta["library"]}
    if len(by_age) > 1:
        warnings.append(
            f"{by_age[False]} has the library model of version 0.1.0 and {by_age[True]} a newer "
            "one, which can pass for a difference in expression. Quantify the older samples again."
        )
    return warnings


def _read_meta(folder: Path) -> dict[str, Any]:
    for name in (QUANT_SF, META_INFO):
        if not (folder / name).is_file():
            cause = f"this is not a finished result, as it has no {name}"
            raise InputError(folder, cause, "Give the folders that `bitseq-vb quant -o` wrote")
    with intact(folder / META_INFO):
        meta = dict(json.loads((folder / META_INFO).read_bytes()))
        if (meta.get("program"), meta.get("format_version")) != ("bitseq-vb", FORMAT_VERSION):
            cause = "this was written by another program, or in another version's format"
            raise InputError(folder, cause, RUN_AGAIN)
        if not meta.keys() >= _NEEDED:
            raise KeyError(_NEEDED - meta.keys())
    return meta


def _require_distinct(samples: list[ResultFolder]) -> None:
    by_title: dict[str, ResultFolder] = {}
    by_place: dict[Path, ResultFolder] = {}
    for sample, title in zip(samples, as_text([sample.name for sample in samples]), strict=True):
        if (first := by_place.setdefault(sample.path.resolve(), sample)) is not sample:
            cause = f"this sample is given twice, first as {first.path}"
            raise InputError(sample.path, cause, "Give each folder once")
        if (first := by_title.setdefault(title, sample)) is not sample:
            cause = f"it has the same name, {sample.name!r}, as {first.path}"
            raise InputError(sample.path, cause, "Rename one, or give each folder a --name")


def _require_one_reference(samples: list[ResultFolder]) -> None:
    # A result made from BitSeq's .prob has no hash. Its names and lengths are compared later.
    hashed = [sample for sample in samples if sample.meta.get("index_seq_hash")]
    for sample in hashed:
        if sample.meta["index_seq_hash"] != hashed[0].meta["index_seq_hash"]:
            how = "the transcripts' sequences differ"
            if bool(sample.origin) != bool(hashed[0].origin):
                how = "only one was quantified with a genome"
            raise different_references(sample, hashed[0], how)
