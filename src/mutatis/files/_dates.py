"""Dates in their usual spellings, without guessing between day and month."""

import re
from datetime import UTC, datetime

import numpy as np

from mutatis.errors import InputError
from mutatis.files._cells import Array, Column

# Spelled out, as the calendar module's names follow the locale.
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTHS = {name[:n]: i for i, name in enumerate(_MONTH_NAMES, 1) for n in (3, 4, 9)}
_TIME = (
    r"(?:(?:T|,? )(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?)"
    r" ?(?P<half>[ap]m)? ?(?P<zone>Z|UTC|[-+]\d\d(?::?\d\d)?)?)?"
)
_SPELLINGS = [
    re.compile(pattern + _TIME, re.IGNORECASE | re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2(?P<year>\d{4}|(?<=/)\d\d)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- ](?P<month>[a-z]{3,9})\.?,?[- ](?P<year>\d{4}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]


def read_dates(column: Column, dayfirst: bool | None) -> Array | None:
    """Return the column as datetime64, or None if it is not mostly dates."""
    parts = list(map(_split, column.values))
    is_date = np.array([part is not None for part in parts])
    if 2 * column.counts()[is_date].sum() <= column.counts().sum():
        return None
    readings = {
        order: [_assemble(part, order) if part else None for part in parts]
        for order in ([True, False] if dayfirst is None else [dayfirst])
    }
    best = min(readings.values(), key=lambda dates: dates.count(None))
    if None in best:
        order = {None: "", True: " (day first)", False: " (month first)"}[dayfirst]
        raise column.stray_cell(best.index(None), f"a date{order}")
    if dayfirst is None and all(None not in dates for dates in readings.values()):
        _refuse_ambiguity(column, readings[True], readings[False])
    return column.spread(np.array(best, dtype="datetime64[us]"), np.datetime64("NaT", "us"))


def _split(cell: str) -> dict[str, str] | None:
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(cell):
            part = match.groupdict("")
            month = part.get("month", "").lower()
            if not month.isalpha():
                return part
            return part | {"month": str(_MONTHS[month])} if month in _MONTHS else None
    return None


def _assemble(part: dict[str, str], dayfirst: bool) -> datetime | None:
    if "first" not in part:
        day, month = part["day"], part["month"]
    else:
        day, month = (part["first"], part["second"])[:: 1 if dayfirst else -1]
    year, hour = int(part["year"]), int(part["hour"] or 0)
    if len(part["year"]) == 2:
        year += 2000 if year < 30 else 1900  # As spreadsheets do.
    if part["half"]:
        hour = hour % 12 + 12 * (part["half"].lower() == "pm")
    time = f"{hour:02}{part['rest']}{part['zone'].upper().replace('UTC', 'Z')}"
    try:
        date = datetime.fromisoformat(f"{year:04}-{month:0>2}-{day:0>2}T{time}")
        return date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date
    except (ValueError, OverflowError):
        return None


def _refuse_ambiguity(
    column: Column, day_first: list[datetime | None], month_first: list[datetime | None]
) -> None:
    for index, (one, other) in enumerate(zip(day_first, month_first, strict=True)):
        if one != other:
            raise InputError(
                f"{column.describe(index)} could be {one:%Y-%m-%d} or {other:%Y-%m-%d}.\n"
                "Pass --dayfirst for the first, or --no-dayfirst for the second."
            )
