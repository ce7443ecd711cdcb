"""Candidates as tables of the user's own types, with what follows from them in a causal model."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.errors import InputError
from mutatis.tables.columns import Column, differ
from mutatis.tables.frames import Frame, Series, as_frame
from mutatis.weighted import members


class Worlds:
    """
    Attributes
    ----------
    effects : for each column that can be acted on, the columns that the action reaches.
    """

    def __init__(
        self, columns: Sequence[Column], scm: Any, closed: Sequence[str], known: Sequence[str]
    ) -> None:
        self.columns, self.scm = columns, scm
        acted_on = {column.name for column in columns}.intersection(nodes(scm)).difference(closed)
        self.effects = {
            name: [effect for effect in scm.descendants(name) if effect in known]
            for name in acted_on
        }
        self.reached = {name for names in self.effects.values() for name in names}

    def after(self, people: Frame, own: Floats, who: Ints, values: Floats) -> Frame:
        """The rows `who`, had the cells in which `values` differ from `own` been set to them."""
        changed = differ(values, own[who])
        before = _gathered(people, who)
        acted = before.with_columns(
            *(
                _with_values(people.get_column(column.name), column, who, values[:, k], cells)
                for k, (column, cells) in enumerate(zip(self.columns, changed.T, strict=True))
                if cells.any()
            )
        )
        if not self.reached or not len(who):
            return acted
        # The causal model is asked once for each set of causes that are acted on.
        causes = [k for k, column in enumerate(self.columns) if self.effects.get(column.name)]
        patterns, labels = np.unique(changed[:, causes], axis=0, return_inverse=True)
        parts = members(labels)
        frames = [
            self._followed(
                before[rows],
                acted[rows],
                [self.columns[k].name for k in np.compress(patterns[pattern], causes)],
            )
            for pattern, rows in parts.items()
        ]
        after = _gathered(nw.concat(frames), np.argsort(np.concatenate(list(parts.values()))))
        return after.with_columns(
            *(
                acted.get_column(c.name).zip_with(_flags(after, cells), after.get_column(c.name))
                for k, (c, cells) in enumerate(zip(self.columns, changed.T, strict=True))
                if k not in causes and c.name in self.reached and cells.any()
            )
        )

    def _followed(self, before: Frame, acted: Frame, actions: list[str]) -> Frame:
        reached = {name for action in actions for name in self.effects[action]} - set(actions)
        if not reached:
            return acted
        do = {name: acted.get_column(name).to_numpy() for name in actions}
        after = as_frame(self.scm.counterfactuals(before.to_native(), do=do))
        return acted.with_columns(*(after.get_column(name) for name in reached))


def nodes(scm: Any) -> list[str]:
    if scm is None:
        return []
    if not hasattr(scm, "descendants"):
        raise InputError(f"scm is a {type(scm).__name__}. Give a fitted mutatis.causal.SCM.")
    return list(scm.graph)


def _flags(frame: Frame, cells: Any) -> Series:
    return nw.new_series("flags", cells, backend=frame.implementation)


def _gathered(frame: Frame, rows: Ints) -> Frame:
    return nw.maybe_reset_index(frame[rows])


def _with_values(series: Series, column: Column, who: Ints, values: Floats, changed: Any) -> Series:
    """Each distinct value is converted once, and then copied as the other cells are."""
    distinct, labels = np.unique(values[changed], return_inverse=True)
    gaps = np.full(len(series) + len(distinct), np.nan)
    pool = series[np.concatenate([np.arange(len(series)), np.zeros(len(distinct), int)])]
    pool = column.write(pool, np.concatenate([gaps[: len(series)], distinct]), gaps)
    positions = who.copy()
    positions[changed] = len(series) + labels
    return nw.maybe_reset_index(pool[positions])


def read(frame: Frame, columns: Sequence[Column]) -> Floats:
    cells = [column.read(frame.get_column(column.name)) for column in columns]
    return np.reshape(cells, (len(columns), len(frame))).T.copy()
