"""Each answer in words."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd

from mutatis.arrays import Mask
from mutatis.formats import joined
from mutatis.tables.columns import Column, describe, differ, label
from mutatis.tables.frames import Frame, Series

ACCEPTED = "Already accepted."
NONE_FOUND = "None found within the limits and the budget."

_CONSEQUENCE_DIGITS = 5


class Change(NamedTuple):
    name: str
    old: str | None
    new: str
    sign: int  # 0 where there is no up or down

    def as_action(self) -> str:
        if self.old is None:
            return f"fill in {self.name} with {self.new}"
        verb = ("change", "raise", "lower")[self.sign]
        return f"{verb} {self.name} from {self.old} to {self.new}"

    def as_consequence(self) -> str:
        verb = ("changes", "rises", "falls")[self.sign]
        return f"{self.name} {verb} from {self.old or 'empty'} to {self.new}"


def sentences(
    before: Frame, after: Frame, columns: Sequence[Column], acted: Mask, reached: Collection[str]
) -> list[str]:
    """`acted` has a column for each of `columns`. `reached` names those that may have followed."""
    actions: list[list[str]] = [[] for _ in range(len(before))]
    effects: list[list[str]] = [[] for _ in range(len(before))]
    known = {
        column.name: (column, cells)
        for column, cells in zip(columns, acted.T, strict=True)
        if cells.any() or column.name in reached
    }
    for name in filter(lambda name: name in known or name in reached, before.columns):
        both = nw.concat([frame[:, [frame.columns.index(name)]] for frame in (before, after)])
        series = both.get_column(name)
        column, is_action = known.get(name) or (describe(series), np.zeros(len(before), bool))
        for row, change in _changes(column, series, is_action):
            if is_action[row]:
                actions[row].append(change.as_action())
            else:
                effects[row].append(change.as_consequence())
    return [
        f"To be accepted, {joined(done)}." + (f" As a result, {joined(then)}." if then else "")
        for done, then in zip(actions, effects, strict=True)
    ]


def _changes(column: Column, both: Series, is_action: Mask) -> Iterator[tuple[int, Change]]:
    old, new = column.read(both).reshape(2, -1)
    kind = np.float32 if both.dtype == nw.Float32 else np.float64
    for row in np.flatnonzero(differ(old, new)).tolist():
        # An action is given in full, since a rounder value might be refused.
        digits = None if is_action[row] else _CONSEQUENCE_DIGITS
        was = _text(column, kind(old[row]), _CONSEQUENCE_DIGITS + 2)
        sign = 0 if column.kind != "number" else int(np.nan_to_num(np.sign(new[row] - old[row])))
        yield row, Change(column.name, was, _text(column, kind(new[row]), digits) or "empty", sign)


def _text(column: Column, value: np.float32 | np.float64, digits: int | None) -> str | None:
    if np.isnan(value):
        return None
    if column.kind == "number":
        whole_digits = len(f"{abs(value):.0f}")
        precision = digits and max(digits, whole_digits + 2)
        text = np.format_float_positional(value, precision, fractional=False, trim="-")
        whole, point, decimals = text.lstrip("-").partition(".")
        return (
            f"{'-' * (text[0] == '-')}{int(whole):{',' if len(whole) > 4 else ''}}{point}{decimals}"
        )
    cell = column.cells(np.array([value])).iloc[0]
    if isinstance(cell, pd.Timestamp | pd.Timedelta):
        return str(cell).removesuffix("+00:00").removesuffix(" 00:00:00")
    return f"'{label(cell)}'"
