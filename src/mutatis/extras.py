"""Import the optional libraries on first use."""

from importlib import import_module
from typing import Any

from mutatis.errors import MutatisError

_EXTRAS = {"distributed": "cluster", "lightgbm": "boost", "torch": "neural", "trimesh": "shapes"}


class MissingExtraError(MutatisError, ImportError):
    """An optional library is not installed."""


def require(library: str) -> Any:
    try:
        return import_module(library)
    except ImportError as error:
        extra = _EXTRAS[library]
        raise MissingExtraError(
            f"This needs {library}, of the extra mutatis[{extra}]. Install it with "
            f'`pip install {library}`, or in a clone of mutatis with `pip install ".[{extra}]"`.'
        ) from error
