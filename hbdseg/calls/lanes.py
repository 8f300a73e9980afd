"""A numba value that holds one float for each of LANES samples, so that kernels use vector instructions for certain.

Lanes mix only in `add_up`, which makes a sample's result independent of its neighbours, to the last bit.
They have the precision of the array or the number that they come from. Single precision is twice as fast.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from hbdseg.calls.packed import LANES
from hbdseg.compiled import intrinsic

_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_FUSE = ("contract",)  # allows fused multiply-add
_BITS = ir.VectorType(ir.IntType(64), LANES)
_PLACES = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    def __init__(self, number: Any, machine_number: Any) -> None:
        super().__init__(f"Lanes({number})")
        self.number, self.vector = number, ir.VectorType(machine_number, LANES)


_doubles, _singles = _LanesType(types.float64, ir.DoubleType()), _LanesType(types.float32, ir.FloatType())


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_type: Any) -> None:
        super().__init__(manager, front_type, front_type.vector)


def _outcome(*kinds: Any) -> Any:
    """The type of what is computed from these. Lanes of the two precisions cannot meet."""
    lanes = {kind for kind in kinds if isinstance(kind, _LanesType)}
    return lanes.pop() if len(lanes) == 1 else None


def _lanes_of(number: Any) -> Any:
    return _singles if number == types.float32 else _doubles


def _convert(context: Any, builder: Any, value: Any, kind: Any, lanes: Any) -> Any:
    """Lanes or a number, as Lanes of this type."""
    if isinstance(kind, _LanesType):
        return (builder.fptrunc if lanes == _singles else builder.fpext)(value, lanes.vector)
    number = context.cast(builder, value, kind, lanes.number)
    first = builder.insert_element(lanes.vector(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _PLACES(None))


def _elementwise(build: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return build(builder, *(_convert(context, builder, *pair, signature.return_type) for pair in pairs))

    return generate


def _define(operation: Any, build: Callable[..., Any]) -> None:
    type_callable(operation)(lambda _: lambda left, right: _outcome(left, right))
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
        return builder.load(_row(context, builder, array, *arguments), align=1)

    return (_lanes_of(array.dtype)(array, types.intp), generate) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = _row(context, builder, array, *arguments[:2])
        builder.store(_convert(context, builder, arguments[2], value, _lanes_of(array.dtype)), target, align=1)

    return (types.none(array, types.intp, value), generate) if array.layout == "C" else None


@intrinsic(prefer_literal=True)
def registers(_: Any, count: Any, like: Any) -> Any:
    """Zeroed Lanes, one for each item of the tuple `count`. They live on the stack, so LLVM can use registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        slots = cgutils.alloca_once(builder, ir.ArrayType(like.vector, len(count)), zfill=True)
        return builder.bitcast(slots, like.vector.as_pointer())

    return types.CPointer(like)(count, like), generate


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """A number in every lane."""
    return _lanes_of(number)(number), _elementwise(lambda builder, value: value)


@intrinsic
def as_precise(_: Any, value: Any, like: Any) -> Any:
    """Lanes, or a number in every lane, with the precision of the Lanes `like`."""
    return like(value, like), _elementwise(lambda builder, value, _: value)


@intrinsic
def add_up(_: Any, value: Any) -> Any:
    """The sum of the lanes, added by halves, and so in the same order on every processor."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (sums,), half = arguments, LANES // 2
        while half:
            partners = _PLACES([lane ^ half for lane in range(LANES)])
            sums, half = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners)), half // 2
        return builder.extract_element(sums, ir.IntType(32)(0))

    return value.number(value), generate


@intrinsic
def where_equal(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return left(left, right, then, otherwise), _elementwise(
        lambda builder, a, b, yes, no: builder.select(builder.fcmp_ordered("==", a, b), yes, no)
    )


@intrinsic
def clip(_: Any, value: Any, low: Any, high: Any) -> Any:
    def build(builder: Any, x: Any, floor: Any, ceiling: Any) -> Any:
        x = builder.select(builder.fcmp_ordered(">", x, floor), x, floor)
        return builder.select(builder.fcmp_ordered("<", x, ceiling), x, ceiling)

    return value(value, low, high), _elementwise(build)


@intrinsic
def exponent(_: Any, value: Any) -> Any:
    """floor(log2) of positive values."""

    def build(builder: Any, x: Any) -> Any:
        biased = builder.lshr(builder.bitcast(x, _BITS), _BITS([52] * LANES))
        return builder.sitofp(builder.sub(biased, _BITS([1023] * LANES)), _FLOATS)

    return _doubles(_doubles), _elementwise(build)


@intrinsic
def mantissa(_: Any, value: Any) -> Any:
    """Positive values divided by 2 ** exponent(value)."""

    def build(builder: Any, x: Any) -> Any:
        fraction = builder.and_(builder.bitcast(x, _BITS), _BITS([2**52 - 1] * LANES))
        return builder.bitcast(builder.or_(fraction, _BITS([1023 << 52] * LANES)), _FLOATS)

    return _doubles(_doubles), _elementwise(build)


@intrinsic
def where_bit(_: Any, bits: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes whose bit is set in the low LANES bits of the integer `bits`."""
    lanes = _outcome(then, otherwise) or _doubles

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mask = builder.bitcast(builder.trunc(arguments[0], ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES))
        yes = _convert(context, builder, arguments[1], then, lanes)
        return builder.select(mask, yes, _convert(context, builder, arguments[2], otherwise, lanes))

    return lanes(bits, then, otherwise), generate


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def aligned(*shape: int, precision: type[np.floating] = np.float32) -> np.ndarray:
    """Room for Lanes, none of which straddles a cache line: that would double the cost of a load."""
    size = math.prod(shape) * LANES * np.dtype(precision).itemsize
    room = np.empty(size + 64, np.uint8)
    start = -room.__array_interface__["data"][0] % 64
    return room[start : start + size].view(precision).reshape(*shape, LANES)
