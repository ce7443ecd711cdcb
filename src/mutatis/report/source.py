"""Which data a report is about."""

import hashlib
from dataclasses import dataclass

import pandas as pd

from mutatis.tables.columns import label, plain_cells
from mutatis.tables.frames import Frame, Series


@dataclass(frozen=True)
class Source:
    """A SHA-256 in hexadecimal: of a file or a folder or, without either, of a table's cells."""

    sha256: str
    file: str | None = None

    @property
    def hashed(self) -> str:
        if self.file is None:
            return "cells"
        return "files' digests" if self.file.endswith("/") else "file"


def table_source(frame: Frame) -> Source:
    """Numbers and text hash alike in pandas, polars and Arrow."""
    digest = hashlib.sha256()
    for series in frame.iter_columns():
        digest.update(repr((series.name, len(series))).encode())
        digest.update(_column_bytes(series))
    return Source(digest.hexdigest())


def _column_bytes(series: Series) -> bytes:
    cells = plain_cells(series)
    try:
        codes, levels = pd.factorize(cells)
    except TypeError:  # lists or dicts, in a column that the audit ignored
        codes, levels = pd.factorize(cells.map(repr))
    return repr(list(map(label, levels.tolist()))).encode() + bytes(codes.astype("<i8"))
