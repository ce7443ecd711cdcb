"""Read what scikit-learn passes as X and y."""

from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from mutatis.arrays import Ints
from mutatis.errors import InputError
from mutatis.tables.frames import Frame, as_frame, frame_like

GIVEN_GROUP = "sensitive_features"


class Examples(NamedTuple):
    frame: Frame
    targets: NDArray[Any]

    def take(self, rows: Ints) -> "Examples":
        return Examples(self.frame[rows], self.targets[rows])


def is_table(data: Any) -> bool:
    return bool(nw.dependencies.is_into_dataframe(data))


def read_table(data: Any) -> Frame:
    """An array's columns are named by their positions."""
    if is_table(data):
        return as_frame(data)
    cells = check_array(data, dtype=None, ensure_all_finite="allow-nan", input_name="X")
    return as_frame(pd.DataFrame(cells).infer_objects())


def read_examples(data: Any, y: Any, sensitive_features: Any, *, are_classes: bool) -> Examples:
    frame = read_table(data)
    if len(frame) < 2:
        raise InputError(f"X has n_samples = {len(frame)}. Give rows from two groups or more.")
    try:
        targets = _targets(y, are_classes)
    except ValueError as error:
        raise InputError(f"y cannot be used: {error}") from None
    _require_length("y", targets, frame)
    if sensitive_features is not None:
        groups = column_or_1d(np.asarray(sensitive_features, object), input_name=GIVEN_GROUP)
        _require_length(GIVEN_GROUP, groups, frame)
        groups = np.where(pd.isna(groups), None, groups)
        frame = frame.with_columns(as_frame(frame_like(frame, {GIVEN_GROUP: groups}))[GIVEN_GROUP])
    return Examples(frame, targets)


def _targets(y: Any, are_classes: bool) -> NDArray[Any]:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None.")
    targets = column_or_1d(np.asarray(y), warn=True)
    if (gaps := np.flatnonzero(pd.isna(targets))).size:
        raise ValueError(f"it is missing (NaN) in row {gaps[0]}. Drop the rows that lack it.")
    kind = None if are_classes else np.float64
    targets = check_array(targets, ensure_2d=False, dtype=kind, input_name="y")
    if are_classes:
        check_classification_targets(targets)
    return targets


def _require_length(name: str, values: NDArray[Any], frame: Frame) -> None:
    if len(values) != len(frame):
        raise InputError(
            f"X has {len(frame):,} rows and {name} has {len(values):,}. Give one for each row."
        )
