"""The innermost loops: one block of 16 rows against a list of columns.

Both sides are arrays of shape (blocks, channels, 16). Channel 0 is the level; then come the
point's d coordinates, and d more for each vector that it carries.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mutatis.pairwise.gaussian.formulas import FORMULAS
from mutatis.pairwise.gaussian.lanes import LANES, WORD, Machine, Number, Vector

# Two columns in flight hide most latency. More would not fit in registers.
COLUMNS_AT_ONCE = 2
NO_LEVEL = -1e30
_MOST_VECTORS = 2


def _setting(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, list[Any]]:
    """The machine, from the first three arguments, and every argument with arrays unpacked."""
    values = [
        context.make_array(kind)(context, builder, value)
        if isinstance(kind, types.Array)
        else value
        for kind, value in zip(signature.args, arguments, strict=True)
    ]
    known = signature.args[0].literal_value
    machine = Machine(
        builder, signature.args[2].dtype.bitwidth, WORD(known) if known else values[1]
    )
    return machine, values


def _vectors(machine: Machine, channel: Any, count: int, first: int = 1) -> list[Vector]:
    def vector(position: int) -> Vector:
        builder = machine.builder
        start = builder.add(WORD(first), builder.mul(WORD(position), machine.dimension))
        return Vector(machine, lambda axis: channel(builder.add(start, axis)))

    return [vector(position) for position in range(count)]


@intrinsic(prefer_literal=True)
def add_pairs(
    typing_context: Any,
    known: Any,
    dimension: Any,
    block: Any,
    columns: Any,
    listed: Any,
    cutoff: Any,
    sums: Any,
    kept: Any,
    formula: Any,
) -> Any:
    """Set the lines of `sums` to the highest exponent, the kernel's sum, then the formula's.

    `known` is the dimension as a constant, or 0. `listed` holds a multiple of COLUMNS_AT_ONCE
    columns. The formula "mass" alone finds that exponent, and writes each kernel in `kept`.
    """
    arguments = known, types.intp, block, columns, listed, block.dtype, sums, kept, formula
    return types.void(*arguments), _emit_pairs


def _emit_pairs(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    machine, values = _setting(context, builder, signature, arguments)
    block, columns, listed, cutoff, sums, kept = values[2:8]
    formula = FORMULAS[signature.args[8].literal_value]
    machine.in_flight = COLUMNS_AT_ONCE
    lines = builder.add(WORD(2), builder.mul(WORD(formula.outputs), machine.dimension))
    home = sums.data
    if machine.unrolled:  # on the stack, sums can live in registers
        size = 2 + formula.outputs * machine.dimension.constant
        home = cgutils.alloca_once(builder, machine.real, size=size)
    with cgutils.for_range(builder, lines) as line:
        machine.store(machine.real(None), home, line.index)
    machine.store(machine.constant(NO_LEVEL).values[0], home, WORD(0))

    def fold(line: Any, number: Number, join: Any = Number.__add__) -> None:
        total = join(machine.load(home, line), reduce(join, number.each()))
        machine.store(total.values[0], home, line)

    with cgutils.for_range_slice(builder, WORD(0), listed.nitems, WORD(COLUMNS_AT_ONCE)) as (
        first,
        _,
    ):
        slots = [builder.add(first, WORD(k)) for k in range(COLUMNS_AT_ONCE)]
        places = [builder.load(builder.gep(listed.data, [slot])) for slot in slots]
        starts = [builder.gep(columns.data, [place]) for place in places]

        def of_row(channel: Any) -> Number:
            return machine.load(block.data, channel)

        def of_column(channel: Any) -> Number:
            offset = builder.mul(channel, WORD(LANES))
            return machine.repeated(*(builder.load(builder.gep(s, [offset])) for s in starts))

        x, *row = _vectors(machine, of_row, 1 + _MOST_VECTORS)
        y, *column = _vectors(machine, of_column, 1 + _MOST_VECTORS)
        r = x - y
        exponent = of_row(WORD(0)) + of_column(WORD(0)) - r @ r
        k = exponent.power_of_two(machine.repeated(cutoff))
        fold(WORD(1), k)
        if not formula.outputs:
            fold(WORD(0), exponent, Number.at_least)
            for slot, value in zip(slots, k.values, strict=True):
                machine.store(value, kept.data, slot)
        outputs = formula.terms(k, r, row, column)
        homes = _vectors(machine, lambda line: line, len(outputs), first=2)

        def add_outputs(axis: Any) -> None:
            for output, line in zip(outputs, homes, strict=True):
                fold(line.at(axis), output.at(axis))

        machine.for_each_axis(add_outputs)
    if machine.unrolled:
        for index in map(WORD, range(size)):
            machine.store(machine.load(home, index).values[0], sums.data, index)
    return context.get_dummy_value()


@intrinsic(prefer_literal=True)
def within_reach(
    typing_context: Any, known: Any, dimension: Any, block: Any, box: Any, floor: Any
) -> Any:
    """A bit for each column of a block whose exponent could pass `floor` somewhere in a box.

    The rows of `box` are its centre, its half widths, and half the slope of the level within it.
    """
    return types.uint64(known, types.intp, block, box, block.dtype), _emit_reach


def _emit_reach(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    machine, (_, _, block, box, floor) = _setting(context, builder, signature, arguments)

    def of_box(position: Any) -> Number:
        return machine.repeated(builder.load(builder.gep(box.data, [position])))

    centre, width, half_slope = _vectors(machine, of_box, 3, first=0)
    (y,) = _vectors(machine, lambda channel: machine.load(block.data, channel), 1)

    def best_along(axis: Any) -> Number:
        away, limit, lean = (y - centre).at(axis), width.at(axis), half_slope.at(axis)
        best = (away + lean).at_most(limit).at_least(limit * -1.0)
        return (lean + lean) * best - (away - best) * (away - best)

    bound = machine.sum_over_axes(best_along, machine.load(block.data, WORD(0)))
    reached = builder.fcmp_ordered(">", bound.values[0], machine.repeated(floor).values[0])
    return builder.zext(builder.bitcast(reached, ir.IntType(LANES)), WORD)


@intrinsic
def lane_product(typing_context: Any, lines: Any, line: Any, factors: Any) -> Any:
    """The dot product of one line of 16 numbers with `factors`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = (
            context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 2)
        )
        machine = Machine(builder, lines.dtype.bitwidth, None)
        product = machine.load(left.data, arguments[1]) * machine.load(right.data, WORD(0))
        return product.lane_total()

    return lines.dtype(lines, types.intp, factors), emit
