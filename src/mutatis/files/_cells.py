"""What passes between the stages of reading: a grid, a table, one column's distinct cells."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mutatis.errors import InputError

Array = NDArray[Any]

_MISSING = re.compile(
    r"|\?|n/a|n\.a\.?|na|nan|nat|null|<na>|\\n|#n/a|#(?:div/0|value|ref|num|null|spill|calc)!"
    r"|#name\?|#nv|#wert!|#{3,}",
    re.IGNORECASE,
)
# All that `tidy` would reduce to nothing.
BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\ufeff\u200b"


class StoredNumber(str):
    """A number that a workbook stores as such, so that its point is never a thousands mark."""

    __slots__ = ()


@dataclass(frozen=True)
class Grid:
    """Every row of a file as text, padded to one width."""

    cells: Array
    lines: Array
    widths: Array
    comma_separated: bool = False


@dataclass(frozen=True)
class Table:
    """Named columns of data rows. Text is still to be interpreted; other dtypes are final."""

    columns: dict[str, Array]
    lines: Array
    comma_separated: bool = False
    row_word: str = "Line"


@dataclass(frozen=True)
class Column:
    """The distinct non-missing cells of a column; `codes` indexes them, with -1 for missing."""

    name: str
    values: list[str]
    codes: Array
    table: Table

    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def without(self, missing: list[bool]) -> "Column":
        if not any(missing):
            return self
        keep = ~np.array(missing)
        codes = np.append(np.where(keep, np.cumsum(keep) - 1, -1), -1)[self.codes]
        values = [value for value, gone in zip(self.values, missing, strict=True) if not gone]
        return Column(self.name, values, codes, self.table)

    def spread(self, distinct: Array, gap: object) -> Array:
        """Give each row the entry of `distinct` for its cell, or `gap`."""
        if (self.codes < 0).any():
            distinct = np.append(distinct, np.array([gap]))
        return distinct[self.codes]

    def describe(self, index: int) -> str:
        line = self.table.lines[np.argmax(self.codes == index)]
        return f"{self.table.row_word} {line}, column {self.name!r}: {quote(self.values[index])}"

    def stray_cell(self, index: int, kind: str) -> InputError:
        return InputError(
            f"{self.describe(index)} is not {kind} like the rest of the column.\n"
            f"Correct or empty the cell, or pass {self.as_text_option()} to read it all as text."
        )

    def as_text_option(self) -> str:
        return f"--categorical {self.name if self.name.isidentifier() else repr(self.name)}"


def tidy(cell: str) -> str:
    """Drop stray spaces and padding, and compose accents."""
    if isinstance(cell, StoredNumber):
        return cell
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(cell.replace("\0", "").split())


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell) is not None


def quote(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else cell[:37] + "...")
