"""The few machine operations of the tokenizer that numba has no words for. LLVM fits them to the CPU.

Arrays are contiguous and indexed flat, from zero up. Under NUMBA_BOUNDSCHECK every access is checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from hbdseg.compiled import intrinsic

WIDTH = 64  # the bytes that one operation may touch, hence the padding that a text needs after its end
_BYTE, _WORD = ir.IntType(8), ir.IntType(64)


def _pointer(context: Any, builder: Any, signature: Any, args: Any, to: Any, items: int = 1, first: int = 0) -> Any:
    """A pointer to `items` elements of the array in argument `first`, from the index in the next argument."""
    array = context.make_array(signature.args[first])(context, builder, args[first])
    index = args[first + 1]
    if context.enable_boundscheck:
        for end in (index, builder.add(index, _WORD(items - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index]), to.as_pointer())


def _load_bytes(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_pointer(context, builder, signature, args, ir.VectorType(_BYTE, WIDTH), WIDTH), align=1)


def _repeated(builder: Any, byte: Any, count: int) -> Any:
    vector = ir.VectorType(_BYTE, count)
    first = builder.insert_element(vector(None), builder.trunc(byte, _BYTE), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), count)(None))


@intrinsic
def get(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]` as an int64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(_pointer(context, builder, signature, args, context.get_data_type(array.dtype)))
        return context.cast(builder, value, array.dtype, types.int64)

    return types.int64(array, types.int64), generate


@intrinsic
def put(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index] = value`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args, args[2].type))

    return types.void(array, types.int64, array.dtype), generate


@intrinsic
def word(typing: Any, text: Any, index: Any) -> Any:
    """Eight bytes as an int64, the first of them lowest."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, _WORD, 8), align=1)

    return types.int64(text, types.int64), generate


@intrinsic
def between(typing: Any, text: Any, index: Any, low: Any, high: Any) -> Any:
    """An int64 whose bit k tells whether `low <= text[index + k] <= high`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        loaded = _load_bytes(context, builder, signature, args)
        above = builder.sub(loaded, _repeated(builder, args[2], WIDTH))
        span = _repeated(builder, builder.sub(args[3], args[2]), WIDTH)
        return builder.bitcast(builder.icmp_unsigned("<=", above, span), _WORD)

    return types.int64(text, types.int64, types.int64, types.int64), generate


@intrinsic
def alike(typing: Any, text: Any, index: Any, other_index: Any) -> Any:
    """An int64 whose bit k tells whether `text[index + k] == text[other_index + k]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        one, other = (_load_bytes(context, builder, signature, (args[0], index)) for index in args[1:])
        return builder.bitcast(builder.icmp_unsigned("==", one, other), _WORD)

    return types.int64(text, types.int64, types.int64), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, or 64."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@intrinsic
def put_alleles(typing: Any, genotypes: Any, slot: Any, text: Any, index: Any) -> Any:
    """Store every second byte of the next 64 as the digit that it spells, and "." as -1."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        count = WIDTH // 2
        alleles = ir.VectorType(_BYTE, count)
        source = _pointer(context, builder, signature, args, ir.VectorType(ir.IntType(16), count), WIDTH, first=2)
        digits = builder.sub(builder.trunc(builder.load(source, align=1), alleles), alleles([ord("0")] * count))
        missing = alleles([-1] * count)
        digits = builder.select(builder.icmp_signed("<", digits, missing), missing, digits)
        builder.store(digits, _pointer(context, builder, signature, args, alleles, count), align=1)

    return types.void(genotypes, types.int64, text, types.int64), generate


@intrinsic
def borrowed(typing: Any, array: Any) -> Any:
    """The same array with no owner, so that passing it to a helper costs no atomic reference counting."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array(array), generate
