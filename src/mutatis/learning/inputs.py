"""From the rows of a table to the inputs of a predictor."""

from dataclasses import dataclass, replace

import numpy as np

from mutatis.arrays import Floats
from mutatis.errors import InputError
from mutatis.tables.codes import LevelCode, NumberCode, Scale
from mutatis.tables.columns import Column, describe
from mutatis.tables.encoding import Encoder
from mutatis.tables.frames import Frame, listing, require_columns
from mutatis.tables.partitions import NONE, Partition
from mutatis.tables.population import Population


@dataclass(frozen=True)
class Inputs:
    """The encoder's codes, without the ranks and bounds that are people's own values."""

    columns: tuple[Column, ...]
    codes: tuple[NumberCode | LevelCode, ...]
    groups: Partition | None  # only if the group is an input

    @classmethod
    def fit(cls, population: Population, scale: Scale, *, use_group: bool) -> "Inputs":
        columns, cells = list(population.encoder.columns), list(population.people.values.T)
        for held in population.strata.columns:
            series = population.frame.get_column(held.name)
            column = describe(series)
            if not np.isnan(values := column.read(series)[population.rows]).all():
                columns.append(column)
                cells.append(values)
        matrix = np.reshape(cells, (len(cells), len(population.rows))).T
        scale = "robust" if scale == "rank" else scale
        codes = [
            replace(code, bounds=(0.0, 0.0)) if isinstance(code, NumberCode) else code
            for code in Encoder(columns, matrix, population.weights, scale, {}).codes
        ]
        return cls(tuple(columns), tuple(codes), population.groups if use_group else None)

    @property
    def names(self) -> list[str]:
        """The columns that a prediction needs."""
        groups = self.groups.columns if self.groups else []
        return [column.name for column in (*self.columns, *groups)]

    def encode(self, frame: Frame) -> Floats:
        require_columns(frame, self.names, "an input of the model")
        blocks = [
            code.encode(column.read(frame.get_column(column.name)))
            for column, code in zip(self.columns, self.codes, strict=True)
        ]
        if self.groups:
            blocks.append(_indicators(self.groups, frame))
        return np.hstack(blocks) if blocks else np.zeros((len(frame), 1))


def _indicators(groups: Partition, frame: Frame) -> Floats:
    """One for each group but the largest."""
    codes = groups.codes(frame)
    if (unknown := np.flatnonzero(codes == NONE)).size:
        raise InputError(
            f"{len(unknown):,} rows, the first at position {unknown[0]}, have a missing group or "
            f"one that fit() never saw. This model reads the group ({listing(groups.names)}). "
            "Drop those rows, or train without use_group."
        )
    return np.eye(len(groups.keys))[codes, 1:]
