"""Ask a user's model about rows."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from mutatis.arrays import Floats, Mask
from mutatis.errors import InputError
from mutatis.tables.columns import Column, differ, label, plain_cells
from mutatis.tables.frames import Frame, Series, require_columns, with_cells
from mutatis.tables.outcomes import Outcome, favorable_labels, read_outcome

_NAME = "prediction"
_RECHECKED_ROWS = 20_000


class UserModel:
    """A fitted estimator or a function of a table.

    Attributes
    ----------
    inputs : the columns that it reads, if it names them.
    outcome : its answers for the audited table.
    """

    def __init__(
        self,
        model: Any,
        frame: Frame,
        favorable: Any,
        threshold: float | None,
        lower_is_better: bool,
        *,
        not_inputs: Collection[str],
        perhaps_inputs: Collection[str],
    ) -> None:
        if not (callable(model) or hasattr(model, "predict")):
            raise InputError(
                f"The model is a {type(model).__name__}. Give a fitted estimator with `predict`, "
                "or a function that takes a table."
            )
        self.model, self.decide = model, getattr(model, "predict", model)
        self.inputs, self.takes_array = _inputs(model, frame, not_inputs, perhaps_inputs)
        self.favorable_classes: list[int] = []
        self.takes_pandas = False
        answers = self._series(self._first_answers(frame))
        scored = self._scores(frame, answers, favorable, threshold, lower_is_better)
        self.outcome = scored or read_outcome(answers, favorable, threshold, lower_is_better)
        self._refuse_randomness(frame)

    def __call__(self, frame: Frame) -> Floats:
        if self.favorable_classes:
            return self.outcome.read(self._series(self._probability(frame)))
        return self.outcome.read(self.answers(frame))

    def answers(self, frame: Frame) -> Series:
        """As the model gives them."""
        return self._series(self._call(self.decide, frame))

    def grants(self, frame: Frame) -> Mask:
        """Whether a classifier with favorable classes predicts one of them."""
        return np.isin(self._classes().read(self.answers(frame)), self.favorable_classes)

    def reads(self, frame: Frame, name: str) -> bool:
        """Whether its answers change when one column is put in another order."""
        rows = frame[:_RECHECKED_ROWS]
        column = rows.get_column(name)
        reversed_column = with_cells(column, np.arange(len(rows)), plain_cells(column)[::-1])
        return bool(differ(self(rows), self(rows.with_columns(reversed_column))).any())

    def _first_answers(self, frame: Frame) -> Any:
        """No estimator records its frame library. One that rejects the table's may know pandas."""
        try:
            return self._call(self.decide, frame)
        except InputError:
            if frame.implementation.is_pandas() or self.takes_array:
                raise
        self.takes_pandas = True
        return self._call(self.decide, frame)

    def _scores(
        self, frame: Frame, answers: Series, favorable: Any, threshold: float | None, lower: bool
    ) -> Outcome | None:
        """A classifier's favorable probability, provided a threshold on it gives the decisions."""
        if not (hasattr(self.model, "predict_proba") and hasattr(self.model, "classes_")):
            return None
        classes = self._classes()
        if len(classes.levels) == 1:  # it has no probability of any other answer
            return None
        if len(classes.levels) > 2 and favorable is None:
            if threshold is None and not isinstance(classes.levels[0], str):
                self.decide = lambda rows: np.array([label(c) for c in self.model.predict(rows)])
                return read_outcome(self._series(self._call(self.decide, frame)), None, None, lower)
            return None
        # With a threshold, lower is better speaks of a risk: the probability of class 1 or "yes".
        is_risk = lower and threshold is not None
        if is_risk and favorable is not None:
            raise InputError(
                "A favorable class, a threshold and lower_is_better contradict each other. Give "
                "the favorable class and the least probability of it, without lower_is_better."
            )
        good = favorable_labels(classes, favorable, lower and not is_risk)
        self.favorable_classes = [classes.labels.index(text) for text in good]
        scores = self._probability(frame)
        if threshold is None:
            granted = np.isin(classes.read(answers), self.favorable_classes)
            threshold = _threshold_between(scores[~granted], scores[granted])
        if threshold is None:
            self.favorable_classes = []
            return None
        name = f"the model's probability of {' or '.join(good)}"
        outcome = read_outcome(self._series(scores), None, threshold, is_risk)
        return replace(outcome, column=Column(name, "number"))

    def _classes(self) -> Column:
        return Column(_NAME, "category", tuple(np.asarray(self.model.classes_).tolist()))

    def _probability(self, frame: Frame) -> Floats:
        table = self._call(self.model.predict_proba, frame)
        return table[:, self.favorable_classes].sum(axis=1)

    def _call(self, method: Callable[[Any], Any], frame: Frame) -> Any:
        rows = (
            frame
            if self.inputs is None
            else frame[:, [frame.columns.index(name) for name in self.inputs]]
        )
        given = rows.to_numpy() if self.takes_array else rows.clone().to_native()
        try:
            given = rows.to_pandas() if self.takes_pandas else given
            answers = np.asarray(method(given))
        except Exception as error:
            raise InputError(
                f"The model failed on a {type(given).__module__.split('.')[0]} table: "
                f"{type(error).__name__}: {' '.join(str(error).split())[:300]} "
                "Give it the table as it was trained on, or wrap it in a function that converts."
            ) from error
        if answers.shape[:1] != (len(frame),):
            raise InputError(
                f"The model gave answers of shape {answers.shape} for {len(frame):,} rows. "
                "It must give one answer for each row."
            )
        return answers

    def _series(self, answers: Any) -> Series:
        if answers.size != len(answers):
            raise InputError(
                f"The model gave answers of shape {answers.shape}. "
                "Wrap it in a function that returns one score or decision for each row."
            )
        return nw.from_native(pd.Series(answers.ravel(), name=_NAME), series_only=True)

    def _refuse_randomness(self, frame: Frame) -> None:
        rows = np.arange(len(frame))[::-2][:_RECHECKED_ROWS]
        first, second = self.outcome.values[rows], self(frame[rows])
        noise = 1e-4 * np.nanstd(self.outcome.values) + 1e-6 * np.abs(first)
        changed = differ(first, second) & ~(np.abs(first - second) <= noise)
        if changed.any():
            raise InputError(
                f"Asked twice, the model changed its answer for {changed.sum():,} of {len(rows):,} "
                "rows, so it answers at random or depends on the batch, and flips would mean "
                "nothing. Make it deterministic, or audit its expected score."
            )


def _inputs(
    model: Any, frame: Frame, not_inputs: Collection[str], perhaps_inputs: Collection[str]
) -> tuple[list[str] | None, bool]:
    """The model's columns if they can be known, and whether it takes a bare array."""
    names, count = getattr(model, "feature_names_in_", None), getattr(model, "n_features_in_", None)
    if names is not None:
        require_columns(frame, list(names), "an input of the model")
        return np.asarray(names).tolist(), False
    if count is None:
        return None, False
    for dropped in {*not_inputs, *perhaps_inputs}, set(not_inputs):
        columns = [name for name in frame.columns if name not in dropped]
        if len(columns) == count:
            return columns, True
    raise InputError(
        f"The model takes {count} unnamed columns, and the table does not show which. "
        "Ignore the others, or wrap the model in a function that picks its columns."
    )


def _threshold_between(refused: Floats, granted: Floats) -> float | None:
    highest_refused, lowest_granted = refused.max(initial=-np.inf), granted.min(initial=np.inf)
    if highest_refused < 0.5 <= lowest_granted:
        return 0.5
    if highest_refused >= lowest_granted:
        return None
    return float(min(lowest_granted, max(0.5, np.nextafter(highest_refused, np.inf))))
