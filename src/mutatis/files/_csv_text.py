"""CSV in which text stays text when a spreadsheet opens it."""

import re
from numbers import Number
from typing import Any

import narwhals as nw
from narwhals.typing import IntoDataFrame

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# Semicolons and tabs too: a spreadsheet may split on them and so start a cell mid-text.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_BLOCK_ROWS = 50_000


def csv_text(frame: IntoDataFrame) -> str:
    """Render a frame as CSV that is safe to open in a spreadsheet.

    Parameters
    ----------
    frame : DataFrame
        Any eager frame that narwhals supports. A pandas index is not written.

    Returns
    -------
    text : str
        Text cells and names that start like a formula get a leading apostrophe. Numbers keep
        every digit, and missing values are empty.

    Examples
    --------
    >>> import pandas as pd
    >>> print(csv_text(pd.DataFrame({"note": ["=1+1", None], "gap": [-0.5, 2.0]})), end="")
    note,gap
    '=1+1,-0.5
    ,2.0
    """
    table = nw.from_native(frame, eager_only=True)
    table = table.with_columns(
        *(c.dt.to_string("%Y-%m-%d") for c in table.iter_columns() if _is_days(c))
    )
    blocks = [",".join(_text_field(str(name)) for name in table.columns)]
    for start in range(0, len(table), _BLOCK_ROWS):
        columns = [_fields(column) for column in table[start : start + _BLOCK_ROWS].iter_columns()]
        # A lone empty field is quoted, or readers would skip its row as blank.
        blocks.append("\n".join(",".join(row) or '""' for row in zip(*columns, strict=True)))
    return "\n".join(blocks) + "\n"


def _is_days(column: nw.Series[Any]) -> bool:
    """Dates are read as times at midnight, and should go back as the dates they were."""
    if not isinstance(column.dtype, nw.Datetime) or column.dtype.time_zone:
        return False
    times = column.drop_nulls().to_numpy()
    return bool((times == times.astype("datetime64[D]")).all())


def _fields(column: nw.Series[Any]) -> list[str]:
    values = column.to_list()
    if column.dtype.is_numeric() or column.dtype.is_boolean():
        fields = list(map(str, values))
    elif set(map(type, values)) == {str}:
        fields = list(map({value: _text_field(value) for value in set(values)}.__getitem__, values))
    else:
        fields = [str(v) if _is_number(v) else _text_field(str(v)) for v in values]
    missing = column.is_null()
    if column.dtype.is_float():
        missing = missing | column.is_nan().fill_null(False)
    for row in missing.arg_true().to_list():
        fields[row] = ""
    return fields


def _is_number(value: object) -> bool:
    return type(value) is not str and isinstance(value, Number)


def _text_field(text: str) -> str:
    if text.startswith(_FORMULA_STARTS):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
