"""Numbers as people write them, and whether a column is made of them."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np

from mutatis.errors import InputError
from mutatis.files._cells import Array, Column, StoredNumber

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫₦])"
_WRITTEN = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<currency>{_CURRENCY}|(?:USD|EUR|GBP|CHF)(?= ))? ?(?P<inner>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][-+]?[0-9]+)?|(?i:inf(?:inity)?))"
    rf"(?P<after>-?)(?: ?(?P<symbol>%|{_CURRENCY})| (?P<word>[^\W\d]+))?"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+|[1-9][0-9]?(?:{lakh}[0-9]{{2}})+"
        rf"{lakh}[0-9]{{3}})(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?|(?i:inf(?:inity)?)"
    )
    for mark, group, lakh in [(".", ",", ","), (",", ".", " ")]
}
_NOT_PLAIN = re.compile(r"[^0-9.eE+\-\n]|\n[-+]?0[0-9]|\n[-+]?[0-9]{16,}\n")
_SURELY_POINT = re.compile(r"\n(?!-?[1-9][0-9]{0,2}\.[0-9]{3}\n)[^\n.]*\.")
_ZERO_PADDED = re.compile(r"0[0-9]+")
_OPEN_LEVEL = re.compile(r"[0-9]+ ?(\+|or more)|[<>≤≥]=? ?[0-9]+|[0-9]+ ?[-_] ?[0-9]+")
_DASHES = {"-", "--", "\N{EN DASH}", "\N{EM DASH}", "."}
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_MOST_LEVELS = 20


class AmbiguousMarkError(InputError):
    """A column reads differently under each decimal mark; other columns may settle it."""


class _Number(NamedTuple):
    readings: dict[str, str]  # For each decimal mark that fits, text that float() takes.
    unit: str


def looks_numeric(cell: str) -> bool:
    return _parse(cell) is not None


def read_plain_numbers(column: Column, decimal: str | None, marks: set[str]) -> Array | None:
    """Convert in bulk a column that a program wrote, or return None if it needs a closer look."""
    joined = "\n" + "\n".join(column.values) + "\n"
    if _NOT_PLAIN.search(joined):
        return None
    has_point = "." in joined
    if has_point and (decimal == "," or not (decimal or _SURELY_POINT.search(joined))):
        return None
    try:
        numbers = np.array(column.values, dtype=np.float64)
    except ValueError:
        return None
    if has_point and not isinstance(column.values[0], StoredNumber):
        marks.add(".")
    return _spread(column, numbers)


def read_numbers(
    column: Column, decimal: str | None, marks: set[str], notes: list[str]
) -> Array | None:
    """Return the column as numbers, or None if it is not one. Add its decimal mark to `marks`."""
    column = column.without(dashes := [value in _DASHES for value in column.values])
    if not column.values:
        return None if any(dashes) else np.full(len(column.codes), np.nan)
    parsed = list(map(_parse, column.values))
    unit = _usual_unit(column, parsed)
    numbers = [number for number in parsed if number and _fits_unit(number, unit)]
    if any(map(_ZERO_PADDED.fullmatch, column.values)) and not any(map(_is_decimal, numbers)):
        return None
    if len(numbers) < len(parsed):
        stray = np.array([not (number and _fits_unit(number, unit)) for number in parsed])
        if _is_categorical(column, stray):
            return None
        raise column.stray_cell(int(stray.argmax()), "a number")
    mark = _decimal_mark(column, numbers, decimal, marks)
    values = _convert(column, [number.readings[mark] for number in numbers])
    if values is not None and unit:
        notes.append(f"Read {column.name!r} as numbers, dropping {unit!r}.")
    if values is not None and any(dashes):
        notes.append(f"Read lone dashes or points as missing in {column.name!r}.")
    return values


def _parse(cell: str) -> _Number | None:
    if isinstance(cell, StoredNumber):
        return _Number({".": cell, ",": cell}, "")
    if not cell.isascii():
        # Only full-width forms: folding a superscript would turn 10² into 102.
        cell = re.sub("[\uff01-\uff5e]", lambda m: unicodedata.normalize("NFKC", m[0]), cell)
        cell = cell.translate(_TYPOGRAPHY)
    in_brackets = cell.startswith("(") and cell.endswith(")")
    match = _WRITTEN.fullmatch(cell[1:-1] if in_brackets else cell)
    if match is None:
        return None
    sign = "-" * in_brackets + match["sign"] + match["inner"] + match["after"]
    digits = match["digits"]
    readings = {
        mark: sign + re.sub(rf"[{group}' ]", "", digits).replace(",", ".")
        for mark, group in (".,", ",.")
        if _DIGITS[mark].fullmatch(digits)
    }
    units = [unit for unit in match.group("currency", "symbol", "word") if unit]
    return _Number(readings, " ".join(units)) if readings and len(sign) < 2 else None


def _is_decimal(number: _Number) -> bool:
    return len(number.readings) == 1


def _usual_unit(column: Column, parsed: list[_Number | None]) -> str:
    units: Counter[str] = Counter()
    for number, count in zip(parsed, column.counts().tolist(), strict=True):
        if number:
            units[number.unit] += count
    # A currency sign is often typed on only some cells; it still excludes other currencies.
    if any(re.fullmatch(_CURRENCY, unit) for unit in units):
        del units[""]
    return min(units, key=lambda unit: (-units[unit], unit), default="")


def _fits_unit(number: _Number, unit: str) -> bool:
    if number.unit or not unit:
        return number.unit.removesuffix("s") == unit.removesuffix("s")
    return number.readings.get(".") == "0" or re.fullmatch(_CURRENCY, unit) is not None


def _is_categorical(column: Column, stray: Array) -> bool:
    """Tell categories, some named by numbers, from numbers with dirty cells."""
    counts = column.counts()
    numbers, others = counts[~stray], counts[stray]
    if others.sum() > numbers.sum() or not len(numbers):
        return True
    if len(numbers) > _MOST_LEVELS or others.min() < 2:
        return False
    are_levels = all(_OPEN_LEVEL.fullmatch(column.values[i]) for i in np.flatnonzero(stray))
    return are_levels or bool(numbers.sum() >= 2 * len(numbers))


def _decimal_mark(
    column: Column, numbers: list[_Number], decimal: str | None, marks: set[str]
) -> str:
    votes = Counter(next(iter(number.readings)) for number in numbers if _is_decimal(number))
    mark = decimal or max(sorted(votes), key=votes.__getitem__, default=None)
    for index, number in enumerate(numbers):
        if mark is None and number.readings["."] != number.readings[","]:
            raise AmbiguousMarkError(
                f"{column.describe(index)} could be {number.readings['.']} or "
                f"{number.readings[',']}.\nPass --decimal '.' for the first, "
                "or --decimal ',' for the second."
            )
        if mark is not None and mark not in number.readings:
            raise InputError(
                f"{column.describe(index)} does not fit the decimal mark {mark!r}.\n"
                f"Correct the cell, check --decimal, or pass {column.as_text_option()}."
            )
    marks.update(votes)
    return mark or "."


def _convert(column: Column, readings: list[str]) -> Array | None:
    numbers = np.array(readings, dtype=np.float64)
    if abs(numbers).max() < 2**53 or not all(r.lstrip("+-").isdigit() for r in readings):
        return _spread(column, numbers)
    # Floats would merge such long whole numbers, so those that int64 cannot hold stay text.
    if (column.codes < 0).any() or abs(numbers).max() >= 2**63:
        return None
    return column.spread(np.array(list(map(int, readings)), dtype=np.int64), 0)


def _spread(column: Column, numbers: Array) -> Array:
    is_whole = (abs(numbers) < 2**53).all() and (numbers == np.rint(numbers)).all()
    return column.spread(numbers.astype(np.int64) if is_whole else numbers, np.nan)
