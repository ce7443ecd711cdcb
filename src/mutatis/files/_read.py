"""The front door for reading: from a path to a typed frame."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mutatis.errors import InputError
from mutatis.files._source import read_bytes, unpack

if TYPE_CHECKING:
    import pandas as pd

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class LoadedTable:
    """A table and how it was read.

    Attributes
    ----------
    frame : pandas.DataFrame
        The data rows, with a RangeIndex.
    notes : tuple of str
        What was skipped, merged or assumed. Notes can quote cells of the file.
    sha256 : str
        Hash of the file as stored, in hexadecimal.
    """

    frame: pd.DataFrame
    notes: tuple[str, ...]
    sha256: str


def read_table(
    path: str | Path,
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    text: Iterable[str] = (),
    need_names: bool = True,
) -> LoadedTable:
    """Read a CSV file, an Excel workbook or a Parquet file, gzipped or not.

    Parameters
    ----------
    path : str or Path
        A local file. Its content, not its name, gives the format.
    sheet : str or int, optional
        Name of the sheet, or its position counted from 1. Needed if several hold data.
    decimal : {".", ","}, optional
        The decimal mark. Needed if the file does not settle what 1.234 means.
    dayfirst : bool, optional
        Whether 01/02/2024 is in February. Needed if its column does not settle that.
    text : iterable of str, default=()
        Columns to keep exactly as written, such as identifiers. Only empty cells are missing.
    need_names : bool, default True
        If false, a first row of numbers is data, and the columns are "axis 1", "axis 2" and so on.

    Returns
    -------
    table : LoadedTable

    Raises
    ------
    InputError
        If the file is unreadable or ambiguous. The message names the place and the fix.
    """
    # Imported here so that writing files does not load pandas and DuckDB.
    from mutatis.files._columns import Options, build_frame
    from mutatis.files._delimited import read_delimited
    from mutatis.files._layout import find_table
    from mutatis.files._parquet import read_parquet
    from mutatis.files._workbook import read_workbook

    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark cannot be {decimal!r}. Pass --decimal '.' or ','.")
    options = Options(decimal, dayfirst, (text,) if isinstance(text, str) else tuple(text))
    stored = read_bytes(Path(path))
    data = unpack(stored)
    notes: list[str] = []
    if data.startswith(_WORKBOOK_SIGNATURES):
        table = find_table(read_workbook(data, sheet), notes, need_names)
    elif sheet is not None:
        raise InputError(f"{str(path)!r} is not a workbook, so it has no sheets. Drop --sheet.")
    elif data.startswith(b"PAR1") and b"\0" in data:
        table = read_parquet(data, options.text)
    else:
        table = find_table(read_delimited(data, notes), notes, need_names)
    frame = build_frame(table, options, notes)
    return LoadedTable(frame, tuple(notes), hashlib.sha256(stored).hexdigest())
