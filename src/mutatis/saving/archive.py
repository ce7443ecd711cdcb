"""The container: a zip of one JSON manifest and numbered arrays. Nothing in it is ever run."""

import io
import json
import math
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from mutatis.errors import InputError

FORMAT = "mutatis"
VERSION = 1
MANIFEST = "mutatis.json"
MOST_BYTES = 4 * 2**30
MOST_MANIFEST_BYTES = 2**28  # parsed JSON takes many times its size in memory
PLAIN_KINDS = "biufMm"


class Contents(NamedTuple):
    root: Any
    arrays: Sequence[NDArray[Any]]


def packed(contents: Contents) -> bytes:
    manifest = {"format": FORMAT, "version": VERSION, "object": contents.root}
    members = {MANIFEST: json.dumps(manifest, allow_nan=False).encode()}
    for number, array in enumerate(contents.arrays):
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        members[_array_name(number)] = buffer.getvalue()
    if _too_large({name: len(data) for name, data in members.items()}):
        raise InputError("This object is too large to save. Fit it on fewer rows or columns.")
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            # A bare ZipInfo has a fixed date, so that equal objects give equal files.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def unpacked(path: Path) -> Contents:
    """Raises InputError for a foreign, oversized or newer file, and any error for a damaged one."""
    with path.open("rb") as file:
        if not b"PK\x03\x04".startswith(file.read(4)):
            raise _foreign(path)
    with zipfile.ZipFile(path) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        if MANIFEST not in sizes:
            raise _foreign(path)
        if _too_large(sizes):
            raise InputError(
                f"{str(path)!r} unpacks to {sum(sizes.values()):,} bytes, more than mutatis ever "
                "saves. Ask for the file again."
            )
        manifest = json.loads(_member(archive, MANIFEST))
        _check_version(manifest, path)
        count = sum(name.endswith(".npy") for name in sizes)
        arrays = [_array(_member(archive, _array_name(number))) for number in range(count)]
    return Contents(manifest["object"], arrays)


def _array_name(number: int) -> str:
    return f"arrays/{number}.npy"


def _too_large(sizes: dict[str, int]) -> bool:
    return sum(sizes.values()) > MOST_BYTES or sizes[MANIFEST] > MOST_MANIFEST_BYTES


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:  # a read with no size would unpack past the declared one
        return member.read(archive.getinfo(name).file_size)


def _foreign(path: Path) -> InputError:
    return InputError(
        f"{str(path)!r} is not a mutatis file. Give one written by `mutatis train` or mutatis.save."
    )


def _check_version(manifest: Any, path: Path) -> None:
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise _foreign(path)
    if manifest["version"] > VERSION:
        raise InputError(
            f"{str(path)!r} has format version {manifest['version']}, and this mutatis reads up "
            f"to version {VERSION}. Upgrade mutatis."
        )


def _array(data: bytes) -> NDArray[Any]:
    # NumPy would reserve the memory that the header asks for before reading any of it.
    npy.read_magic(stream := io.BytesIO(data))
    shape, _, dtype = npy.read_array_header_1_0(stream)
    expected = math.prod(shape) * dtype.itemsize
    if dtype.kind not in PLAIN_KINDS or expected != len(data) - stream.tell():
        raise ValueError("an array is not what its header says, or holds more than numbers")
    return np.load(io.BytesIO(data), allow_pickle=False)
