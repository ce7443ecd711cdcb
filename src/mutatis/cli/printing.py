"""What every command prints in the same way."""

import sys
from collections.abc import Iterable
from pathlib import Path


def show(*lines: str) -> None:
    print(*map(_printable, lines), sep="\n")


def note(*lines: str) -> None:
    for line in lines:
        print(_printable(line), file=sys.stderr)


def wrote_files(folder: Path, names: Iterable[str]) -> None:
    """The last line of a command that fills a folder. The first file's path can be clicked."""
    from mutatis.formats import joined

    first, *others = names
    beside = f", with {joined(others)} beside it" if others else ""
    show("", f"Wrote {folder / first}{beside}.")


def wrote_rows(file: Path, count: int) -> None:
    show("", f"Wrote {file}, with {count:,} row{'s' * (count != 1)}.")


def _printable(line: str) -> str:
    from mutatis.formats import printable  # it imports NumPy, which --help does without

    return printable(line)
