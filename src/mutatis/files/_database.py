"""DuckDB, offline and in a private folder."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from mutatis.errors import InputError


@contextmanager
def database_on(data: bytes) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """Yield a connection and the path of a copy of `data`.

    DuckDB never sees the user's path, which it could take for a glob pattern or a URL.
    """
    with database() as (connection, scratch):
        try:
            scratch.write_bytes(data)
        except OSError as error:
            raise no_room(scratch) from error
        yield connection, str(scratch)


@contextmanager
def database() -> Iterator[tuple[duckdb.DuckDBPyConnection, Path]]:
    """Yield a connection, and a path that is free to use while it lasts."""
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with (
        tempfile.TemporaryDirectory() as folder,
        duckdb.connect(config={**offline, "temp_directory": folder}) as connection,
    ):
        connection.execute("SET enable_progress_bar = false")
        yield connection, Path(folder, "table")


def no_room(scratch: Path) -> InputError:
    return InputError(
        f"Cannot write a temporary file in {str(scratch.parents[1])!r}. "
        "Free some space there, or name another folder in TMPDIR."
    )
