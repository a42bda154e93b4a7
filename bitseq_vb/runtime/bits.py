"""Single machine instructions that Numba does not offer, and a hash built from them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types

from bitseq_vb.arrays import Bytes
from bitseq_vb.runtime.jit import inlined

PADDING = 16
"""Spare bytes after a buffer's contents, so that a whole word can be loaded at its last byte."""

_intrinsic: Callable[[Any], Any] = extending.intrinsic
_WORD = ir.IntType(64)


def _loader(bits: int, signed: bool) -> Callable[[Bytes, int], int]:
    """A little-endian load from any address, which obeys Numba's bounds checks when they are on."""

    def load(_typing: Any, data: Any, at: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            array = context.make_array(data)(context, builder, arguments[0])
            if context.enable_boundscheck:
                for byte in (arguments[1], builder.add(arguments[1], _WORD(bits // 8 - 1))):
                    cgutils.do_boundscheck(context, builder, byte, array.nitems)
            address = builder.gep(array.data, [arguments[1]])
            address = builder.bitcast(address, ir.IntType(bits).as_pointer())
            extend = builder.sext if signed else builder.zext
            return extend(builder.load(address, align=1), _WORD)

        return types.int64(data, types.int64), emit

    return _intrinsic(load)


def _word_operation(operate: Callable[..., Any]) -> Callable[[int], int]:
    def operation(_typing: Any, word: Any) -> Any:
        return types.int64(types.int64), lambda _c, builder, _s, words: operate(builder, *words)

    return _intrinsic(operation)


load_u8 = _loader(8, signed=False)
load_u16 = _loader(16, signed=False)
load_i32 = _loader(32, signed=True)
load_u32 = _loader(32, signed=False)
load_word = _loader(64, signed=True)

widen: Callable[[Any], int] = np.int64  # type: ignore[assignment]
"""Any integer as a signed 64-bit one. Numba makes a float of a signed plus an unsigned word."""

swap_bytes = _word_operation(lambda builder, word: builder.bswap(word))
reverse_bits = _word_operation(lambda builder, word: builder.bitreverse(word))
count_ones = _word_operation(lambda builder, word: builder.ctpop(word))
leading_zeros = _word_operation(lambda builder, word: builder.ctlz(word, cgutils.false_bit))


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(address, [arguments[1]]), cgutils.voidptr_t)
        flag = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, flag(0), flag(3), flag(1)])
        return context.get_dummy_value()

    return types.none(array, types.int64), emit


prefetch: Callable[[Any, int], None] = _intrinsic(_prefetch)
"""Hint that `array[index]` will be wanted soon. It reads nothing, so any index is safe."""


@inlined
def mix(state: int, word: int) -> int:
    """Stir a word into a 64-bit hash."""
    state = (state ^ word) * -0x61C8864680B583EB
    state = (state ^ ((state >> 32) & 0xFFFFFFFF)) * -0x40A7B892E31B1A47
    return state ^ ((state >> 29) & 0x7FFFFFFFF)


@inlined
def hash_bytes(data: Bytes, start: int, stop: int) -> int:
    state = mix(0, stop - start)
    while start + 8 <= stop:
        state = mix(state, load_word(data, start))
        start += 8
    return mix(state, load_word(data, start) & ((1 << 8 * (stop - start)) - 1))
