"""The innermost loops of a sweep, spelled as LLVM vector operations.

Numba's vectoriser can neither hold a block of accumulators in registers nor promise an order of
summation. These loops are portable: LLVM lowers them to whatever the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK_ROWS = 4
BLOCK_COLUMNS = 16

_LANE = ir.IntType(32)
_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(ir.FloatType(), BLOCK_COLUMNS)


@intrinsic
def screen_block(
    typing_context: Any, left: Any, right: Any, row: Any, column: Any, terms: Any
) -> Any:
    """Set bit 16 i + j where `f[i] + g[j] + left[:, i] @ right[:, j] < max(s[i], t[j])`.

    `left` and `right` are the tiles' C-ordered float32 panels, of shape (panels, d, 16), and
    `terms` holds f, g, s and t as its rows. Indices i and j count from `row` and `column`.
    """
    return types.uint64(left, right, types.intp, types.intp, terms), _emit_block


@intrinsic
def lowest_bit(typing_context: Any, mask: Any) -> Any:
    """Position of the lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.intp(types.uint64), emit


@intrinsic
def squared_difference_of_fours(typing_context: Any, a: Any, b: Any, fours: Any) -> Any:
    """Sum (a - b)^2 over the first `4 * fours` entries, to the same bits wherever it is called."""
    return types.float64(a, b, types.intp), _emit_squared_difference


def _emit_squared_difference(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    four = ir.VectorType(ir.DoubleType(), 4)
    arrays = [context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 1)]
    pointers = [builder.bitcast(array.data, four.as_pointer()) for array in arrays]
    sums = cgutils.alloca_once_value(builder, four(None))
    with cgutils.for_range(builder, arguments[2]) as loop:
        a, b = (builder.load(builder.gep(pointer, [loop.index]), align=8) for pointer in pointers)
        difference = builder.fsub(a, b)
        builder.store(builder.fadd(builder.load(sums), builder.fmul(difference, difference)), sums)
    lanes = [builder.extract_element(builder.load(sums), _LANE(lane)) for lane in range(4)]
    return builder.fadd(builder.fadd(*lanes[:2]), builder.fadd(*lanes[2:]))


def _emit_block(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    left, right, terms = (
        context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 1, 4)
    )
    row, column = arguments[2:4]
    depth = cgutils.unpack_tuple(builder, left.shape)[1]
    width, panel_width = cgutils.unpack_tuple(builder, terms.shape)[1], _WORD(BLOCK_COLUMNS)
    multiply_add = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_VECTOR, [_VECTOR] * 3), "llvm.fmuladd.v16f32"
    )

    def address(array: Any, line: Any, position: Any) -> Any:
        if array is not terms:
            line = builder.add(builder.mul(builder.udiv(position, panel_width), depth), line)
            position = builder.urem(position, panel_width)
        start = builder.mul(line, width if array is terms else panel_width)
        return builder.gep(array.data, [builder.add(start, position)])

    def across_columns(array: Any, line: Any) -> Any:
        pointer = builder.bitcast(address(array, line, column), _VECTOR.as_pointer())
        return builder.load(pointer, align=4)

    def repeated(array: Any, line: Any, i: int) -> Any:
        value = builder.load(builder.gep(address(array, line, row), [_WORD(i)]))
        first = builder.insert_element(_VECTOR(None), value, _LANE(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_LANE, BLOCK_COLUMNS)(None))

    f, g, s, t = (_WORD(line) for line in range(4))
    starts = [
        builder.fadd(repeated(terms, f, i), across_columns(terms, g)) for i in range(BLOCK_ROWS)
    ]
    sums = [cgutils.alloca_once_value(builder, start) for start in starts]
    with cgutils.for_range(builder, depth) as loop:
        columns = across_columns(right, loop.index)
        for i, total in enumerate(sums):
            operands = [repeated(left, loop.index, i), columns, builder.load(total)]
            builder.store(builder.call(multiply_add, operands), total)

    mask = _WORD(0)
    column_limits = across_columns(terms, t)
    for i, total in enumerate(sums):
        row_limit = repeated(terms, s, i)
        row_is_looser = builder.fcmp_ordered(">", row_limit, column_limits)
        limits = builder.select(row_is_looser, row_limit, column_limits)
        below = builder.fcmp_ordered("<", builder.load(total), limits)
        bits = builder.zext(builder.bitcast(below, ir.IntType(BLOCK_COLUMNS)), _WORD)
        mask = builder.or_(mask, builder.shl(bits, _WORD(BLOCK_COLUMNS * i)))
    return mask
