"""Searching, comparing and copying bytes many at a time, which Numba's own loops do not manage."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

from bitseq_vb.arrays import Bytes
from bitseq_vb.runtime.bits import load_word
from bitseq_vb.runtime.jit import inlined

SPAN = 64
"""Bytes that a search looks at in one step. Text needs this many spare bytes after it."""

_intrinsic: Callable[[Any], Any] = extending.intrinsic
_WORD, _BYTE = ir.IntType(64), ir.IntType(8)


def _address(context: Any, builder: Any, data: Any, arguments: Any, kind: Any, size: int) -> Any:
    """A pointer to `size` bytes, which obeys Numba's bounds checks when they are on."""
    array, at = context.make_array(data)(context, builder, arguments[0]), arguments[1]
    if context.enable_boundscheck:
        for byte in (at, builder.add(at, _WORD(size - 1))):
            cgutils.do_boundscheck(context, builder, byte, array.nitems)
    return builder.bitcast(builder.gep(array.data, [at]), kind.as_pointer())


def _storer(size: int) -> Callable[[Bytes, int, int], None]:
    """A little-endian store at any address."""

    def store(_typing: Any, data: Any, at: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            kind = ir.IntType(8 * size)
            address = _address(context, builder, data, arguments, kind, size)
            builder.store(builder.trunc(arguments[2], kind), address, align=1)
            return context.get_dummy_value()

        return types.none(data, types.int64, types.int64), emit

    return _intrinsic(store)


store_u8, store_u32, store_word = _storer(1), _storer(4), _storer(8)


def _first_within(_typing: Any, data: Any, at: Any, lowest: Any, highest: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(_BYTE, SPAN)
        text = builder.load(_address(context, builder, data, arguments, kind, SPAN), align=1)

        def repeated(word: Any) -> Any:
            one = builder.insert_element(kind(None), builder.trunc(word, _BYTE), _WORD(0))
            return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), SPAN)(None))

        above = builder.sub(text, repeated(arguments[2]))
        width = repeated(builder.sub(arguments[3], arguments[2]))
        within = builder.bitcast(builder.icmp_unsigned("<=", above, width), _WORD)
        return builder.cttz(within, cgutils.false_bit)

    return types.int64(data, types.int64, types.int64, types.int64), emit


_distance_to: Callable[[Bytes, int, int, int], int] = _intrinsic(_first_within)


def _equal_from_half(_typing: Any, one: Any, half: Any, other: Any, other_half: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(_BYTE, SPAN)
        four = kind([4] * SPAN)

        def load(data: Any, array: Any, half: Any) -> Any:
            at = builder.ashr(half, _WORD(1))
            even, after = (
                builder.load(_address(context, builder, data, (array, own), kind, SPAN), align=1)
                for own in (at, builder.add(at, _WORD(1)))
            )
            odd = builder.or_(builder.shl(even, four), builder.lshr(after, four))
            return builder.select(builder.trunc(half, ir.IntType(1)), odd, even)

        differ = builder.icmp_unsigned("!=", load(one, *arguments[:2]), load(other, *arguments[2:]))
        return builder.cttz(builder.bitcast(differ, _WORD), cgutils.false_bit)

    return types.int64(one, types.int64, other, types.int64), emit


equal_bytes: Callable[[Bytes, int, Bytes, int], int] = _intrinsic(_equal_from_half)
"""How many bytes in a row are equal, up to SPAN, from two places that are given in half bytes.

It reads SPAN + 1 bytes of each.
"""


@inlined
def find_byte(text: Bytes, at: int, lowest: int, highest: int) -> int:
    """The first byte from `at` on that lies in a range. There must be one."""
    distance = SPAN
    while distance == SPAN:
        distance = _distance_to(text, at, lowest, highest)
        at += distance
    return at


@inlined
def copy_bytes(source: Bytes, start: int, size: int, destination: Bytes, at: int) -> None:
    """Copies whole words, and so up to seven bytes too many."""
    for offset in range(0, size, 8):
        store_word(destination, at + offset, load_word(source, start + offset))
