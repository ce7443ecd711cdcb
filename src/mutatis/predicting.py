"""Apply a saved model to a table: the work of `mutatis predict`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mutatis.errors import InputError
from mutatis.learning.estimators import FairEstimator
from mutatis.saving import load
from mutatis.tables.codes import LevelCode, NumberCode
from mutatis.tables.columns import UNSEEN, Column, describe, label
from mutatis.tables.frames import as_frame, as_list, listing, require_columns


class Predictions(NamedTuple):
    table: pd.DataFrame
    notes: list[str]  # about cells of a kind that the model never learnt from


def load_estimator(path: Path) -> FairEstimator:
    model = load(path)
    if not isinstance(model, FairEstimator):
        raise InputError(
            f"{str(path)!r} holds a {type(model).__name__}, which predicts nothing. "
            "Give a model written by `mutatis train`."
        )
    return model


def coded_columns(model: FairEstimator) -> list[str]:
    """The inputs that were read as text in training, whatever they looked like."""
    return [
        column.name
        for column in _input_columns(model)
        if column.name in as_list(model.categorical)
        and any(isinstance(level, str) for level in column.levels)
    ]


def predict(model: FairEstimator, table: pd.DataFrame, id: str | None = None) -> Predictions:
    """A row for each row: its position, its identifier, the prediction and any probabilities."""
    predictor, inputs = model.predictor_, model.predictor_.inputs
    require_columns(as_frame(table), inputs.names, "an input of the model")
    rows = table.copy(deep=False)
    for column in _input_columns(model):
        _check_kind(table[column.name], column)
        if column.levels:
            rows[column.name] = _respelled(table[column.name], column)
    answers = pd.DataFrame({"row": np.arange(len(rows)), "prediction": predictor.predict(rows)})
    if predictor.classes is not None:
        names = [f"probability_{label(name)}" for name in predictor.classes]
        answers[names] = predictor.predict_proba(rows)
    if id is not None:
        answers.insert(1, "id" if id in answers else id, table[id].array)
    coded = zip(inputs.columns, inputs.codes, strict=True)
    return Predictions(answers, [note for pair in coded for note in _notes(rows, *pair)])


def _input_columns(model: FairEstimator) -> list[Column]:
    inputs = model.predictor_.inputs
    return [*inputs.columns, *(inputs.groups.columns if inputs.groups else [])]


def _respelled(cells: pd.Series, column: Column) -> pd.Series:
    """Each file keeps its own commonest spelling of a level, which may not be the model's."""
    spellings = {text.casefold(): text for text in column.labels}
    changes = {
        cell: spellings[label(cell).casefold()]
        for cell in cells.dropna().unique()
        if label(cell) not in column.labels and label(cell).casefold() in spellings
    }
    return cells.astype(object).replace(changes) if changes else cells


def _check_kind(cells: pd.Series, column: Column) -> None:
    """A date and a number would each be taken for the other without a word."""
    if column.kind in ("category", "ordered") or cells.isna().all():
        return
    found = describe(as_frame(cells.to_frame()).get_column(column.name)).kind
    if found not in (column.kind, "category"):  # text is refused later, with the cell at fault
        raise InputError(
            f"Column {column.name!r} holds {found}s, such as {cells.dropna().iloc[0]}, and held "
            f"{column.kind}s in training. Write them as {column.kind}s."
        )


def _notes(rows: pd.DataFrame, column: Column, code: NumberCode | LevelCode) -> Iterator[str]:
    values = column.read(as_frame(rows).get_column(column.name))
    is_number = isinstance(code, NumberCode)
    effect = "They get the training mean." if is_number else "They count as no known level."
    if not is_number and (unseen := values == UNSEEN).any():
        levels = listing(map(label, rows[column.name][unseen].unique()), 3)
        yield (
            f"{column.name!r} has levels that the model never saw ({levels}) in {unseen.sum():,} "
            f"of {len(rows):,} rows. {effect}"
        )
    if (gaps := np.isnan(values)).any() and not _knows_gaps(code):
        yield (
            f"{column.name!r} is missing in {gaps.sum():,} of {len(rows):,} rows, and never was in "
            f"training. {effect}"
        )


def _knows_gaps(code: NumberCode | LevelCode) -> bool:
    if isinstance(code, NumberCode):
        return code.has_gaps
    return not np.array_equal(*code.encode(np.array([np.nan, UNSEEN])))
