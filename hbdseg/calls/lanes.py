"""A numba value that holds one float for each of LANES samples, so that kernels use vector instructions for certain.

Lanes never mix, which makes a sample's result independent of its neighbours, to the last bit.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from hbdseg.calls.packed import LANES
from hbdseg.compiled import intrinsic, kernel

_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_FUSE = ("contract",)  # allows fused multiply-add
_BITS = ir.VectorType(ir.IntType(64), LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_type: Any) -> None:
        super().__init__(manager, front_type, _FLOATS)


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Lanes as they are, or a number in every lane."""
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _elementwise(build: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return build(
            builder, *(_widen(context, builder, *pair) for pair in zip(arguments, signature.args, strict=True))
        )

    return generate


def _define(operation: Any, build: Callable[..., Any]) -> None:
    type_callable(operation)(lambda _: lambda left, right: _lanes if _lanes in (left, right) else None)
    for kinds in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(operation, *kinds)(_elementwise(build))


for _operation in (operator.add, operator.iadd):
    _define(_operation, lambda builder, left, right: builder.fadd(left, right, flags=_FUSE))
for _operation in (operator.mul, operator.imul):
    _define(_operation, lambda builder, left, right: builder.fmul(left, right, flags=_FUSE))
_define(operator.sub, lambda builder, left, right: builder.fsub(left, right, flags=_FUSE))
_define(operator.truediv, lambda builder, left, right: builder.fdiv(left, right))


def _row(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        rows = builder.sdiv(view.nitems, row.type(LANES))
        cgutils.do_boundscheck(context, builder, row, rows)
    data = view.data
    return builder.bitcast(builder.gep(data, [builder.mul(row, row.type(LANES))]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Row `row` of a C-ordered array of floats whose last axis has LANES entries."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.load(_row(context, builder, array, *arguments), align=1)
        return builder.fpext(vector, _FLOATS)

    return (_lanes(array, types.intp), generate) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = _row(context, builder, array, *arguments[:2])
        narrow = ir.VectorType(context.get_data_type(array.dtype), LANES)
        builder.store(builder.fptrunc(_widen(context, builder, arguments[2], value), narrow), target, align=1)

    return (types.none(array, types.intp, value), generate) if array.layout == "C" else None


@intrinsic(prefer_literal=True)
def registers(_: Any, like: Any) -> Any:
    """Zeroed Lanes, one for each item of the tuple `like`. They live on the stack, so LLVM can use registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        slots = cgutils.alloca_once(builder, ir.ArrayType(_FLOATS, len(like)), zfill=True)
        return builder.bitcast(slots, _FLOATS.as_pointer())

    return types.CPointer(_lanes)(like), generate


@intrinsic
def spread(_: Any, number: Any) -> Any:
    return _lanes(number), _elementwise(lambda builder, value: value)


@intrinsic
def where_equal(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return _lanes(left, right, then, otherwise), _elementwise(
        lambda builder, a, b, yes, no: builder.select(builder.fcmp_ordered("==", a, b), yes, no)
    )


@intrinsic
def clip(_: Any, value: Any, low: Any, high: Any) -> Any:
    def build(builder: Any, x: Any, floor: Any, ceiling: Any) -> Any:
        x = builder.select(builder.fcmp_ordered(">", x, floor), x, floor)
        return builder.select(builder.fcmp_ordered("<", x, ceiling), x, ceiling)

    return _lanes(value, low, high), _elementwise(build)


@intrinsic
def exponent(_: Any, value: Any) -> Any:
    """floor(log2) of positive values."""

    def build(builder: Any, x: Any) -> Any:
        biased = builder.lshr(builder.bitcast(x, _BITS), _BITS([52] * LANES))
        return builder.sitofp(builder.sub(biased, _BITS([1023] * LANES)), _FLOATS)

    return _lanes(value), _elementwise(build)


@intrinsic
def mantissa(_: Any, value: Any) -> Any:
    """Positive values divided by 2 ** exponent(value)."""

    def build(builder: Any, x: Any) -> Any:
        fraction = builder.and_(builder.bitcast(x, _BITS), _BITS([2**52 - 1] * LANES))
        return builder.bitcast(builder.or_(fraction, _BITS([1023 << 52] * LANES)), _FLOATS)

    return _lanes(value), _elementwise(build)


@intrinsic
def where_bit(_: Any, bits: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes whose bit is set in the low LANES bits of the integer `bits`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mask = builder.bitcast(builder.trunc(arguments[0], ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES))
        yes, no = _widen(context, builder, arguments[1], then), _widen(context, builder, arguments[2], otherwise)
        return builder.select(mask, yes, no)

    return _lanes(bits, then, otherwise), generate


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@kernel
def aligned(rows: int) -> np.ndarray:
    """Room for `rows` Lanes, none of which straddles a cache line: that would double the cost of a load."""
    room = np.empty((rows + 1) * LANES)
    return room[(64 - np.int64(room.ctypes.data) % 64) % 64 // 8 :]
