"""Explicit vectors for Numba loops.

LLVM's own vectoriser does poorly on loops of 8 to 32 steps, and cannot turn a comparison into a
bit mask. These vectors are LLVM's portable ones: it splits them to suit the processor. Their
arithmetic rounds like scalar arithmetic, except in `multiply_add`.

Loads and stores address a C-contiguous array by flat offset, with no check of bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)


class Lanes(types.Type):
    """The Numba type of `count` numbers held in registers."""

    def __init__(self, dtype: types.Number, count: int) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def element_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address that an intrinsic's first two arguments, an array and a flat offset, name."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    offset = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(array.data, [offset], inbounds=True)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """Return a vector as it is, and repeat a scalar in every lane."""
    if isinstance(kind, Lanes):
        return value
    blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(
        blank, context.cast(builder, value, kind, lanes.dtype), _INT32(0)
    )
    return builder.shuffle_vector(first, blank, ir.VectorType(_INT32, lanes.count)(None))


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, offset: Any, count: Any) -> Any:
    """Read `count` neighbouring entries; `count` is a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = Lanes(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = element_pointer(context, builder, signature, arguments)
        vector_pointer = builder.bitcast(pointer, context.get_value_type(lanes).as_pointer())
        return builder.load(vector_pointer, align=1)

    return lanes(array, offset, count), generate


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = element_pointer(context, builder, signature, arguments)
        vector = arguments[2]
        builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(array, offset, lanes), generate


def _binary(emit: Callable[[Any, Any, Any], Any], result: Any = None) -> Any:
    """Make an intrinsic of a vector and a vector or scalar, in either order."""

    @intrinsic
    def operation(typing: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, Lanes) else right

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first = _as_vector(context, builder, arguments[0], left, lanes)
            second = _as_vector(context, builder, arguments[1], right, lanes)
            return emit(builder, first, second)

        return (result or lanes)(left, right), generate

    return operation


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _smaller(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


def _mask(comparison: str) -> Any:
    def emit(builder: Any, first: Any, second: Any) -> Any:
        flags = builder.fcmp_ordered(comparison, first, second)
        return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), _INT64)

    return _binary(emit, types.int64)


add = _binary(ir.IRBuilder.fadd)
add_integers = _binary(ir.IRBuilder.add)
subtract = _binary(ir.IRBuilder.fsub)
multiply = _binary(ir.IRBuilder.fmul)
maximum = _binary(_larger)
minimum = _binary(_smaller)

# These give an integer with a bit for each lane where the comparison holds; never for NaN.
mask_below = _mask("<")
mask_at_most = _mask("<=")


@intrinsic
def absolute(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = ir.VectorType(ir.IntType(lanes.dtype.bitwidth), lanes.count)
        mask = bits([2 ** (lanes.dtype.bitwidth - 1) - 1] * lanes.count)
        cleared = builder.and_(builder.bitcast(arguments[0], bits), mask)
        return builder.bitcast(cleared, arguments[0].type)

    return lanes(lanes), generate


@intrinsic
def where_below(typing: Any, left: Any, right: Any, chosen: Any, otherwise: Any) -> Any:
    """The scalar `chosen` in the lanes where `left < right`, and `otherwise` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        repeated = _as_vector(context, builder, arguments[2], chosen, otherwise)
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), repeated, arguments[3])

    return otherwise(left, right, chosen, otherwise), generate


@intrinsic
def multiply_add(typing: Any, factor: Any, lanes: Any, addend: Any) -> Any:
    """`factor * lanes + addend`, fused where the processor can. For filters only."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _as_vector(context, builder, arguments[0], factor, lanes)
        product = builder.fmul(first, arguments[1], flags=("contract",))
        return builder.fadd(product, arguments[2], flags=("contract",))

    return lanes(factor, lanes, addend), generate


@intrinsic
def pair_products(typing: Any, pair: Any, lanes: Any) -> Any:
    """Read each int32 as two int16, and give each lane its dot product with `pair`.

    x86 does this in one instruction, which is twice the products of a float32 one.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        halves = ir.VectorType(ir.IntType(16), 2 * lanes.count)
        wide = ir.VectorType(_INT32, 2 * lanes.count)
        vectors = (_as_vector(context, builder, arguments[0], pair, lanes), arguments[1])
        products = builder.mul(*(builder.sext(builder.bitcast(v, halves), wide) for v in vectors))
        picks = (arguments[1].type(list(range(first, wide.count, 2))) for first in (0, 1))
        return builder.add(*(builder.shuffle_vector(products, products, pick) for pick in picks))

    return lanes(pair, lanes), generate


@intrinsic
def widened(typing: Any, lanes: Any) -> Any:
    """float32 or float64 lanes, as float64."""
    result = Lanes(types.float64, lanes.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(result)
        return arguments[0] if lanes == result else builder.fpext(arguments[0], kind)

    return result(lanes), generate


@intrinsic
def to_float32(typing: Any, lanes: Any) -> Any:
    result = Lanes(types.float32, lanes.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(result))

    return result(lanes), generate


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes, in any order. For filters only."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [builder.extract_element(arguments[0], _INT32(i)) for i in range(lanes.count)]
        while len(values) > 1:
            values = [*values[2:], builder.fadd(values[0], values[1])]
        return values[0]

    return lanes.dtype(lanes), generate


@intrinsic
def add_in_order(typing: Any, totals: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    """To lane i of four `totals`, add the four lanes of the i-th vector, one after another."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def mixed(one: Any, other: Any, *picks: int) -> Any:
            return builder.shuffle_vector(one, other, ir.VectorType(_INT32, 4)(picks))

        result, halves = arguments[0], (arguments[1:3], arguments[3:])
        pairs = [[mixed(*two, odd, odd + 4, odd + 2, odd + 6) for two in halves] for odd in (0, 1)]
        for lane in range(4):
            low = lane & 2
            result = builder.fadd(result, mixed(*pairs[lane & 1], low, low + 1, low + 4, low + 5))
        return result

    return totals(totals, first, second, third, fourth), generate


@intrinsic
def value_at(typing: Any, data: Any, index: Any, dtype: Any) -> Any:
    """`data.view(dtype)[index]`, for bytes. A view is much slower to compile."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = context.make_array(data)(context, builder, arguments[0]).data
        values = builder.bitcast(start, context.get_data_type(dtype.instance_type).as_pointer())
        return builder.load(builder.gep(values, [arguments[1]], inbounds=True), align=1)

    return dtype.instance_type(data, types.intp, dtype), generate


@intrinsic
def lowest_bit(typing: Any, mask: Any) -> Any:
    """The index of the lowest set bit of a mask that is not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate


@intrinsic
def bit_count(typing: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate
