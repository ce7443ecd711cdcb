"""What happened to each person, and which way is good."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

import narwhals as nw
import numpy as np

from mutatis.arrays import Floats, Ints, Mask
from mutatis.errors import InputError
from mutatis.tables.columns import Column, describe, label_among
from mutatis.tables.frames import Series, as_list, listing, suggestion

OutcomeKind = Literal["score", "decision", "amount", "classes"]

MOST_CLASSES = 20
_GOOD_NEWS = {"1", "true", "yes", "y", "approved", "accepted", "admitted", "granted", "hired"}
_BAD_NEWS = {"0", "-1", "false", "no", "n", "denied", "declined", "refused", "rejected"}


@dataclass(frozen=True)
class Outcome:
    """Scores and amounts as they are, decisions as 0 or 1, classes as positions among levels."""

    kind: OutcomeKind
    column: Column
    values: Floats
    threshold: float | None = None
    favorable: tuple[str, ...] = ()
    lower_is_better: bool = False

    def take(self, rows: Ints) -> "Outcome":
        return replace(self, values=self.values[rows])

    def read(self, series: Series) -> Floats:
        """More outcomes of the same kind."""
        cells = self.column.read(series)
        if self.threshold is not None and series.dtype == nw.Float32:
            # In single precision 0.7 is 0.69999999, and still meant to reach 0.7.
            return np.where(cells == float(np.float32(self.threshold)), self.threshold, cells)
        if self.kind != "decision":
            return cells
        good = [self.column.labels.index(text) for text in self.favorable]
        return np.where(np.isnan(cells), np.nan, np.isin(cells, good))

    @property
    def has_verdicts(self) -> bool:
        return self.kind in ("score", "decision")

    def is_favorable(self, values: Floats) -> Mask:
        if self.threshold is None:
            return values >= 0.5
        return values < self.threshold if self.lower_is_better else values >= self.threshold

    def measure(self, values: Floats) -> Floats:
        """What a group's mean is taken of: being favoured, or else the values themselves."""
        return self.is_favorable(values).astype(np.float64) if self.kind == "score" else values

    @property
    def meaning(self) -> str:
        name = self.column.name
        if self.threshold is not None:
            side = "below" if self.lower_is_better else "at least"
            return f"{name} is {side} {self.threshold:g}"
        return f"{name} is {' or '.join(self.favorable)}" if self.favorable else str(name)


def read_outcome(
    series: Series, favorable: Any, threshold: float | None, lower_is_better: bool
) -> Outcome:
    if favorable is not None and threshold is not None:
        raise InputError(
            "Both a favorable value and a threshold were given. "
            "Give the first for a decision, or the second for a score."
        )
    if threshold is not None:
        if not isinstance(threshold, Real) or not np.isfinite(threshold):
            raise InputError(f"The threshold is {threshold!r}. Give a finite number.")
        column = Column(series.name, "number")
        score = Outcome("score", column, np.empty(0), float(threshold), (), lower_is_better)
        return replace(score, values=score.read(series))
    column = describe(series)
    values = column.read(series)
    count = len(np.unique(values[~np.isnan(values)]))
    if not count:
        raise InputError(f"The outcome {series.name!r} is empty. Choose another column.")
    if count == 1 and (blanks := np.isnan(values).sum()):
        raise InputError(
            f"The outcome {series.name!r} has one value and {blanks:,} empty cells, which may "
            "stand for the other decision. Write that decision in, or drop those rows."
        )
    if favorable is None and count > 2:
        if column.kind == "number":
            return Outcome("amount", column, values, lower_is_better=lower_is_better)
        if column.kind not in ("category", "ordered") or count > MOST_CLASSES:
            raise InputError(
                f"The outcome {series.name!r} is no number, and has {count:,} different values. "
                f"Give numbers, at most {MOST_CLASSES} classes, or the favorable value."
            )
        return Outcome("classes", column, values)
    column = describe(series, categorical=True)
    good = favorable_labels(column, favorable, lower_is_better)
    absent = tuple(text for text in good if text not in column.labels)
    column = replace(column, levels=column.levels + absent)
    decision = Outcome("decision", column, np.empty(0), favorable=good)
    return replace(decision, values=decision.read(series))


def favorable_labels(column: Column, favorable: Any, lower_is_better: bool) -> tuple[str, ...]:
    """The levels that the user named or, among labels such as 0/1 and yes/no, the evident one."""
    labels = column.labels
    if favorable is not None:
        return tuple(_matching_label(column, value) for value in as_list(favorable))
    good = [text for text in labels if text.casefold() in _GOOD_NEWS]
    bad = [text for text in labels if text.casefold() in _BAD_NEWS]
    if len(good) > 1 or len(bad) > 1 or len(good) + len(bad) < len(labels):
        raise InputError(
            f"Which value of {column.name!r} is the favorable one: {listing(labels)}? "
            "Say so with favorable=, or --favorable on the command line."
        )
    if lower_is_better:
        return (bad[0] if bad else "0",)
    return (good[0] if good else "1",)


def _matching_label(column: Column, value: Any) -> str:
    text = label_among(value, column.labels)
    # With a single level, everyone may simply have been refused.
    if text in column.labels or len(column.labels) == 1:
        return text
    raise InputError(
        f"{column.name!r} never has the favorable value {text!r}. {suggestion(text, column.labels)}"
    )
