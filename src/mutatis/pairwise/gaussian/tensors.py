"""The Gaussian sweeps on a device, a tile of rows at a time. No pair is skipped."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.extras import require
from mutatis.pairwise import hardware
from mutatis.pairwise.batches import batches
from mutatis.pairwise.gaussian.formulas import FORMULAS
from mutatis.pairwise.gaussian.lanes import HIGHEST_EXPONENT
from mutatis.pairwise.gaussian.packing import Packed
from mutatis.pairwise.hardware import Hardware, fetch


@dataclass
class Number:
    """One for each pair of a tile."""

    values: Any

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Vector):
            return other.times(self.values)
        return Number(self.values * getattr(other, "values", other))


@dataclass
class Vector:
    """A sum of points' own vectors, each times a number, so no array of n x m x d is made.

    A term is (factor, vectors, whether they are the rows').
    """

    terms: list[tuple[Any, Any, bool]]

    def times(self, factor: Any) -> "Vector":
        return Vector([(factor * own, vectors, of_rows) for own, vectors, of_rows in self.terms])

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.terms + other.times(-1).terms)

    def __matmul__(self, other: "Vector") -> Number:
        return Number(
            sum(f * g * _dots(a, p, b, q) for f, a, p in self.terms for g, b, q in other.terms)
        )

    def over_columns(self) -> Any:
        return sum(
            factor.sum(dim=1, keepdim=True) * vectors if of_rows else factor @ vectors
            for factor, vectors, of_rows in self.terms
        )


def _dots(a: Any, a_of_rows: bool, b: Any, b_of_rows: bool) -> Any:
    if a_of_rows != b_of_rows:
        return a @ b.T if a_of_rows else b @ a.T
    return (a * b).sum(dim=1).unsqueeze(int(a_of_rows))


def sums(formula: str, rows: Packed, columns: Packed, on: Hardware) -> Floats:
    found, levels = [], on.put(rows.levels())
    for part, exponents, own, other in _tiles(rows, columns, on):
        kernel = exponents.add_(levels[part, None]).clamp_(max=HIGHEST_EXPONENT).exp2_()
        x, *row = (Vector([(1, vectors, True)]) for vectors in own)
        y, *column = (Vector([(1, vectors, False)]) for vectors in other)
        terms = FORMULAS[formula].terms(Number(kernel), x - y, row, column)
        lines = [kernel.sum(dim=1, keepdim=True), *(term.over_columns() for term in terms)]
        found.append(require("torch").hstack(lines))
    return fetch(require("torch").vstack(found))


def normalise(
    rows: Packed, columns: Packed, on: Hardware, masses: Floats | None, power: float
) -> tuple[Floats, Floats]:
    logs, totals = on.put(np.zeros(rows.size)), on.put(np.zeros(columns.size))
    weights = None if masses is None else on.put(masses)
    for part, exponents, _, _ in _tiles(rows, columns, on):
        kernel, highest = _from_highest(exponents)
        row_sums = kernel.sum(dim=1)
        logs[part] = highest + row_sums.log2()
        if weights is not None:
            totals += (weights[part] * (power * logs[part]).exp2() / row_sums) @ kernel
    rows.set_levels(-fetch(logs))
    return fetch(logs), fetch(totals)


def draw(rows: Packed, columns: Packed, on: Hardware, lots: Floats, count: int) -> Ints:
    torch, drawn = require("torch"), []
    for part, exponents, _, _ in _tiles(rows, columns, on):
        running = _from_highest(exponents)[0].cumsum_(dim=1)
        shares = on.put((lots[part, None] + np.arange(count)) / count)
        marks = shares.clamp_(max=math.nextafter(1.0, 0.0)) * running[:, -1:]
        drawn.append(torch.searchsorted(running, marks, right=True))
    return fetch(torch.vstack(drawn)).astype(np.int64)


def _from_highest(exponents: Any) -> tuple[Any, Any]:
    highest = exponents.amax(dim=1)
    return exponents.sub_(highest[:, None]).exp2_(), highest


def _tiles(
    rows: Packed, columns: Packed, on: Hardware
) -> Iterator[tuple[slice, Any, list[Any], list[Any]]]:
    """Some rows, their exponents at level 0, and both sides' points and vectors."""
    own, theirs = rows.vectors(), columns.vectors()
    centre = np.median(theirs[0], axis=0)  # distances round like the squared norms
    own, theirs = ([on.put(v) for v in (x - centre, *rest)] for x, *rest in (own, theirs))
    terms = on.put(columns.levels()) - _squares(theirs[0])
    for part in batches(rows.size, max(1, hardware.TILE_PAIRS // columns.size)):
        ours = [vectors[part] for vectors in own]
        exponents = require("torch").addmm(terms, ours[0], theirs[0].T, alpha=2)
        yield part, exponents.sub_(_squares(ours[0])[:, None]), ours, theirs


def _squares(points: Any) -> Any:
    return points.square().sum(dim=1)
