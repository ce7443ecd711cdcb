"""A file's bytes, within the size limits."""

import gzip
import io
import zlib
from pathlib import Path

from mutatis.errors import InputError

MOST_BYTES = 2_000_000_000
MOST_CELLS = 200_000_000
_SHRINK = "Keep only the columns that the audit needs, or a sample of the rows."


def read_bytes(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise InputError(f"{str(path)!r} is a folder. Name the table's file inside it.")
        _check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            return _read_within_limit(file)
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}. Check the path.") from error


def unpack(data: bytes) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        return _read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(data)))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file is damaged ({error}). Copy or export it again.") from error


def check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise InputError(f"The table is over the limit of {MOST_CELLS:,} cells. {_SHRINK}")


def _read_within_limit(file: io.BufferedIOBase) -> bytes:
    # Pipes and gzip streams do not tell their size in advance.
    buffer = io.BytesIO()
    while block := file.read(1 << 22):
        buffer.write(block)
        _check_bytes(buffer.tell())
    return buffer.getvalue()


def _check_bytes(count: int) -> None:
    if count > MOST_BYTES:
        raise InputError(f"The file is over the limit of {MOST_BYTES:,} bytes. {_SHRINK}")
