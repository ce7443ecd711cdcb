"""Numbers and vectors whose arithmetic writes LLVM instructions, for 16 pairs at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

LANES = 16
HIGHEST_EXPONENT = 100.0
WORD = ir.IntType(64)
_LANE = ir.IntType(32)


class Machine:
    """Writes code for one precision and, if it is small, one dimension."""

    def __init__(self, builder: Any, bits: int, dimension: Any) -> None:
        self.builder, self.bits, self.dimension = builder, bits, dimension
        self.real = ir.VectorType(ir.FloatType() if bits == 32 else ir.DoubleType(), LANES)
        self.unrolled = isinstance(dimension, ir.Constant)
        self.in_flight = 1  # columns

    def constant(self, value: float) -> "Number":
        return Number(self, [self.real([float(value)] * LANES)])

    def repeated(self, *scalars: Any) -> "Number":
        firsts = [self.builder.insert_element(self.real(None), s, _LANE(0)) for s in scalars]
        zeros = ir.VectorType(_LANE, LANES)(None)
        return Number(self, [self.builder.shuffle_vector(one, one, zeros) for one in firsts])

    def line(self, start: Any, index: Any) -> Any:
        """The address of one line of 16 numbers."""
        return self.builder.gep(self.builder.bitcast(start, self.real.as_pointer()), [index])

    def load(self, start: Any, index: Any) -> "Number":
        return Number(self, [self.builder.load(self.line(start, index), align=4)])

    def store(self, value: Any, start: Any, index: Any) -> None:
        self.builder.store(value, self.line(start, index), align=4)

    def for_each_axis(self, body: Callable[[Any], None]) -> None:
        if self.unrolled:
            for axis in range(self.dimension.constant):
                body(WORD(axis))
        else:
            with cgutils.for_range(self.builder, self.dimension) as loop:
                body(loop.index)

    def sum_over_axes(self, term: Callable[[Any], "Number"], start: "Number") -> "Number":
        cells = [
            cgutils.alloca_once_value(self.builder, start.values[0]) for _ in range(self.in_flight)
        ]

        def add(axis: Any) -> None:
            total = Number(self, [self.builder.load(cell) for cell in cells]) + term(axis)
            for cell, value in zip(cells, total.values, strict=True):
                self.builder.store(value, cell)

        self.for_each_axis(add)
        return Number(self, [self.builder.load(cell) for cell in cells])


@dataclass
class Number:
    """One register of lanes for each column in flight, or one for all of them."""

    machine: Machine
    values: list[Any]

    def _with(self, other: "Number | float", operation: Callable[[Any, Any], Any]) -> "Number":
        theirs = (other if isinstance(other, Number) else self.machine.constant(other)).values
        count = max(len(self.values), len(theirs))
        pairs = zip(cycle(self.values), cycle(theirs), range(count))
        return Number(self.machine, [operation(a, b) for a, b, _ in pairs])

    def _arithmetic(self, name: str, other: "Number | float") -> "Number":
        instruction = getattr(self.machine.builder, name)
        return self._with(other, lambda a, b: instruction(a, b, flags=["contract"]))

    def _choose(self, order: str, other: "Number | float") -> "Number":
        builder = self.machine.builder
        return self._with(
            other, lambda a, b: builder.select(builder.fcmp_ordered(order, a, b), a, b)
        )

    def __add__(self, other: "Number | float") -> "Number":
        return self._arithmetic("fadd", other)

    def __sub__(self, other: "Number | float") -> "Number":
        return self._arithmetic("fsub", other)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Vector):
            return Vector(self.machine, lambda axis: self * other.at(axis))
        return self._arithmetic("fmul", other)

    def at_least(self, other: "Number | float") -> "Number":
        return self._choose(">", other)

    def at_most(self, other: "Number | float") -> "Number":
        return self._choose("<", other)

    def lanes_above(self, other: "Number") -> Any:
        """A word with a bit for each lane."""
        builder = self.machine.builder
        above = builder.fcmp_ordered(">", self.values[0], other.values[0])
        return builder.zext(builder.bitcast(above, ir.IntType(LANES)), WORD)

    def any_above(self, other: "Number") -> Any:
        return self.machine.builder.icmp_unsigned("!=", self.lanes_above(other), WORD(0))

    def each(self) -> list["Number"]:
        return [Number(self.machine, [value]) for value in self.values]

    def power_of_two(self, cutoff: "Number") -> "Number":
        """Exactly 0 below the cutoff, so that it does not matter which such pairs are skipped."""
        machine, builder = self.machine, self.machine.builder
        digits = 23 if machine.bits == 32 else 52
        exponent, rounder = self.at_most(HIGHEST_EXPONENT), 1.5 * 2.0**digits
        whole = exponent + rounder  # its lowest bits are now the nearest integer
        fraction = exponent - (whole - rounder)
        leading, *rest = _power_series(5 if machine.bits == 32 else 11)
        power = machine.constant(leading)
        for coefficient in rest:
            power = power * fraction + coefficient
        integers = ir.VectorType(ir.IntType(machine.bits), LANES)

        def shifted(mantissa: Any, by: Any) -> Any:
            step = builder.shl(builder.bitcast(by, integers), integers([digits] * LANES))
            bits = builder.add(builder.bitcast(mantissa, integers), step)
            return builder.bitcast(bits, machine.real)

        visible = self._with(cutoff, lambda a, b: builder.fcmp_ordered(">", a, b))
        powers = power._with(whole, shifted)
        return visible._with(powers, lambda a, b: builder.select(a, b, machine.real(None)))

    def lane_total(self) -> Any:
        builder, value, width = self.machine.builder, self.values[0], LANES
        while width > 1:
            width //= 2
            picks = (ir.VectorType(_LANE, width)(list(range(k, k + width))) for k in (0, width))
            value = builder.fadd(*(builder.shuffle_vector(value, value, pick) for pick in picks))
        return builder.extract_element(value, _LANE(0))


@dataclass
class Vector:
    """Its coordinates are worked out where they are used, so it needs no memory."""

    machine: Machine
    at: Callable[[Any], Number]

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.machine, lambda axis: self.at(axis) - other.at(axis))

    def __matmul__(self, other: "Vector") -> Number:
        zero = self.machine.constant(-0.0)  # adding this one is free
        return self.machine.sum_over_axes(lambda axis: self.at(axis) * other.at(axis), zero)


@cache
def _power_series(degree: int) -> list[float]:
    """Of 2 ** x on [-1/2, 1/2], highest power first. It is exact at 0."""
    nodes = np.polynomial.chebyshev.chebpts1(64) / 2
    powers = np.vander(nodes, degree + 1)[:, :-1]
    fitted = np.linalg.lstsq(powers / 2.0 ** nodes[:, None], 1 - 2.0**-nodes)[0]
    return [*fitted.tolist(), 1.0]
