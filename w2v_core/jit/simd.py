"""Vector instructions for Numba, which has none of its own.

A `Vector` is one register of float32 lanes, and a block is a tuple of them: a matrix, row by row.
Each operation here is a few lines of LLVM IR, which LLVM lowers for the processor that it finds.
Loops over a block run in Python, while compiling, so they unroll. Memory is an array or an address,
and nothing here checks bounds.
"""

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model


def _target_features() -> str:
    if config.CPU_FEATURES is not None:  # NUMBA_CPU_FEATURES compiles for another processor
        return str(config.CPU_FEATURES)
    return str(binding.get_host_cpu_features().flatten())


# Wider vectors than the processor's would take two registers each, and spill.
LANES = 16 if "+avx512f" in _target_features() else 8
REGISTERS = 2 * LANES
SLOTS = 8  # the most vectors in a row of a block that is summed
FLOAT_BYTES = 4
CACHE_LINE = 16  # floats
COPY_WIDTH = 8  # ids that `copy_ids` and `holds_id` handle in one instruction

u64 = np.uint64  # an unsigned index spares Numba's check for a negative one

# Kernels allocate nothing, so they can do without reference counts.
KERNEL_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}
# Inlining is what turns a helper's size arguments into constants, and unrolls its loops.
inlined = njit(inline="always", no_cpython_wrapper=True, no_cfunc_wrapper=True, **KERNEL_OPTIONS)

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)
_FAST = ("contract", "nsz", "arcp")


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"Vector{LANES}")


Vector = VectorType()


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: VectorType) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def operation(returns: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes `emit(builder, *operands)` callable from compiled code.

    `returns` is a Numba type, or a function from the operands' types to one. `emit` gets an
    array as the pointer to its data, and a tuple as a list; it may return a list for a tuple.
    """

    def declare(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            def lower(kind: Any, value: Any) -> Any:
                if isinstance(kind, types.Array):
                    return context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.BaseTuple):
                    return list(map(lower, kind, cgutils.unpack_tuple(builder, value)))
                return value

            def lift(kind: Any, value: Any) -> Any:
                if isinstance(kind, types.BaseTuple):
                    return context.make_tuple(builder, kind, list(map(lift, kind, value)))
                return context.get_dummy_value() if kind == types.void else value

            return lift(signature.return_type, emit(builder, *lower(signature.args[0], values[0])))

        def typed(_context: Any, *operands: Any) -> Any:
            result = returns if isinstance(returns, types.Type) else returns(*operands)
            return result(types.StarArgTuple.from_types(operands)), generate

        typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typed)

    return declare


def block_like(*positions: int) -> Callable[..., Any]:
    """For `operation`: the result is a block whose sides are the lengths of these operands."""

    def block(*operands: Any) -> Any:
        sides = (len(operands[position]) for position in positions if position < len(operands))
        return types.UniTuple(Vector, math.prod(sides))

    return block


def _at(builder: Any, data: Any, index: Any, kind: Any = _FLOATS) -> Any:
    if isinstance(data.type, ir.IntType):
        data = builder.inttoptr(data, _FLOAT.as_pointer())
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


def _call(builder: Any, name: str, *operands: Any) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, signature, f"{name}.v{LANES}f32")
    return builder.call(function, operands)


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(_INTS, lanes))


def _splat(builder: Any, value: Any) -> Any:
    value = value if value.type == _FLOAT else builder.fptrunc(value, _FLOAT)
    vector = builder.insert_element(_FLOATS(ir.Undefined), value, _INT(0))
    return _shuffle(builder, vector, vector, [0] * LANES)


def _fma(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    return _call(builder, "llvm.fmuladd", left, right, addend)


def _load(builder: Any, data: Any, index: Any) -> Any:
    return builder.load(_at(builder, data, index), align=4)


def _store(builder: Any, data: Any, index: Any, vector: Any) -> None:
    builder.store(vector, _at(builder, data, index), align=4)


splat, fma = operation(Vector)(_splat), operation(Vector)(_fma)
load, store = operation(Vector)(_load), operation(types.void)(_store)


def _define_operator(python_operator: Any, instruction: str) -> None:
    @operation(Vector)
    def apply(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=_FAST)

    @overload(python_operator, jit_options={"forceinline": True})
    def implement(left, right):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return (lambda left, right: apply(left, right)) if left == right == Vector else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@operation(Vector)
def maximum(builder: Any, left: Any, right: Any) -> Any:
    """NaN in `right` comes through."""
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@operation(Vector)
def where_positive(builder: Any, test: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", test, _FLOATS(None)), then, otherwise)


# A minimax fit of 2^x on [0, 1), highest power first. Its relative error is under 4e-6.
_EXP2 = (0.013534167, 0.052011464, 0.24144275, 0.69300383, 1.0000026)


@operation(Vector)
def exp2(builder: Any, power: Any) -> Any:
    """2^power, for powers from -126 to 127."""
    whole = _call(builder, "llvm.floor", power)
    fraction, result = builder.fsub(power, whole), _FLOATS([_EXP2[0]] * LANES)
    for coefficient in _EXP2[1:]:
        result = _fma(builder, result, fraction, _FLOATS([coefficient] * LANES))
    exponent = builder.shl(builder.fptosi(whole, _INTS), _INTS([23] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(result, _INTS), exponent), _FLOATS)


@operation(types.float32)
def lane(builder: Any, vector: Any, index: Any) -> Any:
    return builder.extract_element(vector, index)


def _prefetch(builder: Any, data: Any, index: Any, to_write: int, locality: int) -> None:
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    place = _at(builder, data, index, ir.IntType(8))
    builder.call(function, [place, _INT(to_write), _INT(locality), _INT(1)])


@operation(types.void)
def prefetch(builder: Any, data: Any, index: Any) -> None:
    """Asks for a cache line that is about to be written."""
    _prefetch(builder, data, index, to_write=1, locality=3)


@operation(types.void)
def prefetch_for_later(builder: Any, data: Any, index: Any) -> None:
    """Asks for a cache line in the second-level cache, where it is in nothing's way."""
    _prefetch(builder, data, index, to_write=0, locality=2)


@operation(types.void)
def copy_ids(builder: Any, target: Any, at: Any, source: Any, start: Any) -> None:
    """Copies COPY_WIDTH int32 values."""
    ids = ir.VectorType(_INT, COPY_WIDTH)
    values = builder.load(_at(builder, source, start, ids), align=4)
    builder.store(values, _at(builder, target, at, ids), align=4)


@operation(types.boolean)
def holds_id(builder: Any, source: Any, start: Any, wanted: Any) -> Any:
    """Whether `wanted`, an int32, is among the COPY_WIDTH values from `start`."""
    ids = ir.VectorType(_INT, COPY_WIDTH)
    one = builder.insert_element(ids(ir.Undefined), wanted, _INT(0))
    values = builder.load(_at(builder, source, start, ids), align=4)
    equal = builder.icmp_signed("==", values, builder.shuffle_vector(one, one, ids(None)))
    return cgutils.is_true(builder, builder.bitcast(equal, ir.IntType(COPY_WIDTH)))


@operation(lambda _table, _start, like: types.UniTuple(types.int64, len(like)))
def load_addresses(builder: Any, table: Any, start: Any, like: list[Any]) -> list[Any]:
    """As many values from `table[start:]` as `like` has items."""
    first = builder.gep(table, [start])
    return [builder.load(builder.gep(first, [_INT(k)])) for k in range(len(like))]


@operation(block_like(2))
def splat_each(builder: Any, data: Any, start: Any, like: list[Any]) -> list[Any]:
    """Fills each vector with one of the values in `data[start:]`."""
    first = builder.gep(data, [start])
    return [_splat(builder, builder.load(builder.gep(first, [_INT(k)]))) for k in range(len(like))]


def _places(builder: Any, rows: list[Any], column: Any, width: int) -> list[Any]:
    """Pointers to `width` vectors of each row, from `column` on."""
    starts = [_at(builder, row, column) for row in rows]
    return [builder.gep(start, [_INT(k)]) for start in starts for k in range(width)]


@operation(block_like(0, 1))
def zero_block(_builder: Any, *sides: list[Any]) -> list[Any]:
    return [_FLOATS(None)] * math.prod(map(len, sides))


@operation(block_like(0, 2))
def load_block(builder: Any, rows: list[Any], column: Any, strip: Any = (0,)) -> list[Any]:
    return [builder.load(place, align=4) for place in _places(builder, rows, column, len(strip))]


@operation(types.void)
def store_block(builder: Any, rows: list[Any], column: Any, block: list[Any]) -> None:
    places = _places(builder, rows, column, len(block) // len(rows))
    for place, vector in zip(places, block, strict=True):
        builder.store(vector, place, align=4)


@operation(types.void)
def add_block(builder: Any, rows: list[Any], column: Any, block: list[Any]) -> None:
    """Adds to the rows one after another, so a row that is named twice gets both additions."""
    places = _places(builder, rows, column, len(block) // len(rows))
    for place, vector in zip(places, block, strict=True):
        builder.store(builder.fadd(builder.load(place, align=4), vector), place, align=4)


@operation(block_like(0))
def step_each(builder: Any, rows: list[Any], column: Any, steps: list[Any], way: Any) -> list[Any]:
    """Adds `step * way` to the rows one after another, and returns what each held before."""
    before = []
    for place, step in zip(_places(builder, rows, column, 1), steps, strict=True):
        before.append(builder.load(place, align=4))
        builder.store(_fma(builder, step, way, before[-1]), place, align=4)
    return before


@operation(block_like(2))
def outer(builder: Any, left: list[Any], right: list[Any], block: list[Any]) -> list[Any]:
    """`block[i, j] + left[i] * right[j]`. Column by column, so `right` needs only one register."""
    sums = list(block)
    for j, i in itertools.product(range(len(right)), range(len(left))):
        sums[i * len(right) + j] = _fma(builder, left[i], right[j], block[i * len(right) + j])
    return sums


@operation(block_like(2))
def combine(builder: Any, weights: list[Any], block: list[Any], total: list[Any]) -> list[Any]:
    """`total` plus the weighted sum of the block's rows."""
    sums = list(total)
    for at, vector in enumerate(block):
        row, column = divmod(at, len(sums))
        sums[column] = _fma(builder, weights[row], vector, sums[column])
    return sums


@operation(lambda *operands: types.Tuple(operands[-2:]))
def trade(
    builder: Any, weights: Any, start: Any, block: list[Any], row: list[Any], total: list[Any],
    gains: list[Any],
) -> list[list[Any]]:  # fmt: skip
    """`combine(w, block, total)` and `outer(w, row, gains)`, for the weights w from `start` on.

    Doing both for one weight after another takes one register for the weights, and not one each.
    """
    first, total, gains = builder.gep(weights, [start]), list(total), list(gains)
    for at, vector in enumerate(block):
        index, column = divmod(at, len(row))
        if not column:
            weight = _splat(builder, builder.load(builder.gep(first, [_INT(index)])))
        gains[at] = _fma(builder, weight, row[column], gains[at])
        total[column] = _fma(builder, weight, vector, total[column])
    return [total, gains]


@operation(lambda block, row: types.UniTuple(Vector, -(-len(block) // len(row) * SLOTS // LANES)))
def sum_each(builder: Any, block: list[Any], row: list[Any]) -> list[Any]:
    """Vectors whose lane `i * SLOTS + j`, counting through them all, sums `block[i, j]`.

    The block is as wide as `row` is long, and other lanes are zero. Each round folds two vectors
    in half and packs them into one, so n sums cost about n additions, and not 4n.
    """
    zero = _FLOATS(None)
    vectors = {at // len(row) * SLOTS + at % len(row): vector for at, vector in enumerate(block)}
    for bit in (bit for bit in (8, 1, 2, 4) if bit < LANES):  # the fastest order, by trial
        kept = [lane + LANES * bool(lane & bit) for lane in range(LANES)]
        folded = [lane ^ bit for lane in kept]
        pairs = {
            at & ~bit: (vectors.get(at & ~bit, zero), vectors.get(at | bit, zero)) for at in vectors
        }
        vectors = {
            at: builder.fadd(_shuffle(builder, *pair, kept), _shuffle(builder, *pair, folded))
            for at, pair in pairs.items()
        }
    return list(vectors.values())


@operation(Vector)
def repeat_slots(builder: Any, vector: Any) -> Any:
    """The first SLOTS lanes, as many times as they fit."""
    return _shuffle(builder, vector, vector, [lane % SLOTS for lane in range(LANES)])


@operation(lambda value: value)
def opaque(builder: Any, value: Any) -> Any:
    """The same integer, hidden from LLVM, which then neither unrolls nor vectorises its loop."""
    return builder.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], False)
