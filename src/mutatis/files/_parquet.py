"""Parquet to a table. Its types are kept, and its text is interpreted like a CSV file's."""

import glob
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np

from mutatis.errors import InputError
from mutatis.files._cells import Array, Table
from mutatis.files._database import database, database_on, no_room
from mutatis.files._layout import check_names
from mutatis.files._source import check_cells

_FILE = "FROM read_parquet(?, hive_partitioning = false)"
_DAMAGE = duckdb.Error, UnicodeDecodeError  # DuckDB's messages can quote the broken bytes
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_KINDS = {
    "BIGINT": r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT",
    "FLOAT": r"FLOAT",
    "DOUBLE": r"DOUBLE|DECIMAL\(.*\)",
    "TIMESTAMP": r"DATE|TIMESTAMP[A-Z_ ]*",
    "BOOLEAN": r"BOOLEAN",
}


class Stored(NamedTuple):
    """A column of one file."""

    place: int
    type: str

    @property
    def kind(self) -> str:
        fitting = (kind for kind, types in _KINDS.items() if re.fullmatch(types, self.type))
        return next(fitting, "VARCHAR")


class Span(NamedTuple):
    """Some rows of a file."""

    path: Path
    start: int
    stop: int


def read_parquet(data: bytes, text: Collection[str]) -> Table:
    try:
        with database_on(data) as (connection, path):
            schema = _schema(connection, path, text, "The file")
            length = _count(connection, path)
            check_cells(length * len(schema))
            kinds = {name: "VARCHAR" if name in text else schema[name].kind for name in schema}
            columns = _cells(connection, path, schema, kinds, 0, length)
    except _DAMAGE as error:
        raise InputError("The Parquet file is damaged. Copy or export it again.") from error
    if not length or not columns:
        raise InputError("The file has column names but no rows. Export the table again.")
    return Table(columns, np.arange(1, length + 1), row_word="Row")


def survey(files: list[Path], text: Collection[str]) -> tuple[dict[str, str], list[int]]:
    """The kind of each column that holds every file's cells, and the files' lengths."""
    schemas, counts = {}, []
    with database() as (connection, _):
        for file in files:
            with _reading(file) as path:
                counts.append(_count(connection, path))
                if counts[-1]:
                    schemas[file] = _schema(connection, path, text, f"The file {str(file)!r}")
        if not schemas:
            raise InputError("The files have column names but no rows. Export the table again.")
        first, *others = schemas
        for file in others:
            if odd := schemas[file].keys() ^ schemas[first].keys():
                raise InputError(
                    f"Only one of {str(first)!r} and {str(file)!r} has the column {min(odd)!r}. "
                    "Keep the files of one table in the folder, and no others."
                )
        return {
            name: _shared_kind(connection, {file: schemas[file][name] for file in schemas})
            for name in schemas[first]
        }, counts


def read_spans(spans: Iterable[Span], kinds: dict[str, str]) -> list[dict[str, Array]]:
    pieces = []
    with database() as (connection, _):
        connection.execute("SET threads = 1")  # the parts are what runs side by side
        for span in spans:
            with _reading(span.path) as path:
                schema = _schema(connection, path, kinds, f"The file {str(span.path)!r}")
                if gone := kinds.keys() - schema.keys():
                    raise InputError(
                        f"{str(span.path)!r} no longer has the column {min(gone)!r}. "
                        "Leave the folder as it is until the audit is saved."
                    )
                pieces.append(_cells(connection, path, schema, kinds, span.start, span.stop))
    return pieces


def parquet_bytes(table: Any) -> bytes:
    with database() as (connection, scratch):
        try:
            connection.from_df(table).write_parquet(str(scratch))
        except duckdb.IOException as error:
            raise no_room(scratch) from error
        return scratch.read_bytes()


@contextmanager
def _reading(file: Path) -> Iterator[str]:
    """The query's parameter for an absolute path, which DuckDB takes for a glob pattern."""
    try:
        yield glob.escape(str(file))
    except _DAMAGE as error:
        raise InputError(
            f"Cannot read {str(file)!r} as Parquet. If it is no part of the table, move it out of "
            "the folder. Otherwise copy it again, and see that every worker can read that path."
        ) from error


def _schema(connection: Any, path: str, wanted: Collection[str], place: str) -> dict[str, Stored]:
    """Without the row labels that pandas stores in some files, unless they are wanted."""
    described = connection.execute(f"DESCRIBE SELECT * {_FILE}", [path]).fetchall()
    check_names([name.strip() for name, *_ in described], place)
    return {
        name.strip(): Stored(position, stored)
        for position, (name, stored, *_) in enumerate(described, 1)
        if name in wanted or not _PANDAS_INDEX.fullmatch(name)
    }


def _count(connection: Any, path: str, column: str = "*") -> int:
    return int(connection.execute(f"SELECT count({column}) {_FILE}", [path]).fetchall()[0][0])


def _shared_kind(connection: Any, columns: dict[Path, Stored]) -> str:
    kinds = {column.kind for column in columns.values()}
    if len(kinds) > 1:  # a writer gives any type to a column that it finds empty
        kinds.clear()
        for file, column in columns.items():
            with _reading(file) as path:
                if column.kind not in kinds and _count(connection, path, f"#{column.place}"):
                    kinds.add(column.kind)
    if len(kinds) == 1:
        return kinds.pop()
    if kinds == {"BOOLEAN", "BIGINT"}:
        return "BIGINT"
    return "DOUBLE" if kinds <= {"BOOLEAN", "BIGINT", "FLOAT", "DOUBLE"} else "VARCHAR"


def _cells(
    connection: Any,
    path: str,
    schema: dict[str, Stored],
    kinds: dict[str, str],
    start: int,
    stop: int,
) -> dict[str, Array]:
    if not kinds:
        return {}
    selection = ", ".join(
        f"{_expression(schema[name], kind)} AS c{i}" for i, (name, kind) in enumerate(kinds.items())
    )
    # DuckDB's own row number skips what comes before at no cost, unless a column hides its name.
    if "file_row_number" in map(str.lower, schema):
        rows = f"LIMIT {stop - start} OFFSET {start}"
    else:
        rows = f"WHERE file_row_number >= {start} AND file_row_number < {stop}"
    arrays = connection.execute(f"SELECT {selection} {_FILE} {rows}", [path]).fetchnumpy()
    if len(arrays["c0"]) != stop - start:
        raise duckdb.DataError("The file has fewer rows than it says.")
    return dict(zip(kinds, map(_unmask, arrays.values()), strict=True))


def _expression(column: Stored, kind: str) -> str:
    cell = f"#{column.place}"
    if kind in ("VARCHAR", "BOOLEAN"):
        if column.kind in ("FLOAT", "DOUBLE"):  # a gap turns a column of codes into floats
            cell = rf"regexp_replace({cell}::VARCHAR, '\.0+$', '')"
        return f"coalesce({cell}::VARCHAR, '')"
    if kind == "TIMESTAMP":  # In UTC, whatever the local zone.
        return f"make_timestamp(epoch_us({cell}))" if column.kind == kind else "NULL::TIMESTAMP"
    if kind == "DOUBLE" and column.type.startswith(("DECIMAL", "FLOAT")):
        cell += "::VARCHAR"  # Through text, to land on the nearest float.
    return f"{cell}::{kind}"


def _unmask(array: Any) -> Array:
    if not np.ma.is_masked(array):
        return np.asarray(array)
    if array.dtype.kind == "M":
        return np.asarray(array.filled(np.datetime64("NaT", "us")))
    if array.dtype.kind == "i" and abs(array.filled(0)).max() > 2**53:
        return np.asarray(array.astype(str).filled(""), dtype=object)
    return np.asarray((array if array.dtype.kind == "f" else array.astype(float)).filled(np.nan))
