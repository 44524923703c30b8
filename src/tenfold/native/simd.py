"""Vectors and atomics for kernels: all of the project's llvmlite code.

A vector is a fixed number of lanes of one number type, written as generic LLVM, so it compiles
for any processor. Vectors support + - * / & | ^ << >> and comparisons, with another vector or with
a scalar; a comparison gives a vector of booleans. Loads and stores take a position in the
array's flat memory, need no alignment, and are only bounds-checked under NUMBA_BOUNDSCHECK=1:
the caller pads its arrays to whole vectors. Integer lanes wrap on overflow.
"""

import operator
import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_INT32 = ir.IntType(32)
_LINE_BITS = 512
_intrinsic: Callable[[Callable[..., Any]], Any] = intrinsic(prefer_literal=True)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _indices(positions: Any) -> Any:
    positions = list(positions)
    return ir.Constant(ir.VectorType(_INT32, len(positions)), positions)


def _broadcast(context: Any, builder: Any, value: Any, source: Any, vector: Any) -> Any:
    """`value` converted to the type `vector`, which may also be a scalar type."""
    if isinstance(source, Vector):
        return value
    if not isinstance(vector, Vector):
        return context.cast(builder, value, source, vector)
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    scalar = context.cast(builder, value, source, vector.dtype)
    first = builder.insert_element(empty, scalar, _INT32(0))
    return builder.shuffle_vector(first, empty, _indices([0] * vector.lanes))


def _address(context: Any, builder: Any, signature: Any, args: Any, lanes: int = 0) -> Any:
    """The address of element `args[1]` of the array `args[0]`, where `lanes` will be touched."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    position = context.cast(builder, args[1], signature.args[1], types.intp)
    if config.BOUNDSCHECK and lanes:
        for end in (position, builder.add(position, position.type(lanes - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.gep(array.data, [position], inbounds=True)


def _call(builder: Any, name: str, result: Any, args: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


@_intrinsic
def load(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    """The `lanes` (a constant) elements that start at `position`."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(array.dtype, lanes.literal_value)
    return vector(array, position, lanes), _loader(vector)


@_intrinsic
def load_line(_: Any, array: Any, position: Any) -> Any:
    """The 64 bytes that start at `position`, so that one kernel serves float32 and float64."""
    vector = Vector(array.dtype, _LINE_BITS // array.dtype.bitwidth)
    return vector(array, position), _loader(vector)


def _loader(vector: Vector) -> Callable[..., Any]:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, vector.lanes)
        pointer = context.get_value_type(vector).as_pointer()
        return builder.load(builder.bitcast(address, pointer), align=1)

    return build


@_intrinsic
def store(_: Any, array: Any, position: Any, vector: Any) -> Any:
    """Write the vector's lanes from `position` on."""
    if array.dtype != vector.dtype:
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, vector.lanes)
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=1)

    return types.void(array, position, vector), build


@_intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start fetching an element into the cache. Any position is safe."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        read, keep, data = _INT32(0), _INT32(3), _INT32(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, read, keep, data])

    return types.void(array, position), build


@_intrinsic
def splat(_: Any, value: Any, lanes: Any) -> Any:
    """A vector with `value` in each of `lanes` (a constant) lanes."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(types.unliteral(value), lanes.literal_value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(context, builder, args[0], value, vector)

    return vector(value, lanes), build


@_intrinsic
def splat_line(_: Any, array: Any, value: Any) -> Any:
    """A vector like those that `load_line` takes from `array`, with `value` in each lane."""
    vector = Vector(array.dtype, _LINE_BITS // array.dtype.bitwidth)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(context, builder, args[1], value, vector)

    return vector(array, value), build


@_intrinsic
def lanes_of(_: Any, array: Any) -> Any:
    """How many lanes `load_line` takes from `array`, as a constant."""
    lanes = _LINE_BITS // array.dtype.bitwidth
    return types.int64(array), lambda *_: ir.IntType(64)(lanes)


@_intrinsic
def largest_lane(_: Any, vector: Any) -> Any:
    """The largest of a power of two of float lanes, none of them NaN."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, width = args[0], vector.lanes
        while width := width // 2:
            low, high = (
                builder.shuffle_vector(value, value, _indices(range(start, start + width)))
                for start in (0, width)
            )
            value = builder.select(builder.fcmp_ordered(">", low, high), low, high)
        return builder.extract_element(value, _INT32(0))

    return vector.dtype(vector), build


@_intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    """One lane of a vector."""
    return vector.dtype(vector, index), lambda _c, builder, _s, args: builder.extract_element(*args)


@_intrinsic
def pick(_: Any, vector: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """A vector of four of the lanes, whose positions are constants."""
    if not all(isinstance(position, types.IntegerLiteral) for position in (a, b, c, d)):
        return None
    positions = _indices(position.literal_value for position in (a, b, c, d))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.shuffle_vector(args[0], args[0], positions)

    return Vector(vector.dtype, 4)(vector, a, b, c, d), build


@_intrinsic
def select(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` (a vector or a scalar) where the mask is true, and the vector `other` elsewhere."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(
            args[0], _broadcast(context, builder, args[1], chosen, other), args[2]
        )

    return other(mask, chosen, other), build


@_intrinsic
def clamp(_: Any, value: Any, low: Any, high: Any) -> Any:
    """A float, or each lane of a vector of floats, held between two scalars."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = args[0]
        for symbol, bound, source in (("<", args[1], low), (">", args[2], high)):
            limit = _broadcast(context, builder, bound, source, value)
            result = builder.select(builder.fcmp_ordered(symbol, result, limit), limit, result)
        return result

    return value(value, low, high), build


@_intrinsic
def mask_bits(_: Any, mask: Any) -> Any:
    """At most 64 boolean lanes as an integer, with lane 0 in the lowest bit."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), build


@_intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit of an int64, or 64 if there is none."""
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.cttz(
        args[0], cgutils.false_bit
    )


@_intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """How many bits of an int64 are set."""
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@_intrinsic
def load_word(_: Any, array: Any, position: Any) -> Any:
    """Eight elements of an array of bytes as one integer, on a little-endian processor."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, 8)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.int64(array, position), build


@_intrinsic
def reinterpret(_: Any, value: Any, dtype: Any) -> Any:
    """The bits of a scalar or a vector, read as another number type of the same width."""
    result = dtype.instance_type
    if isinstance(value, Vector):
        result = Vector(result, value.lanes)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(value, dtype), build


@_intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c in the type of `a`, as one instruction where the processor has it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        suffix = f"v{a.lanes}f{a.dtype.bitwidth}" if isinstance(a, Vector) else f"f{a.bitwidth}"
        terms = [_broadcast(context, builder, *x, a) for x in zip(args, (a, b, c), strict=True)]
        return _call(builder, f"llvm.fmuladd.{suffix}", terms[0].type, terms)

    return a(a, b, c), build


@_intrinsic
def pair_products(_: Any, vector: Any, pair: Any) -> Any:
    """a₀b₀ + a₁b₁, where each int32 lane holds two int16 a, and the int32 `pair` two int16 b."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        width = 2 * vector.lanes
        halves, wide = ir.VectorType(ir.IntType(16), width), ir.VectorType(_INT32, width)
        sides = args[0], _broadcast(context, builder, args[1], pair, vector)
        # x86 does all of this in one instruction, which LLVM finds.
        products = builder.mul(*(builder.sext(builder.bitcast(x, halves), wide) for x in sides))
        even, odd = (
            builder.shuffle_vector(products, products, _indices(range(start, width, 2)))
            for start in (0, 1)
        )
        return builder.add(even, odd)

    return vector(vector, pair), build


@_intrinsic
def add_any_order(_: Any, total: Any, term: Any) -> Any:
    """total + term, allowing the loop that accumulates it to be vectorised."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addend = context.cast(builder, args[1], term, total)
        return builder.fadd(args[0], addend, flags=("reassoc", "nsz"))

    return total(total, term), build


def _extreme(symbol: str) -> Any:
    def extreme(_: Any, best: Any, value: Any) -> Any:
        def build(_c: Any, builder: Any, _s: Any, args: Any) -> Any:
            beats = builder.fcmp_ordered(symbol, args[1], args[0], flags=("nnan", "nsz"))
            return builder.select(beats, args[1], args[0], flags=("nnan", "nsz"))

        return best(best, best), build

    return _intrinsic(extreme)


# min and max of two floats that are not NaN, allowing their loop to be vectorised.
min_any_order, max_any_order = _extreme("<"), _extreme(">")


@_intrinsic
def atomic_add(_: Any, array: Any, position: Any, amount: Any) -> Any:
    """Add to an integer that threads share, and return what it held before."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, 1)
        addend = context.cast(builder, args[2], amount, array.dtype)
        return builder.atomic_rmw("add", address, addend, "seq_cst")

    return array.dtype(array, position, amount), build


@_intrinsic
def atomic_read(_: Any, array: Any, position: Any) -> Any:
    """Read an integer that threads share, along with all that its writer wrote before it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, 1)
        return builder.load_atomic(address, "acquire", array.dtype.bitwidth // 8)

    return array.dtype(array, position), build


@_intrinsic
def yield_core(_: Any) -> Any:
    """Let the operating system run another thread on this core."""
    name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
    return types.int32(), lambda _c, builder, _s, _a: _call(builder, name, _INT32, [])


def _define_operator(function: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    @type_callable(function)
    def type_it(_: Any) -> Any:
        def result(left: Any, right: Any) -> Vector | None:
            vector, other = (left, right) if isinstance(left, Vector) else (right, left)
            if isinstance(vector, Vector) and (other == vector or isinstance(other, types.Number)):
                return Vector(types.boolean, vector.lanes) if compares else vector
            return None

        return result

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    @lower_builtin(function, types.Number, Vector)
    def lower_it(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = next(side for side in signature.args if isinstance(side, Vector))
        sides = zip(args, signature.args, strict=True)
        return emit(
            builder, vector.dtype, *(_broadcast(context, builder, *x, vector) for x in sides)
        )


def _instruction(on_floats: str, on_signed: str, on_unsigned: str, *prefix: str) -> Any:
    def emit(builder: Any, dtype: Any, left: Any, right: Any) -> Any:
        on_integers = on_signed if getattr(dtype, "signed", False) else on_unsigned
        name = on_floats if isinstance(dtype, types.Float) else on_integers
        return getattr(builder, name)(*prefix, left, right)

    return emit


for _function, _names in {
    operator.add: ("fadd", "add", "add"),
    operator.sub: ("fsub", "sub", "sub"),
    operator.mul: ("fmul", "mul", "mul"),
    operator.xor: ("", "xor", "xor"),
    operator.truediv: ("fdiv", "", ""),
    operator.and_: ("", "and_", "and_"),
    operator.or_: ("", "or_", "or_"),
    operator.lshift: ("", "shl", "shl"),
    operator.rshift: ("", "ashr", "lshr"),
}.items():
    _define_operator(_function, _instruction(*_names))

for _comparison, _symbol in {operator.gt: ">", operator.ge: ">=", operator.eq: "=="}.items():
    _emit = _instruction("fcmp_ordered", "icmp_signed", "icmp_unsigned", _symbol)
    _define_operator(_comparison, _emit, compares=True)
