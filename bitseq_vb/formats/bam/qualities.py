"""Finding and mending qualities that an aligner passed on with the wrong offset."""

from bitseq_vb.arrays import Bytes, Ints
from bitseq_vb.formats.bam.records import decode, has_qualities
from bitseq_vb.runtime.bits import load_u8
from bitseq_vb.runtime.jit import inlined, kernel


@kernel
def quality_range(data: Bytes, records: Ints) -> tuple[int, int]:
    lowest, highest = 255, 0
    for at in records:
        for base in _quality_bytes(data, at):
            lowest, highest = min(lowest, load_u8(data, base)), max(highest, load_u8(data, base))
    return lowest, highest


@kernel
def lower_qualities(data: Bytes, records: Ints, excess: int) -> None:
    for at in records:
        for base in _quality_bytes(data, at):
            data[base] = max(load_u8(data, base) - excess, 0)


@inlined
def _quality_bytes(data: Bytes, at: int) -> range:
    record = decode(data, at)
    has_any = record.tags_at <= record.stop and has_qualities(data, record)
    return range(record.qualities_at, record.tags_at if has_any else 0)
