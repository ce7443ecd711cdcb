"""Delimited text to a grid of cells."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import charset_normalizer
import duckdb
import numpy as np

from mutatis.errors import InputError
from mutatis.files._cells import Array, Grid
from mutatis.files._database import database_on
from mutatis.files._source import check_cells

# What spreadsheets export. Among all code pages, a few accents are too little to go on.
_ENCODINGS = [
    *("utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030", "big5"),
]
_SNIFF = """SELECT Delimiter FROM sniff_csv(
    ?, all_varchar = true, null_padding = true, strict_mode = false,
    quote = '"', escape = '"', comment = '')"""
_NOT_A_TABLE = "The file is not CSV text, a workbook or Parquet. Export the table as UTF-8 CSV."
_BLOCK_ROWS = 500


def read_delimited(data: bytes, notes: list[str]) -> Grid:
    stream = io.TextIOWrapper(io.BytesIO(data), _encoding(data, notes))
    try:
        separator = _sniff_separator("".join(islice(filter(str.strip, stream), 200)))
        stream.seek(0)
        return _to_grid(_records(stream, separator), separator)
    except (UnicodeError, duckdb.Error) as error:
        raise InputError(_NOT_A_TABLE) from error


def _encoding(data: bytes, notes: list[str]) -> str:
    # Valid UTF-8 needs no guess, and a guess can go wrong: one euro sign passes for Japanese.
    with suppress(UnicodeDecodeError):
        if "\0" not in data.decode()[:4]:
            return "utf-8-sig"
    match = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(_NOT_A_TABLE)
    if not match.encoding.startswith("utf"):
        notes.append(f"Read the text as {match.encoding}; if accents look wrong, save as UTF-8.")
    return match.encoding


def _sniff_separator(sample: str) -> str:
    if not sample:
        raise InputError("The file is empty. Export the table again.")
    # Quoted text, and the commas of numbers and prose, say nothing about the separator.
    sample = re.sub(r'"[^"]*"|"|(?<=\d),(?=\d)|, ', "0", sample)
    # Nor does a mark that most lines lack, though the sniffer would pad them all to fit it.
    lines = sample.splitlines()
    for mark in ";|\t":
        if 2 * sum(mark in line for line in lines) < len(lines):
            sample = sample.replace(mark, "0")
    with database_on(sample.encode()) as (connection, path):
        separator = str(connection.execute(_SNIFF, [path]).fetchall()[0][0])
    return separator if separator in sample else ","


def _records(stream: io.TextIOBase, separator: str) -> Iterator[tuple[int, list[str]]]:
    # The csv module, unlike DuckDB, tells each record's line and length, which errors name.
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {line} has a quoted cell that does not end properly ({error}).\n"
            "Close the quote just before the separator, and double any quote inside it."
        ) from error


def _to_grid(records: Iterator[tuple[int, list[str]]], separator: str) -> Grid:
    # NumPy strings take a quarter of the memory of Python's, so rows are packed as they come.
    blocks: list[Array] = []
    lines: list[int] = []
    widths: list[int] = []
    width = 1
    while block := list(islice(records, _BLOCK_ROWS)):
        lines += [line for line, _ in block]
        widths += [len(row) for _, row in block]
        width = max(width, *widths[-len(block) :])
        check_cells(len(lines) * width)
        rows = [row + [""] * (width - len(row)) if len(row) < width else row for _, row in block]
        blocks.append(np.array(rows, dtype=np.dtypes.StringDType()))
    cells = np.zeros((len(lines), width), dtype=np.dtypes.StringDType())
    while blocks:
        packed = blocks.pop()
        start = len(blocks) * _BLOCK_ROWS
        cells[start : start + len(packed), : packed.shape[1]] = packed
    return Grid(cells, np.array(lines), np.array(widths), separator == ",")
