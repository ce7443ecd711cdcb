"""From the search's floats to tables of the user's own types, and back."""

from collections.abc import Sequence

import narwhals as nw
import numpy as np

from mutatis.arrays import Floats, Ints, Mask
from mutatis.explaining.axes import Axis
from mutatis.tables.columns import Column
from mutatis.tables.frames import Frame, Series, as_frame, is_plain_floats, like

_REMEMBERED = 256  # values of a column


class Writer:
    """Copies of some people's rows with cells changed. The other cells stay the same to the bit."""

    def __init__(self, people: Frame, columns: Sequence[Column]) -> None:
        self.people, self.columns = people, columns
        self._pools: dict[str, tuple[Floats, Series]] = {}

    def write(self, rows: Frame, who: Ints, values: Floats, changed: Mask) -> Frame:
        """`rows` are those of `who`. They take `values` where `changed`."""
        written = []
        for k in np.flatnonzero(changed.any(axis=0)).tolist():
            own = rows.get_column(self.columns[k].name)
            if is_plain_floats(own):
                cells = np.where(changed[:, k], values[:, k], own.to_numpy())
                written.append(like(own, cells))
                continue
            new, positions = values[changed[:, k], k], who.copy()
            known, pool = self._pool(self.columns[k], np.unique(new))
            positions[changed[:, k]] = len(self.people) + np.searchsorted(known, new)
            written.append(nw.maybe_reset_index(pool[positions]))
        return rows.with_columns(*written) if written else rows

    def _pool(self, column: Column, wanted: Floats) -> tuple[Floats, Series]:
        """The people's own cells, then a cell for each value: converting is slower than copying."""
        known, pool = self._pools.get(column.name, (wanted[:0], None))
        if pool is None or not np.isin(wanted, known).all():
            known = np.union1d(known, wanted) if len(known) < _REMEMBERED else wanted
            count = len(self.people)
            gaps = np.full(count + len(known), np.nan)
            cells = self.people.get_column(column.name)[np.arange(len(gaps)) % count]
            pool = column.write(cells, np.concatenate([gaps[:count], known]), gaps)
            self._pools[column.name] = known, pool
        return known, pool


def with_room(frame: Frame, axes: Sequence[Axis]) -> Frame:
    """Give pandas categoricals every level on offer, so that all candidates share one type."""
    if not frame.implementation.is_pandas():
        return frame
    table = frame.to_native().copy(deep=False)
    for axis in axes:
        if (cells := table[axis.column.name]).dtype == "category":
            offered = axis.column.cells(axis.landmarks)
            lacking = offered[~offered.isin(cells.cat.categories)].tolist()
            table[axis.column.name] = cells.cat.add_categories(lacking) if lacking else cells
    return as_frame(table)


def gathered(frame: Frame, rows: Ints) -> Frame:
    return nw.maybe_reset_index(frame[rows])
