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
        raise MissingExtraError(
            f"This needs {library}, of the extra mutatis[{_EXTRAS[library]}]. "
            f"Install it with: pip install {library}"
        ) from error
