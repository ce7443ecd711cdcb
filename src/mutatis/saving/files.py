"""Save and load."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from mutatis.causal.structural import SCM
from mutatis.errors import InputError
from mutatis.files import write_files
from mutatis.saving import causal, counterfactuals, maps, predictors
from mutatis.saving.archive import packed, unpacked
from mutatis.saving.values import UnknownTypeError, decode, encode

LAYOUTS = [*maps.LAYOUTS, *causal.LAYOUTS, *counterfactuals.LAYOUTS, *predictors.LAYOUTS]
_ESTIMATORS = {layout.kind for layout in LAYOUTS if issubclass(layout.kind, BaseEstimator)}


def save(fitted: Any, path: str | Path, *, inputs: Iterable[str | Path] = ()) -> None:
    """Write a fitted predictor, counterfactual or causal model, or map, whole or not at all.

    A predictor's file holds no training row. A counterfactual model's holds every row of the
    columns that it reads, so guard it as you guard the table.

    Parameters
    ----------
    fitted : a fair predictor, a counterfactual model, an SCM or a map
    path : str or Path
        By custom it ends in ".mutatis". A file already there is replaced.
    inputs : iterable of str or Path, default=()
        Files that must not be written over, under any of their names.

    Raises
    ------
    InputError
        If the object is not fitted, or is or holds something that is not part of mutatis.
    """
    write_files({Path(path): as_bytes(fitted)}, inputs=map(Path, inputs))


def as_bytes(fitted: Any) -> bytes:
    """The contents of the file that `save` writes."""
    name = type(fitted).__name__
    if type(fitted) not in _ESTIMATORS:
        raise InputError(
            f"Cannot save a {name}. A mutatis file holds one of mutatis's own fair predictors, "
            "counterfactual or causal models, or maps. Save other objects with joblib."
        )
    if isinstance(fitted, SCM) and fitted.equations:
        raise InputError(
            "Cannot save equations written by hand: a mutatis file holds no code. "
            "Keep them in a Python file."
        )
    try:
        check_is_fitted(fitted)
    except NotFittedError:
        raise InputError(f"This {name} is not fitted. Call fit before saving it.") from None
    return packed(encode(fitted, LAYOUTS))


def load(path: str | Path) -> Any:
    """Read what `save` or `mutatis train` wrote, in this version or an earlier one.

    Raises
    ------
    InputError
        If the file is missing, foreign, damaged, oversized or from a newer version.
    """
    shown = repr(str(path))
    if not Path(path).is_file():
        raise InputError(f"There is no file {shown}. Check the path.")
    try:
        fitted = decode(unpacked(Path(path)), LAYOUTS)
        if type(fitted) not in _ESTIMATORS:
            raise ValueError("it holds no model or map")
    except (InputError, MemoryError, PermissionError):
        raise
    except UnknownTypeError as error:
        raise InputError(
            f"{shown} holds a {error.args[0]!r}, which this mutatis does not know. Upgrade mutatis."
        ) from None
    except Exception as error:  # zip, zlib, JSON and NumPy each have their own
        raise InputError(
            f"{shown} is cut short or damaged ({type(error).__name__}: {error}). "
            "Copy or save it again."
        ) from error
    return fitted
