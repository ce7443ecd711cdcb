"""Which rows of a grid are the names, which are data, and which are decoration."""

import re
from collections import Counter

import numpy as np

from mutatis.errors import InputError
from mutatis.files._cells import BLANKS, Array, Grid, Table, is_missing, quote, tidy
from mutatis.files._numbers import looks_numeric

Row = list[str]

_TOP_ROWS = 60
_TOTAL = re.compile(
    r"((grand|sub|overall) ?)?(totals?|sum|summe|gesamt|totale|totaal|average|mean)"
    r"( général| general)? ?:?",
    re.IGNORECASE,
)
_SUBTOTAL = re.compile(r"(sub[- ]?total|zwischensumme|sous-total)\b.*", re.IGNORECASE)
_BRACKETED = re.compile(r"\(\D*\)|\[\D*\]")


def find_table(grid: Grid, notes: list[str], need_names: bool = True) -> Table:
    rows = _filled_rows(grid)
    if not len(rows):
        raise InputError("The file is empty. Export the table again.")
    top = [_row(grid, row) for row in rows[:_TOP_ROWS]]
    if not need_names and _is_point(top[0]):
        columns = {f"axis {k + 1}": grid.cells[rows, k] for k in range(grid.widths[rows].max())}
        return Table(columns, grid.lines[rows], grid.comma_separated)
    start = _find_header(top, rows)
    header, names, body = rows[start], top[start], rows[start + 1 :]
    if start:
        notes.append(
            f"Skipped {_count(start, 'row')} above the names on line {grid.lines[header]}."
        )
    if len(body) and (blank := body[-1] - header - len(body)):
        notes.append(f"Skipped {_count(blank, 'blank row')}.")
    if _is_units_row(top[start + 1 :]):
        notes.append(f"Skipped the units on line {grid.lines[body[0]]}.")
        body = body[1:]
    body = _drop_repeated_names(grid, header, _drop_footer(grid, body, names, notes), notes)
    body = _drop_subtotals(grid, body, notes)
    if not len(body):
        raise InputError("The file has column names but no rows. Export the table again.")
    _check_widths(grid, header, body)
    columns = _name_columns(grid, header, body, notes, need_names)
    return Table(columns, grid.lines[body], grid.comma_separated)


def check_names(names: list[str], place: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{place} names {count} columns {name!r}. Give each its own name.")


def _row(grid: Grid, row: int) -> Row:
    return [tidy(cell) for cell in grid.cells[row].tolist()]


def _filled(row: Row) -> Row:
    return [cell for cell in row if cell]


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _has_text(cells: Array) -> Array:
    return np.array([bool(cell.strip(BLANKS)) for cell in cells.tolist()], dtype=bool)


def _filled_rows(grid: Grid) -> Array:
    blank = np.arange(len(grid.cells))
    for column in grid.cells.T:
        blank = blank[~_has_text(column[blank])]
    return np.delete(np.arange(len(grid.cells)), blank)


def _find_header(top: list[Row], rows: Array) -> int:
    """Return the first row of `top` that is not a title, export details or group names."""
    sizes = [len(_filled(row)) for row in top]
    usual = sorted(sizes)[len(sizes) // 2]
    start = 0
    for index in range(1, len(top) - 1):
        above = top[index - 1]
        is_wider = max(sizes[:index]) < sizes[index] >= usual
        is_title = sizes[index - 1] == 1 and (bool(above[0]) or sizes[index] > 2)
        is_apart = rows[index] - rows[index - 1] > 1
        if is_wider and is_title and max(sizes[:index]) == 1 and not _has_numbers(top[index]):
            start = index
        elif _could_be_names(top[index], top[index + 1 :]):
            # Years or codes can be names, but only words over numbers show that a row is one.
            heads_numbers = any(top[index][i] for i in _number_columns(top[index + 1 :]))
            is_groups = len(set(_filled(above))) < sizes[index] and index <= start + 1
            if (is_wider and is_apart) or (heads_numbers and (is_wider or is_groups)):
                start = index
        elif is_wider and is_title and is_apart:
            start = index
    return start


def _is_point(row: Row) -> bool:
    """Numbers alone, unless they are the 0, 1, 2 with which pandas names an array's columns."""
    cells = _filled(row)
    return all(map(looks_numeric, cells)) and cells != list(map(str, range(len(cells))))


def _has_numbers(row: Row) -> bool:
    return any(map(looks_numeric, row))


def _could_be_names(row: Row, below: list[Row]) -> bool:
    return not _has_numbers(row) and not any(
        cell and (is_missing(cell) or any(other[i] == cell for other in below))
        for i, cell in enumerate(row)
    )


def _number_columns(rows: list[Row]) -> list[int]:
    columns = [_filled(list(column)) for column in zip(*rows, strict=True)]
    return [i for i, cells in enumerate(columns) if 2 * sum(map(looks_numeric, cells)) > len(cells)]


def _is_units_row(rows: list[Row]) -> bool:
    if len(rows) < 2 or not _could_be_names(rows[0], rows[1:]):
        return False
    labelled = {i: cell for i, cell in enumerate(rows[0]) if cell}
    numeric = set(_number_columns(rows[1:]))
    if all(map(_BRACKETED.fullmatch, labelled.values())):
        return bool(numeric & labelled.keys())
    # A person's row with a dirty number would have its other cells filled too.
    has_digits = any(re.search("[0-9]", cell) for cell in labelled.values())
    has_blank_text = any(cell and i not in numeric for i, cell in enumerate(rows[1]))
    return labelled.keys() <= numeric and (has_blank_text or len(labelled) > 1) and not has_digits


def _drop_footer(grid: Grid, body: Array, names: Row, notes: list[str]) -> Array:
    while len(body) > 1 and len(_filled(names)) > 1:
        row = _row(grid, body[-1])
        label, *rest = _filled(row)
        is_total = _TOTAL.fullmatch(label) and rest and all(map(looks_numeric, rest))
        is_remark = not rest and body[-1] - body[-2] > 1 and " " in label
        if not (is_total or is_remark) or (grid.cells[body[:-1], row.index(label)] == label).any():
            break
        notes.append(
            f"Skipped the {'totals' if rest else 'remark'} on line {grid.lines[body[-1]]}."
        )
        body = body[:-1]
    return body


def _drop_subtotals(grid: Grid, body: Array, notes: list[str]) -> Array:
    """A bare "Total" can be somebody's value, so it needs an empty cell where nobody has one."""
    sure, doubtful = [], []
    for index in np.flatnonzero(["total" in s or "summe" in s for s in _labels(grid, body)]):
        row = _row(grid, body[index])
        label, *rest = _filled(row)
        if not index or not rest or not all(map(looks_numeric, rest)):
            continue
        above = _row(grid, body[index - 1])[row.index(label)].lower()
        if _SUBTOTAL.fullmatch(label) or label.lower() in (f"{above} total", f"total {above}"):
            sure.append(index)
        elif _TOTAL.fullmatch(label):
            doubtful.append(index)
    if doubtful:
        totals, others = body[doubtful], np.delete(body, sure + doubtful)
        if any(not _has_text(c[totals]).any() and _has_text(c[others]).all() for c in grid.cells.T):
            sure += doubtful
    if sure:
        first = grid.lines[body[min(sure)]]
        notes.append(f"Skipped {_count(len(sure), 'row')} of totals, from line {first}.")
    return np.delete(body, sure)


def _labels(grid: Grid, rows: Array) -> list[str]:
    """The first cell that each row fills, in lower case."""
    labels, waiting = np.full(len(rows), "", object), np.arange(len(rows))
    for column in grid.cells.T:
        labels[waiting] = cells = column[rows[waiting]]
        waiting = waiting[~_has_text(cells)]
    return [label.lower() for label in labels]


def _drop_repeated_names(grid: Grid, header: int, body: Array, notes: list[str]) -> Array:
    """Files joined end to end repeat their names."""
    repeats = body
    for column in grid.cells.T:
        repeats = repeats[column[repeats] == column[header]]
    if not len(repeats) or grid.cells.shape[1] == 1:
        return body
    notes.append(f"Skipped {_count(len(repeats), 'row')} repeating the column names.")
    return np.setdiff1d(body, repeats)


def _check_widths(grid: Grid, header: int, body: Array) -> None:
    named = max(i for i, name in enumerate(_row(grid, header)) if name) + 1
    ragged = grid.widths[body] < named
    for column in grid.cells.T[grid.widths[header] :]:
        ragged |= _has_text(column[body])
    if ragged.any():
        row = body[ragged.argmax()]
        raise InputError(
            f"Line {grid.lines[row]} has {_count(grid.widths[row], 'cell')}, but line "
            f"{grid.lines[header]} names {_count(named, 'column')}.\n"
            "Add or remove cells, and put quotes around any cell that holds the separator."
        )


def _name_columns(
    grid: Grid, header: int, body: Array, notes: list[str], need_names: bool
) -> dict[str, Array]:
    names, place = _row(grid, header), f"Line {grid.lines[header]}"
    if need_names and all(map(looks_numeric, _filled(names))):
        raise InputError(f"{place} holds numbers, not column names. Add a row of names above it.")
    # A slice shares the grid's memory.
    rows = slice(body[0], body[-1] + 1) if body[-1] - body[0] + 1 == len(body) else body
    columns = []
    for position, name in enumerate(names):
        cells = grid.cells[rows, position]
        if not name and (filled := _has_text(cells)).any():
            if position:
                raise InputError(
                    f"{place} has no name for column {position + 1}, which holds "
                    f"{quote(cells[filled.argmax()])} on line {grid.lines[body[filled.argmax()]]}."
                    "\nName the column or delete it."
                )
            name = "column_1"  # pandas and R write their row labels like this.
            notes.append(f"Named the unnamed first column {name!r}.")
        if name:
            columns.append((str(name), cells))
    check_names([name for name, _ in columns], place)
    return dict(columns)
