"""Which columns count towards how alike two people are, and their cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.errors import InputError
from mutatis.tables import screening
from mutatis.tables.columns import Column, describe
from mutatis.tables.frames import Frame, as_list
from mutatis.tables.limits import MOST_FEATURES, require_room
from mutatis.tables.models import UserModel
from mutatis.tables.roles import Roles


@dataclass(frozen=True)
class Candidates:
    """The columns of a table, to be judged on its usable `rows`."""

    frame: Frame
    roles: Roles
    rows: Ints
    group: Ints  # of those rows, as is the outcome
    outcome: Floats
    model: UserModel | None
    sampled_from: float  # how many rows these stand for, or 0 if they are no sample

    def chosen(self, given: dict[str, str]) -> tuple[list[Column], Floats, dict[str, str]]:
        """From the roles that were given: the features, their cells, and every column's use."""
        columns, cells, uses = [], [], {}
        for name in sorted(self.frame.columns, key=str):
            is_named = given.get(name) == "feature"
            if not is_named and (use := given.get(name) or self._exclusion(name)):
                uses[name] = use
                continue
            column, values, reason = self._screened(name, is_named)
            uses[name] = f"left out: {reason}" if reason else column.kind
            if not reason:
                columns.append(column)
                cells.append(values)
            if len(columns) > MOST_FEATURES:
                raise InputError(f"The table has over {MOST_FEATURES:,} features. Choose fewer.")
            require_room(len(self.rows), len(columns), "Reading these rows", "Use fewer columns")
        return columns, _side_by_side(cells, len(self.rows)), uses

    def _exclusion(self, name: str) -> str | None:
        if self.roles.features is not None:
            return "left out: not among the features"
        if self.model and self.model.inputs and name not in self.model.inputs:
            return "left out: not an input of the model"
        return None

    def _screened(self, name: str, is_named: bool) -> tuple[Column, Floats, str | None]:
        series, model = self.frame.get_column(name), self.model
        declared, order = name in as_list(self.roles.categorical), self.roles.ordered or {}
        column = describe(series, categorical=declared, order=order.get(name, ()))
        values = column.read(series)[self.rows]
        reason = screening.reason_to_leave_out(
            column, values, trusted=is_named or declared, sampled_from=self.sampled_from
        )
        if reason == "identifier" and column.kind == "number" and model:
            reason = None if model.reads(self.frame, name) else reason
        if not reason and not is_named and model is None:
            reason = screening.restatement(column, values, self.group, self.outcome)
        if not reason and column.kind == "number" and screening.is_code(name):
            column = describe(series, categorical=True)
            values = column.read(series)[self.rows]
        return column, values, reason


def read_cells(frame: Frame, columns: Sequence[Column]) -> Floats:
    cells = [column.read(frame.get_column(column.name)) for column in columns]
    return _side_by_side(cells, len(frame))


def _side_by_side(cells: list[Floats], rows: int) -> Floats:
    return np.column_stack(cells) if cells else np.empty((rows, 0))
