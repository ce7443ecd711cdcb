"""Python values as JSON and arrays, and back. Only the classes in the registry are ever built."""

import datetime as dt
import math
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mutatis.errors import InputError
from mutatis.saving.archive import PLAIN_KINDS, Contents
from mutatis.saving.layout import Layout

# Values that JSON lacks, written as text. A datetime is also a date, so it comes first.
_TEXTS: dict[str, tuple[type, Callable[[str], Any]]] = {
    "float": (float, float),
    "decimal": (Decimal, Decimal),
    "datetime": (dt.datetime, pd.Timestamp),
    "date": (dt.date, dt.date.fromisoformat),
    "time": (dt.time, dt.time.fromisoformat),
    "duration": (dt.timedelta, pd.Timedelta),
}


class UnknownTypeError(LookupError):
    """A file names a type that is not in the registry."""


def encode(root: Any, layouts: Iterable[Layout]) -> Contents:
    by_kind = {layout.kind: layout for layout in layouts}
    arrays: list[NDArray[Any]] = []

    def node(value: Any) -> Any:
        if layout := by_kind.get(type(value)):  # a subclass may behave otherwise, so it is refused
            state = layout.state(value)
            return {"type": layout.name, "state": {key: node(state[key]) for key in state}}
        if isinstance(value, np.ndarray) and value.dtype.kind in PLAIN_KINDS:
            arrays.append(value)
            return {"type": "array", "number": len(arrays) - 1}
        if isinstance(value, np.ndarray):
            dtype = "str" if value.dtype.kind == "U" else "object"
            return {"type": "labels", "dtype": dtype, "items": node(value.tolist())}
        if isinstance(value, Mapping):
            return {"type": "dict", "items": [[node(key), node(value[key])] for key in value]}
        if type(value) is tuple:
            return {"type": "tuple", "items": node(list(value))}
        if isinstance(value, list | range | set | pd.Index | pd.Series):
            return [node(item) for item in value]
        return _scalar(value.item() if isinstance(value, np.generic) else value)

    return Contents(node(root), arrays)


def decode(contents: Contents, layouts: Iterable[Layout]) -> Any:
    by_name = {layout.name: layout for layout in layouts}

    def value(node: Any) -> Any:
        if isinstance(node, list):
            return [value(item) for item in node]
        if not isinstance(node, dict):
            return node
        match node["type"]:
            case "array":
                return contents.arrays[node["number"]]
            case "labels":
                return np.array(value(node["items"]), str if node["dtype"] == "str" else object)
            case "dict":
                return dict(value(node["items"]))
            case "tuple":
                return tuple(value(node["items"]))
            case name if name in _TEXTS:
                return _TEXTS[name][1](node["text"])
            case name if name in by_name:
                state = node["state"]
                return by_name[name].restore({key: value(state[key]) for key in state})
        raise UnknownTypeError(node["type"])

    return value(contents.root)


def _scalar(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    for name, (kind, _) in _TEXTS.items():
        if isinstance(value, kind):
            return {"type": name, "text": str(value)}
    raise InputError(
        f"Cannot save an object that holds a {type(value).__name__}: a mutatis file holds only "
        "mutatis's own parts, and no code. Use a built-in part, or save it with joblib."
    )
