"""A folder of Parquet files as one table, read a part at a time."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd

from mutatis.arrays import Ints
from mutatis.errors import InputError
from mutatis.files._cells import Array, Table
from mutatis.files._columns import Options, build_frame, check_text_names
from mutatis.files._parquet import Span, parquet_bytes, read_spans, survey
from mutatis.spreading import spread

__all__ = ["Folder", "Part", "Reader", "open_folder", "parquet_bytes"]

MOST_ROWS = 50_000_000
PART_CELLS = 2_000_000
_MOST_SPELLINGS = 50_000
_VOTES = 100_000  # stand-in rows, shared among a column's spellings by how common they are
_VERSIONED = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Part(NamedTuple):
    """A stretch of one large file, or several small ones."""

    spans: tuple[Span, ...]
    start: int  # among all the rows
    stop: int


@dataclass(frozen=True)
class Reader:
    """All that a worker needs to read any part as the whole table would read."""

    root: Path
    kinds: dict[str, str]
    options: Options
    meanings: dict[str, pd.Series]  # of each spelling in a column of text that has few

    def empty(self) -> pd.DataFrame:
        return pd.DataFrame(columns=list(self.kinds))

    def read(self, part: Part, names: Collection[str] | None = None) -> pd.DataFrame:
        return self.typed(self.cells(part, names), np.arange(part.start, part.stop))

    def read_rows(self, wanted: tuple[Part, Ints]) -> dict[str, Array]:
        part, rows = wanted
        return {name: cells[rows - part.start] for name, cells in self.cells(part).items()}

    def cells(self, part: Part, names: Collection[str] | None = None) -> dict[str, Array]:
        kinds = {name: kind for name, kind in self.kinds.items() if names is None or name in names}
        keys = [_keys(self.root, span.path) for span in part.spans]
        pieces = read_spans(part.spans, {n: kind for n, kind in kinds.items() if n not in keys[0]})
        for span, own, piece in zip(part.spans, keys, pieces, strict=True):
            piece |= {name: np.full(span.stop - span.start, own[name], object) for name in own}
        return _joined(pieces, kinds)

    def typed(self, columns: dict[str, Array], rows: Ints) -> pd.DataFrame:
        others = {name: cells for name, cells in columns.items() if name not in self.meanings}
        frame = _interpreted(others, rows, self.options, [])
        for name in columns.keys() - others.keys():
            known = self.meanings[name]
            codes, spellings = pd.factorize(columns[name])
            frame[name] = known.array.take(known.index.get_indexer(spellings)[codes])
        return frame[list(columns)]


@dataclass(frozen=True)
class Folder:
    """The rows are numbered through the files, in the order of their names.

    Attributes
    ----------
    hashes : a number for each row, which depends on its cells alone.
    notes : what was merged or assumed, as in `LoadedTable`.
    sha256 : of the files' own SHA-256 digests, one after another.
    """

    reader: Reader
    parts: list[Part]
    hashes: Ints
    notes: tuple[str, ...]
    sha256: str

    def columns(self, names: Collection[str], n_jobs: int | None) -> pd.DataFrame:
        work = partial(self.reader.read, names=names)
        return pd.concat(spread(work, self.parts, "Reading parts", n_jobs), ignore_index=True)

    def places(self, part: Part) -> tuple[Array, Ints]:
        """Each row's file, and its position there."""
        names = [span.path.relative_to(self.reader.root).as_posix() for span in part.spans]
        rows = [np.arange(span.start, span.stop) for span in part.spans]
        return np.repeat(np.array(names, object), list(map(len, rows))), np.concatenate(rows)

    def rows(self, rows: Ints, n_jobs: int | None) -> pd.DataFrame:
        """`rows` are in rising order."""
        wanted = [(part, rows[slice(*np.searchsorted(rows, part[1:]))]) for part in self.parts]
        pieces = spread(self.reader.read_rows, wanted, "Sampling parts", n_jobs)
        return self.reader.typed(_joined(pieces, self.reader.kinds), rows)


def open_folder(
    path: str | Path,
    *,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    text: Iterable[str] = (),
    n_jobs: int | None = None,
) -> Folder:
    """Look through every file once. The options are those of `read_table`."""
    root, options = Path(path).resolve(), Options(decimal, dayfirst, tuple(text))
    files = _files(root, str(path))
    kinds, lengths = survey(files, options.text)
    kinds |= dict.fromkeys(_common_keys(root, files), "VARCHAR")
    check_text_names(options.text, list(kinds))
    reader = Reader(root, kinds | dict.fromkeys(options.text, "VARCHAR"), options, {})
    parts = list(_parts(files, np.array(lengths), max(1, PART_CELLS // max(1, len(kinds)))))
    hashes, counts, digests = zip(
        *spread(partial(_scan, reader), parts, "Scanning parts", n_jobs), strict=True
    )
    notes: list[str] = []
    meanings = {
        name: found
        for name in counts[0]
        if (found := _meanings(name, [each.get(name) for each in counts], options, notes))
        is not None
    }
    sha256 = hashlib.sha256(b"".join(digests)).hexdigest()
    return Folder(
        replace(reader, meanings=meanings), parts, np.concatenate(hashes), tuple(notes), sha256
    )


def _joined(pieces: list[dict[str, Array]], names: Iterable[str]) -> dict[str, Array]:
    return {name: _end_to_end([piece[name] for piece in pieces]) for name in names}


def _end_to_end(arrays: list[Array]) -> Array:
    if any(array.dtype == object for array in arrays):  # as long whole numbers with a gap are
        arrays = [a if a.dtype == object else a.astype(str).astype(object) for a in arrays]
    return np.concatenate(arrays)


def _files(root: Path, given: str) -> list[Path]:
    if not root.is_dir():
        raise InputError(
            f"{given!r} is not a folder. Name a folder of Parquet files, or give a table; "
            "mutatis.files.read_table reads one from a file."
        )
    files = list(_walk(root))
    if not files:
        raise InputError(f"The folder {given!r} has no Parquet files. Check the path.")
    return files


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Not `rglob`, which passes over linked and unreadable folders, and so would lose rows."""
    if folder.resolve() in above:
        raise InputError(f"{str(folder)!r} links to a folder that it is in. Remove the link.")
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"Cannot read {str(folder)!r}: {error.strerror}. Check it.") from error
    for path in entries:
        if path.name in _VERSIONED:
            raise InputError(
                f"{str(folder)!r} is a {_VERSIONED[path.name]} table, whose files also hold "
                "outdated rows. Export its current rows as plain Parquet."
            )
        # Writers mark their own bookkeeping, and unfinished files, with these two signs.
        if path.name[0] not in "._":
            yield from _walk(path, (*above, folder.resolve())) if path.is_dir() else [path]


def _keys(root: Path, file: Path) -> dict[str, str]:
    """The columns that folders named as `sex=Female` stand for."""
    folders = (name.partition("=") for name in file.relative_to(root).parts[:-1])
    return {
        unquote(name): "" if value == _NO_VALUE else unquote(value)
        for name, sign, value in folders
        if name and sign
    }


def _common_keys(root: Path, files: list[Path]) -> list[str]:
    names = list(_keys(root, files[0]))
    for file in files:
        if set(_keys(root, file)) != set(names):
            raise InputError(
                f"The folders of {str(file)!r} and {str(files[0])!r} name different columns. "
                "Keep the files of one table in the folder, and no others."
            )
    return names


def _parts(files: list[Path], counts: Ints, size: int) -> Iterator[Part]:
    if counts.sum() > MOST_ROWS:
        raise InputError(
            f"The files have {counts.sum():,} rows, over the limit of {MOST_ROWS:,}. "
            "Audit them a year or a region at a time."
        )
    placed = [
        (first + start, Span(file, start, min(start + size, count)))
        for file, count, first in zip(
            files, counts.tolist(), (counts.cumsum() - counts).tolist(), strict=True
        )
        for start in range(0, count, size)
    ]
    # Spans that start within a quarter of a part go together.
    for _, together in groupby(placed, lambda entry: 4 * entry[0] // size):
        starts, spans = zip(*together, strict=True)
        yield Part(spans, starts[0], starts[-1] + spans[-1].stop - spans[-1].start)


def _scan(reader: Reader, part: Part) -> tuple[Ints, dict[str, pd.DataFrame], bytes]:
    hashes, counts = np.zeros(part.stop - part.start, np.uint64), {}
    for name, cells in sorted(reader.cells(part).items()):
        if cells.dtype == object:
            codes, spellings = pd.factorize(cells)
            own = pd.util.hash_array(spellings, categorize=False)[codes]
            if len(spellings) <= _MOST_SPELLINGS:
                _, first, sizes = np.unique(codes, return_index=True, return_counts=True)
                counts[name] = pd.DataFrame({"row": part.start + first, "n": sizes}, spellings)
        else:  # whole numbers are floats in a part that has a gap
            own = pd.util.hash_array(cells.astype(float) if cells.dtype.kind == "i" else cells)
        hashes = pd.util.hash_array(hashes ^ own)
    return hashes, counts, b"".join(_digest(span.path) for span in part.spans if not span.start)


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _meanings(name: str, counts: list[Any], options: Options, notes: list[str]) -> Any:
    """A part alone could read otherwise: its "male" would never meet the next part's "Male"."""
    if any(each is None for each in counts):
        return None
    found = pd.concat(counts).groupby(level=0).agg({"row": "min", "n": "sum"})
    if len(found) > _MOST_SPELLINGS:
        return None
    votes = np.ceil(found["n"].to_numpy() * min(1, _VOTES / found["n"].sum())).astype(int)
    cells, rows = (np.repeat(v, votes) for v in (found.index.to_numpy(object), found["row"].array))
    typed = _interpreted({name: cells}, np.asarray(rows), options, notes)[name]
    return typed.iloc[votes.cumsum() - 1].set_axis(found.index)


def _interpreted(
    columns: dict[str, Array], rows: Ints, options: Options, notes: list[str]
) -> pd.DataFrame:
    text = tuple(name for name in options.text if name in columns)
    return build_frame(Table(columns, rows + 1, row_word="Row"), replace(options, text=text), notes)
