"""The innermost loops: one block of 16 rows against a list of columns.

Both sides are arrays of shape (blocks, channels, 16). Channel 0 is the level; then come the
point's d coordinates, and d more for each vector that it carries.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from mutatis.pairwise.gaussian.formulas import FORMULAS, Formula
from mutatis.pairwise.gaussian.lanes import LANES, WORD, Machine, Number, Vector

COLUMNS_AT_ONCE = 4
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

    `listed` holds a multiple of COLUMNS_AT_ONCE columns, and `kept` gets each one's kernels.
    `known` is the dimension, or 0 if it is high. Distances then come from dot products, and the
    columns' levels must be less their squared norms.
    """
    arguments = known, types.intp, block, columns, listed, block.dtype, sums, kept, formula
    return types.void(*arguments), _emit_pairs


def _emit_pairs(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    machine, values = _setting(context, builder, signature, arguments)
    block, columns, listed, cutoff, sums, kept = values[2:8]
    formula = FORMULAS[signature.args[8].literal_value]
    passes = _Passes(machine, block, columns, listed, kept, sums, formula.outputs)
    # Three short loops beat one long one, whose values would not fit in registers.
    passes.exponents()
    passes.kernels(machine.repeated(cutoff))
    if formula.outputs:
        passes.outputs(formula)
    passes.finish()
    return context.get_dummy_value()


class _Passes:
    """Writes the loops over the listed columns."""

    def __init__(
        self,
        machine: Machine,
        block: Any,
        columns: Any,
        listed: Any,
        kept: Any,
        sums: Any,
        outputs: int,
    ) -> None:
        self.machine, self.builder = machine, machine.builder
        self.block, self.columns, self.listed, self.kept = block, columns, listed, kept
        self.sums = self.home = sums.data
        if machine.unrolled:  # on the stack, sums can live in registers
            self.lines = 2 + outputs * machine.dimension.constant
            self.home = cgutils.alloca_once(self.builder, machine.real, size=self.lines)
        lines = self.builder.add(WORD(2), self.builder.mul(WORD(outputs), machine.dimension))
        with cgutils.for_range(self.builder, lines) as line:
            machine.store(machine.real(None), self.home, line.index)
        machine.store(machine.constant(NO_LEVEL).values[0], self.home, WORD(0))

    def exponents(self) -> None:
        machine, level = self.machine, self._of_row(WORD(0))
        (x,) = _vectors(machine, self._of_row, 1)
        if not machine.unrolled:
            level = level - x @ x
        with self._each(2 if machine.unrolled else COLUMNS_AT_ONCE) as (slots, of_column):
            (y,) = _vectors(machine, of_column, 1)
            closeness = ((x - y) @ (x - y)) * -1.0 if machine.unrolled else (x @ y) * 2.0
            exponent = level + of_column(WORD(0)) + closeness
            self._fold(WORD(0), exponent, Number.at_least)
            self._keep(exponent, slots)

    def kernels(self, cutoff: Number) -> None:
        visible = self.machine.load(self.home, WORD(0)).any_above(cutoff)
        with self.builder.if_else(visible) as (some, none):
            with some, self._each(2) as (slots, _):
                k = self._kept(slots).power_of_two(cutoff)
                self._fold(WORD(1), k)
                self._keep(k, slots)
            with none, self._each(1) as (slots, _):
                self._keep(self.machine.constant(0.0), slots)

    def outputs(self, formula: Formula) -> None:
        machine = self.machine
        visible = machine.load(self.home, WORD(1)).any_above(machine.constant(0.0))
        at_once = 1 if machine.unrolled else 2 if formula.outputs > 1 else COLUMNS_AT_ONCE
        with self.builder.if_then(visible), self._each(at_once) as (slots, of_column):
            x, *row = _vectors(machine, self._of_row, 1 + _MOST_VECTORS)
            y, *column = _vectors(machine, of_column, 1 + _MOST_VECTORS)
            outputs = formula.terms(self._kept(slots), x - y, row, column)
            homes = _vectors(machine, lambda line: line, len(outputs), first=2)

            def add(axis: Any) -> None:
                for output, line in zip(outputs, homes, strict=True):
                    self._fold(line.at(axis), output.at(axis))

            machine.for_each_axis(add)

    def finish(self) -> None:
        for line in map(WORD, range(self.lines if self.machine.unrolled else 0)):
            self.machine.store(self.machine.load(self.home, line).values[0], self.sums, line)

    @contextmanager
    def _each(self, at_once: int) -> Iterator[tuple[list[Any], Callable[[Any], Number]]]:
        """A loop that gives some slots of the list, and a reader of their columns' channels."""
        builder, self.machine.in_flight = self.builder, at_once
        with cgutils.for_range_slice(builder, WORD(0), self.listed.nitems, WORD(at_once)) as (
            first,
            _,
        ):
            slots = [builder.add(first, WORD(k)) for k in range(at_once)]
            places = [builder.load(builder.gep(self.listed.data, [slot])) for slot in slots]
            starts = [builder.gep(self.columns.data, [place]) for place in places]

            def of_column(channel: Any) -> Number:
                offset = builder.mul(channel, WORD(LANES))
                return self.machine.repeated(
                    *(builder.load(builder.gep(s, [offset])) for s in starts)
                )

            yield slots, of_column

    def _of_row(self, channel: Any) -> Number:
        return self.machine.load(self.block.data, channel)

    def _kept(self, slots: list[Any]) -> Number:
        return Number(self.machine, [self.machine.load(self.kept.data, s).values[0] for s in slots])

    def _keep(self, number: Number, slots: list[Any]) -> None:
        for slot, value in zip(slots, number.values, strict=True):
            self.machine.store(value, self.kept.data, slot)

    def _fold(self, line: Any, number: Number, join: Any = Number.__add__) -> None:
        total = reduce(join, number.each(), self.machine.load(self.home, line))
        self.machine.store(total.values[0], self.home, line)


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
    return bound.lanes_above(machine.repeated(floor))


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
