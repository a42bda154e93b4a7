"""The order of a window's k-mers, all worked out at once in the lanes of one vector.

A k-mer is ranked by a hash of the 15 bases at its middle, which fit a 32-bit lane, taken from
whichever strand gives the lesser number. Poly(A) comes near the end of the order.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

from bitseq_vb.arrays import Ints

WINDOW = 32
K = 19
KMERS_PER_WINDOW = WINDOW - K + 1
LANES = 16
PLACE_BITS = 12
"""The low bits of a rank hold its k-mer's place, which breaks ties."""

_CORE = 15
_MULTIPLIER = 0xF5A3C9B7
_intrinsic: Callable[[Any], Any] = extending.intrinsic
_WORDS, _RANKS = (ir.VectorType(ir.IntType(bits), LANES) for bits in (64, 32))


def _ranks(builder: Any, window: Any, opposite: Any, first_place: Any) -> Any:
    """The spare lanes repeat the last k-mer."""

    def in_every_lane(word: Any) -> Any:
        one = builder.insert_element(_WORDS(None), word, cgutils.int32_t(0))
        return builder.shuffle_vector(one, one, _RANKS(None))

    def cores(word: Any, shifts: list[int]) -> Any:
        shifted = builder.trunc(builder.lshr(in_every_lane(word), _WORDS(shifts)), _RANKS)
        return builder.and_(shifted, _RANKS([(1 << 2 * _CORE) - 1] * LANES))

    offsets = [min(lane, KMERS_PER_WINDOW - 1) for lane in range(LANES)]
    starts = [offset + (K - _CORE) // 2 for offset in offsets]
    forward = cores(window, [2 * (WINDOW - _CORE - start) for start in starts])
    backward = cores(opposite, [2 * start for start in starts])
    canonical = builder.select(builder.icmp_unsigned("<", forward, backward), forward, backward)
    multiplier = _RANKS([_MULTIPLIER] * LANES)
    hashes = builder.add(builder.mul(canonical, multiplier), multiplier)
    places = builder.add(builder.trunc(in_every_lane(first_place), _RANKS), _RANKS(offsets))
    return builder.or_(builder.and_(hashes, _RANKS([-1 << PLACE_BITS] * LANES)), places)


def _lowest_rank(_typing: Any, window: Any, opposite: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, words: Any) -> Any:
        kind = ir.FunctionType(cgutils.int32_t, [_RANKS])
        name = f"llvm.vector.reduce.umin.v{LANES}i32"
        lowest = cgutils.get_or_insert_function(builder.module, kind, name)
        ranks = _ranks(builder, words[0], words[1], _WORDS.element(0))
        return builder.zext(builder.call(lowest, [ranks]), _WORDS.element)

    return types.int64(types.int64, types.int64), emit


def _store_ranks(_typing: Any, window: Any, opposite: Any, first_place: Any, ranks: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array = context.make_array(ranks)(context, builder, arguments[3])
        address = builder.bitcast(array.data, _RANKS.as_pointer())
        builder.store(_ranks(builder, *arguments[:3]), address, align=4)
        return context.get_dummy_value()

    return types.none(types.int64, types.int64, types.int64, ranks), emit


lowest_rank: Callable[[int, int], int] = _intrinsic(_lowest_rank)
"""Of a window and its reverse complement. Its place is an offset in the window."""
store_ranks: Callable[[int, int, int, Ints], None] = _intrinsic(_store_ranks)
"""Write LANES ranks of 32 bits, whose places count from the one given."""
