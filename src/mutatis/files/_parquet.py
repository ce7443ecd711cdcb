"""Parquet to a table. Its types are kept, and its text is interpreted like a CSV file's."""

import re
from collections.abc import Collection
from typing import Any

import duckdb
import numpy as np

from mutatis.errors import InputError
from mutatis.files._cells import Array, Table
from mutatis.files._database import database_on
from mutatis.files._layout import check_names
from mutatis.files._source import check_cells

_FILE = "FROM read_parquet(?, hive_partitioning = false)"


def read_parquet(data: bytes, text: Collection[str]) -> Table:
    try:
        with database_on(data) as (connection, path):
            schema = connection.execute(f"DESCRIBE SELECT * {_FILE}", [path]).fetchall()
            length = connection.execute(f"SELECT count(*) {_FILE}", [path]).fetchall()[0][0]
            check_cells(length * len(schema))
            names = [name.strip() for name, *_ in schema]
            selection = ", ".join(
                f"{_expression(f'#{i + 1}', 'VARCHAR' if name in text else schema[i][1])} AS c{i}"
                for i, name in enumerate(names)
            )
            arrays = connection.execute(f"SELECT {selection} {_FILE}", [path]).fetchnumpy()
    except duckdb.Error as error:
        raise InputError("The Parquet file is damaged. Copy or export it again.") from error
    if not length:
        raise InputError("The file has column names but no rows. Export the table again.")
    check_names(names, "The file")
    columns = dict(zip(names, map(_unmask, arrays.values()), strict=True))
    return Table(columns, np.arange(1, length + 1), row_word="Row")


def _expression(column: str, kind: str) -> str:
    if re.fullmatch(r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT", kind):
        return f"{column}::BIGINT"
    if re.fullmatch(r"FLOAT|DOUBLE", kind):
        return f"{column}::DOUBLE"
    if re.fullmatch(r"DECIMAL\(.*\)", kind):
        return f"{column}::VARCHAR::DOUBLE"  # Through text, to land on the nearest float.
    if re.fullmatch(r"DATE|TIMESTAMP[A-Z_ ]*", kind):
        return f"make_timestamp(epoch_us({column}))"  # In UTC, whatever the local zone.
    return f"coalesce({column}::VARCHAR, '')"


def _unmask(array: Any) -> Array:
    if not np.ma.is_masked(array):
        return np.asarray(array)
    if array.dtype.kind == "M":
        return np.asarray(array.filled(np.datetime64("NaT", "us")))
    if array.dtype.kind == "i" and abs(array).max() > 2**53:
        return np.asarray(array.astype(str).filled(""), dtype=object)
    return np.asarray(array.astype(float).filled(np.nan))
