"""What each column is: numbers, booleans, dates or categories."""

import difflib
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mutatis.errors import InputError
from mutatis.files._cells import Array, Column, Table, is_missing, quote, tidy
from mutatis.files._dates import read_dates
from mutatis.files._numbers import AmbiguousMarkError, read_numbers, read_plain_numbers

_TRUTH = {"true": True, "false": False}
_MOST_MERGES_LISTED = 3
_FEW_LEVELS = 50


@dataclass(frozen=True)
class Options:
    decimal: str | None
    dayfirst: bool | None
    text: tuple[str, ...]


def build_frame(table: Table, options: Options, notes: list[str]) -> pd.DataFrame:
    check_text_names(options.text, list(table.columns))
    marks: set[str] = set()
    columns: dict[str, Any] = {}
    undecided: dict[str, AmbiguousMarkError] = {}
    for name in table.columns:
        try:
            columns[name] = _read_column(table, name, options, marks, notes)
        except AmbiguousMarkError as error:
            undecided[name] = error
    if not marks and table.comma_separated:
        marks = {"."}
    for name, ambiguity in undecided.items():
        if len(marks) != 1:
            raise InputError(str(ambiguity))
        (mark,) = marks
        notes.append(f"Took {mark!r} as the decimal mark in {name!r}, going by the whole file.")
        columns[name] = _read_column(table, name, replace(options, decimal=mark), set(), notes)
    return pd.DataFrame({name: columns[name] for name in table.columns}, copy=False)


def check_text_names(wanted: tuple[str, ...], names: list[str]) -> None:
    for name in wanted:
        if name not in names:
            spellings = {known.casefold(): known for known in names}
            close = [spellings[s] for s in difflib.get_close_matches(name.casefold(), spellings, 1)]
            listed = ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else "")
            hint = f"Did you mean {close[0]!r}?" if close else f"The columns are {listed}."
            raise InputError(f"The file has no column {name!r}. {hint}")


def _read_column(
    table: Table, name: str, options: Options, marks: set[str], notes: list[str]
) -> Any:
    cells = table.columns[name]
    if cells.dtype.kind not in "OT":
        return cells
    column = _distinct(table, name)
    column = column.without([not value for value in column.values])
    if name in options.text:
        return _as_text(column, column.values)
    if (plain := read_plain_numbers(column, options.decimal, marks)) is not None:
        return plain
    column, markers = _drop_missing(replace(column, values=list(map(tidy, column.values))))
    values = read_numbers(column, options.decimal, marks, notes)
    if values is None:
        values = _read_booleans(column)
    if values is None:
        values = read_dates(column, options.dayfirst)
    if values is None:
        values = _as_text(column, _merge_spellings(column, notes))
    if markers:
        notes.append(f"Read {', '.join(map(quote, markers))} as missing in {name!r}.")
    return values


def _distinct(table: Table, name: str) -> Column:
    # Not pandas.factorize, which takes texts that agree up to a NUL for equal.
    numbering: defaultdict[str, int] = defaultdict()
    numbering.default_factory = numbering.__len__
    cells = table.columns[name].tolist()
    codes = np.fromiter(map(numbering.__getitem__, cells), np.intp, len(cells))
    numbering.default_factory = None  # Breaks the cycle, so that the memory is freed at once.
    return Column(name, list(numbering), codes, table)


def _drop_missing(column: Column) -> tuple[Column, list[str]]:
    values = column.values
    missing = list(map(is_missing, values))
    others = [value for value, gone in zip(values, missing, strict=True) if not gone]
    if others and all(len(value) == 2 and value.isalpha() and value.isupper() for value in others):
        # Among two-letter codes, NA is Namibia or North America.
        missing = [gone and value != "NA" for value, gone in zip(values, missing, strict=True)]
    markers = {value for value, gone in zip(values, missing, strict=True) if gone and value}
    return column.without(missing), sorted(markers)


def _read_booleans(column: Column) -> Any:
    if not all(value.lower() in _TRUTH for value in column.values):
        return None
    truths = column.spread(np.array([_TRUTH[value.lower()] for value in column.values]), False)
    gaps = column.codes < 0
    return pd.arrays.BooleanArray(truths, gaps) if gaps.any() else truths


def _merge_spellings(column: Column, notes: list[str]) -> list[str]:
    keys = [_spelling_key(value) for value in column.values]
    levels = len(set(keys))
    # Where most cells differ, they are names or identifiers: Lamesa is not LaMesa.
    if levels == len(keys) or levels > max(_FEW_LEVELS, column.counts().sum() / 2):
        return column.values
    counts: Counter[str] = Counter()
    for value, count in zip(column.values, column.counts().tolist(), strict=True):
        counts[value] += count
    key_of = dict(zip(column.values, keys, strict=True))
    chosen: dict[str, str] = {}
    for value in sorted(counts, key=lambda value: (-counts[value], value)):
        chosen.setdefault(key_of[value], value)
    merges = sorted((value, chosen[key]) for value, key in key_of.items() if value != chosen[key])
    if merges:
        listed = ", ".join(f"{quote(a)} into {quote(b)}" for a, b in merges[:_MOST_MERGES_LISTED])
        more = len(merges) - _MOST_MERGES_LISTED
        notes.append(
            f"Merged {listed}{f' and {more} more' if more > 0 else ''} in {column.name!r}."
        )
    return [chosen[key] for key in keys]


def _spelling_key(value: str) -> str:
    key = unicodedata.normalize("NFKC", value).casefold()
    return key[:-1] if key.endswith(".") and key[:-1].isalpha() else key


def _as_text(column: Column, values: list[str]) -> Any:
    distinct: Array = np.array(list(map(str, values)), dtype=object)
    return pd.array(distinct, dtype="str").take(column.codes, allow_fill=True)
