"""Columns that should not count towards how alike two people are."""

import re

import numpy as np
import pandas as pd

from mutatis.arrays import Floats, Ints
from mutatis.errors import InputError
from mutatis.tables.columns import Column

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|ssn)($|[\W_])|^(index|row|unnamed: \d+|column_1)$)|[a-z]I[dD]$"
)
_FEW_LEVELS = 20
_ROWS_PER_LEVEL = 5


def reason_to_leave_out(
    column: Column, values: Floats, *, trusted: bool, sampled_from: float = 0
) -> str | None:
    """A `trusted` column is one that the user asked for by name.

    If the values are a sample, `sampled_from` is the number of rows that they stand for.
    """
    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    if len(distinct) + (len(present) < len(values)) <= 1:
        return "constant"
    if trusted:
        return None
    mostly_distinct = len(distinct) > len(present) / 2
    if column.kind == "category":
        _refuse_numbers_read_as_text(column, values)
        many = len(distinct) > _FEW_LEVELS
        words = np.mean([len(text.split()) for text in column.labels])
        if (many and mostly_distinct) or len(distinct) == len(present) > 5:
            return "free text" if words > 3 else "identifier"
        if many and words > 6 and len(distinct) > len(present) / 10:
            return "free text"
    elif column.kind == "number" and not (distinct % 1).any():
        if mostly_distinct and is_named_as_identifier(column.name):
            return "identifier"
        rows = max(len(values), sampled_from)
        numbered = len(distinct) == len(values) and np.ptp(distinct) < 5 * rows
        if numbered and len(values) > 2 * _FEW_LEVELS:
            return "identifier"
    return None


def is_named_as_identifier(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.search(str(name)))


def is_code(name: str) -> bool:
    """Whether a number column's name says that it holds codes, as `branch_id` does."""
    return bool(re.search(r"(?i:[\W_]id)$|[a-z]I[dD]$", str(name)))


def _refuse_numbers_read_as_text(column: Column, values: Floats) -> None:
    labels = pd.Series(column.labels)
    numeric = pd.to_numeric(labels, errors="coerce").notna().to_numpy()
    if numeric.all() or numeric.sum() <= _FEW_LEVELS or labels[numeric].str.match(r"0\d").any():
        return
    dirty = np.isin(values, np.flatnonzero(~numeric))
    if numeric.mean() > 0.8 and dirty.mean() < 0.5:
        raise InputError(
            f"Column {column.name!r} holds numbers, but also {labels[int(values[dirty][0])]!r}. "
            "Make such cells missing and convert the column, or declare it categorical."
        )


def restatement(column: Column, values: Floats, group: Ints, outcome: Floats) -> str | None:
    if _restates_group(column, values, group):
        return "restates the group"
    return "restates the outcome" if _restates_outcome(column, values, outcome) else None


def _restates_group(column: Column, values: Floats, group: Ints) -> bool:
    """Whether the column alone gives away everybody's group, as "male: single" gives sex."""
    discrete = column.kind == "category" or len(np.unique(values)) <= len(np.unique(group))
    return discrete and _determines(values, group)


def _restates_outcome(column: Column, values: Floats, outcome: Floats) -> bool:
    """Whether the column is the outcome under other names or in bands, as "High" is for 8 to 10."""
    named = column.kind in ("category", "ordered")
    levels = np.unique(outcome)
    if len(levels) <= 2 or not named:  # a number that goes with a score may well be its cause
        return len(levels) == 2 and _determines(outcome, values)
    order = np.argsort(outcome, kind="stable")
    borders = np.diff(np.nan_to_num(values[order], nan=-2)) != 0
    steps = np.diff(outcome[order])[borders]
    count = len(np.unique(values))
    # Bands touch. A cause that splits the outcome into separate heaps leaves a wide gap.
    widest = max(0.05 * np.ptp(np.quantile(outcome, [0.05, 0.95])), np.median(np.diff(levels)))
    enough = len(values) >= 2 * _ROWS_PER_LEVEL * count
    return bool(enough and len(steps) == count - 1 and 0 < steps.min() <= steps.max() <= widest)


def _determines(cause: Floats, effect: Floats | Ints) -> bool:
    cause_codes, effect_codes = (np.unique(v, return_inverse=True)[1] for v in (cause, effect))
    levels = cause_codes.max() + 1
    if len(cause) < _ROWS_PER_LEVEL * max(levels, 4):
        return False
    return bool(len(np.unique(effect_codes * levels + cause_codes)) == levels)
