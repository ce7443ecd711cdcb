"""One sheet of a workbook to a grid of cells."""

import io

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from mutatis.errors import InputError
from mutatis.files._cells import Grid, StoredNumber
from mutatis.files._source import check_cells


def read_workbook(data: bytes, sheet: str | int | None) -> Grid:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        chosen = _only_sheet(book) if sheet is None else _named_sheet(book, sheet)
        check_cells(chosen.total_height * chosen.total_width)
        rows = chosen.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(
            f"The file is not a readable workbook ({error}).\n"
            "Unzip it, remove any password or far-off stray cell, or save it again as .xlsx or CSV."
        ) from error
    if not rows:
        raise InputError(f"Sheet {chosen.name!r} is empty. Choose another with --sheet.")
    cells = np.array([[_as_text(cell) for cell in row] for row in rows], dtype=object)
    return Grid(cells, np.arange(1, len(rows) + 1), np.full(len(rows), cells.shape[1]))


def _only_sheet(book: CalamineWorkbook) -> CalamineSheet:
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    filled = [sheet for sheet in (_load(book, name) for name in names) if sheet.height]
    if not filled:
        raise InputError("The workbook is empty. Export the table again.")
    if len(filled) > 1:
        listed = ", ".join(repr(sheet.name) for sheet in filled)
        raise InputError(f"Several sheets hold data: {listed}. Choose one with --sheet.")
    return filled[0]


def _named_sheet(book: CalamineWorkbook, sheet: str | int) -> CalamineSheet:
    names = book.sheet_names
    by_position = {str(position): name for position, name in enumerate(names, 1)}
    name = sheet if isinstance(sheet, str) and sheet in names else by_position.get(str(sheet))
    if name is None:
        listed = ", ".join(map(repr, names))
        raise InputError(f"The workbook has no sheet {sheet!r}. Give --sheet one of {listed}.")
    return _load(book, name)


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return StoredNumber(repr(cell).removesuffix(".0"))
    return str(cell)
