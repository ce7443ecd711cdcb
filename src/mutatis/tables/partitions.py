"""Split people by the values of some columns: into groups, or into strata."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from mutatis.arrays import Floats, Ints
from mutatis.errors import InputError
from mutatis.tables.columns import UNSEEN, Column, describe, label
from mutatis.tables.frames import Frame, as_list, require_columns, suggestion

NONE = -1
_GAP = -2.0


class Partition:
    """The combinations of values that some columns take, each with a code and a name."""

    def __init__(self, frame: Frame, names: Sequence[str], cuts: Mapping[str, Any]) -> None:
        self.cuts = {name: _cut_points(name, cuts[name]) for name in names if name in cuts}
        self.columns = [
            Column(name, "number")
            if name in cuts
            else describe(frame.get_column(name), categorical=True)
            for name in names
        ]
        distinct = pd.DataFrame(self._keys_of(frame)).drop_duplicates().to_numpy()
        self.keys: Floats = np.unique(distinct, axis=0)

    def keep(self, codes: Ints) -> None:
        """Keep only these parts, and number them in this order."""
        self.keys = self.keys[codes]
        vars(self).pop("_names", None)

    def complete(self) -> Ints:
        """The parts with a value in every column."""
        return np.flatnonzero((self.keys != _GAP).all(axis=1))

    def codes(self, frame: Frame) -> Ints:
        """Each row's part, or NONE."""
        require_columns(frame, [column.name for column in self.columns], "it was there in fit")
        keys = np.vstack([self.keys, self._keys_of(frame)])
        labels = np.zeros(len(keys), np.int64)
        for cells in keys.T:
            labels = pd.factorize(labels * (cells.max() + 3) + cells)[0]
        known = np.full(len(keys), NONE)
        known[labels[: len(self.keys)]] = np.arange(len(self.keys))
        return known[labels[len(self.keys) :]]

    @property
    def names(self) -> list[str]:
        return list(self._names)

    @cached_property
    def _names(self) -> list[str]:
        return [" / ".join(map(label, self.values(code))) for code in range(len(self.keys))]

    def values(self, code: int) -> list[Any]:
        return [
            "(missing)" if key == _GAP else self._levels(column)[int(key)]
            for column, key in zip(self.columns, self.keys[code], strict=False)
        ]

    def labels_in(self, position: int, frame: Frame) -> Any:
        """Each row's label in one of the columns, or None where it is missing."""
        labels = np.array([*map(label, self._levels(self.columns[position])), None], object)
        return labels[np.maximum(self._keys_of(frame)[:, position], -1).astype(int)]

    def in_reading_order(self) -> list[int]:
        return [int(code) for code in np.lexsort(self.keys.T[::-1])]

    def find(self, wanted: Any, purpose: str) -> int:
        """The code of a part, given as its name, its value, or its values in several columns."""
        name, names = " / ".join(map(label, as_list(wanted))), self.names
        if name not in names:
            raise InputError(f"There is no group {name!r} ({purpose}). {suggestion(name, names)}")
        return names.index(name)

    def assign(self, frame: Frame, code: int, fitted: Frame) -> Frame:
        """Move every row into one part. A cut number keeps its rank within its band of `fitted`."""
        for column, key in zip(self.columns, self.keys[code], strict=True):
            series = frame.get_column(column.name)
            own, values = column.read(series), np.full(len(series), key)
            if column.name in self.cuts:
                known = column.read(fitted.get_column(column.name))
                values = _in_band(
                    own, np.sort(known[~np.isnan(known)]), self.cuts[column.name], int(key)
                )
            frame = frame.with_columns(column.write(series, values, own))
        return frame

    def _keys_of(self, frame: Frame) -> Floats:
        keys = np.zeros((len(frame), max(1, len(self.columns))))
        for position, column in enumerate(self.columns):
            cells = column.read(frame.get_column(column.name))
            gaps = np.isnan(cells)
            if column.name in self.cuts:
                cells = np.searchsorted(self.cuts[column.name], cells, "right").astype(float)
            elif blank := [k for k, text in enumerate(column.labels) if not text.strip()]:
                gaps |= np.isin(cells, blank)
            keys[:, position] = np.where(gaps, _GAP, np.maximum(cells, UNSEEN))
        return keys

    def _levels(self, column: Column) -> Sequence[Any]:
        if column.name not in self.cuts:
            return column.levels
        edges = [label(edge) for edge in self.cuts[column.name]]
        inner = [f"{low} to under {high}" for low, high in pairwise(edges)]
        return [f"under {edges[0]}", *inner, f"{edges[-1]} and over"]


def _in_band(values: Floats, known: Floats, cuts: Floats, band: int) -> Floats:
    starts = np.concatenate([[0], np.searchsorted(known, cuts), [len(known)]])
    sizes, own = np.diff(starts), np.searchsorted(cuts, values, "right")
    middles = (np.searchsorted(known, values) + np.searchsorted(known, values, "right")) / 2
    ranks = (middles - starts[own]) / np.maximum(sizes[own], 1)
    positions = starts[band] + np.minimum(ranks * sizes[band], sizes[band] - 1).astype(int)
    return np.where(own == band, values, known[positions])


def _cut_points(name: str, points: Any) -> Floats:
    try:
        edges = np.unique(np.array(as_list(points), np.float64))
    except ValueError:
        edges = np.empty(0)
    if not len(edges) or not np.isfinite(edges).all():
        raise InputError(f"The cuts of {name!r} are {points!r}. Give one or more finite numbers.")
    return edges
