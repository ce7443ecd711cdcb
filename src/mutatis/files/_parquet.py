"""Parquet to a table. Its types are kept, and its text is interpreted like a CSV file's."""

import glob
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np

from mutatis.errors import InputError
from mutatis.files._cells import Array, Table
from mutatis.files._database import database, database_on
from mutatis.files._layout import check_names
from mutatis.files._source import check_cells

_FILE = "FROM read_parquet(?, hive_partitioning = false)"


class Span(NamedTuple):
    """Some rows of a file."""

    path: Path
    start: int
    stop: int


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


def survey(files: list[Path]) -> tuple[dict[str, str], list[int]]:
    """The type of each column that holds every file's cells, and the files' lengths."""
    names, counts = None, []
    with database() as (connection, _):
        for file in files:
            with _reading(file) as pattern:
                own = _names(connection, pattern)
                counts.append(
                    connection.execute(f"SELECT count(*) {_FILE}", pattern).fetchall()[0][0]
                )
            check_names(own, f"The file {str(file)!r}")
            if odd := set(own) ^ set(names := names or own):
                raise InputError(
                    f"Only one of {str(files[0])!r} and {str(file)!r} has the column {min(odd)!r}. "
                    "Keep the files of one table in the folder, and no others."
                )
        schema = connection.execute(
            "DESCRIBE FROM read_parquet(?, hive_partitioning = false, union_by_name = true)",
            [[glob.escape(str(file)) for file in files]],
        ).fetchall()
    return {name.strip(): kind for name, kind, *_ in schema}, counts


def read_span(span: Span, kinds: dict[str, str]) -> dict[str, Array]:
    if not kinds:
        return {}
    with database() as (connection, _), _reading(span.path) as pattern:
        connection.execute("SET threads = 1")  # the parts are what runs side by side
        names = _names(connection, pattern)
        selection = ", ".join(
            f"{_expression(f'#{names.index(name) + 1}', kind)} AS c{i}"
            for i, (name, kind) in enumerate(kinds.items())
        )
        arrays = connection.execute(
            f"SELECT {selection} {_FILE} WHERE file_row_number >= ? AND file_row_number < ?",
            [*pattern, span.start, span.stop],
        ).fetchnumpy()
    return dict(zip(kinds, map(_unmask, arrays.values()), strict=True))


def parquet_bytes(table: Any) -> bytes:
    with database() as (connection, scratch):
        connection.from_df(table).write_parquet(str(scratch))
        return scratch.read_bytes()


@contextmanager
def _reading(file: Path) -> Iterator[list[str]]:
    """The query's parameter for an absolute path, which DuckDB takes for a glob pattern."""
    try:
        yield [glob.escape(str(file))]
    except duckdb.Error as error:
        raise InputError(
            f"Cannot read {str(file)!r} as Parquet. If it is no part of the table, move it out of "
            "the folder. Otherwise copy it again, and see that every worker can read that path."
        ) from error


def _names(connection: Any, pattern: list[str]) -> list[str]:
    schema = connection.execute(f"DESCRIBE SELECT * {_FILE}", pattern).fetchall()
    return [name.strip() for name, *_ in schema]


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
