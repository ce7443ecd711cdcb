"""Covariates as numbers that a regression can use and a balance table can name."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.tables.columns import Column
from mutatis.tables.population import Population

MOST_TERMS = 1_000
MOST_CELLS = 250_000_000
GAP = "(missing)"


class Term(NamedTuple):
    """A number column, or else whether a row has one level of a column."""

    column: str
    level: str | None = None

    def __str__(self) -> str:
        return repr(self.column) + ("" if self.level is None else f" = {self.level!r}")


def expand(population: Population) -> tuple[list[Term], Floats]:
    """Every level gets a term, however rare: axes that levels share would leave confounding."""
    columns, values = population.encoder.columns, population.people.values
    _check_size(columns, len(values))
    found = [
        pair
        for column, cells in zip(columns, values.T, strict=True)
        for pair in _terms_of(column, cells)
    ]
    matrix = np.empty((len(values), len(found)))
    for position, (_, cells) in enumerate(found):
        matrix[:, position] = cells
    return [term for term, _ in found], matrix


def _terms_of(column: Column, cells: Floats) -> Iterator[tuple[Term, Floats]]:
    gaps = np.isnan(cells)
    if column.levels:
        for position in np.unique(cells[~gaps]):
            yield Term(column.name, column.labels[int(position)]), cells == position
    else:
        yield Term(column.name), np.where(gaps, np.nanmean(cells), cells)
    if gaps.any():
        yield Term(column.name, GAP), gaps


def _check_size(columns: list[Column], rows: int) -> None:
    count, most = sum(len(c.levels) or 1 for c in columns), min(MOST_TERMS, MOST_CELLS // rows)
    if count > most:
        widest = max(columns, key=lambda column: len(column.levels))
        cause = f" {widest.name!r} alone has {len(widest.levels):,}." if widest.levels else ""
        raise InputError(
            f"The covariates have {count:,} numbers and levels, over the limit of {most:,} for "
            f"{rows:,} rows.{cause} Merge rare levels, or adjust for fewer columns."
        )


def orthonormal(matrix: Floats) -> Floats:
    """A constant and uncorrelated columns of variance 1, which span the same regressions."""
    centred = matrix - matrix.mean(axis=0)
    centred /= np.where(np.ptp(centred, axis=0) > 0, centred.std(axis=0), np.inf)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(matrix))
    kept = variances > 1e-10
    basis = np.ones((len(matrix), kept.sum() + 1))
    basis[:, 1:] = centred @ (axes[:, kept] / np.sqrt(variances[kept]))
    return basis
