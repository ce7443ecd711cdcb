"""Find a value that the user gives among a column's levels."""

from collections.abc import Sequence
from typing import Any

from mutatis.tables.columns import label

_TRUTHS = {"true": True, "false": False, "1": True, "0": False}


def label_among(value: Any, labels: Sequence[str]) -> str:
    """True and 1 are the same value, whichever of them the column holds."""
    text = label(value)
    if text in labels or (truth := _TRUTHS.get(text.lower())) is None:
        return text
    return next((each for each in (str(truth), str(int(truth))) if each in labels), text)
