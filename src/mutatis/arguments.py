"""Checks of plain arguments that several layers share."""

import math
from numbers import Integral
from typing import Any

from mutatis.errors import InputError


def whole_number(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """The value as an int, be it Python's or NumPy's."""
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        limit = f" to {most:,}" if most < math.inf else ""
        raise InputError(f"{name} is {value!r}. Give a whole number from {least}{limit}.")
    return int(value)
