"""From a user's table to a study."""

from typing import Any, NamedTuple

import numpy as np

from mutatis.arrays import Ints
from mutatis.causal.effects.study import Study
from mutatis.causal.effects.terms import expand
from mutatis.errors import InputError
from mutatis.tables import screening
from mutatis.tables.columns import Column, describe, label_among
from mutatis.tables.frames import Frame, Series, as_list, listing, suggestion
from mutatis.tables.limits import MOST_ROWS, check_size
from mutatis.tables.outcomes import Outcome, read_outcome
from mutatis.tables.population import Population
from mutatis.tables.roles import Roles

_TREATED = {"1", "true", "yes", "y", "treated", "treatment", "exposed"}
_CONTROL = {"0", "-1", "false", "no", "n", "control", "untreated", "unexposed", "placebo"}
_REASONS = {"unknown group": "missing treatment", "group not compared": "another treatment"}


class Reading(NamedTuple):
    study: Study
    outcome: str  # in words
    columns: dict[str, str]
    left_out: dict[str, int]


def group_labels(series: Series, treated: Any, control: Any) -> tuple[str, str]:
    """The values that mark the controls and the treated, from those given or evident."""
    column = describe(series, categorical=True)
    labels = [text for text in column.labels if text.strip()]
    if len(labels) < 2 or (len(labels) > 2 and (treated is None or control is None)):
        raise InputError(
            f"The treatment {series.name!r} has {len(labels):,} different values "
            f"({listing(labels)}). It needs two. Among more, name the two to compare with "
            "treated= and control=, or --treated and --control on the command line."
        )
    if treated is None and control is None:
        words = [text.strip().casefold() for text in labels]
        if not (_TREATED.intersection(words) and _CONTROL.intersection(words)):
            raise InputError(
                f"Which value of {series.name!r} marks the treated: {listing(labels)}? "
                "Say so with treated=, or --treated on the command line."
            )
        treated = labels[words[1] in _TREATED]
    first, second = (_find(series.name, value, labels) for value in (control, treated))
    if first == second:
        raise InputError(f"{first!r} is given as both treated and control. Name two values.")
    rest = next((text for text in labels if text not in (first, second)), "")
    return first or rest, second or rest


def _find(name: str, value: Any, labels: list[str]) -> str | None:
    if value is None:
        return None
    if (text := label_among(value, labels)) not in labels:
        raise InputError(f"The treatment {name!r} is never {text!r}. {suggestion(text, labels)}")
    return text


def read_study(
    frame: Frame, roles: Roles, outcome: str, favorable: Any, counts: str | None
) -> Reading:
    """`roles.compare` holds the labels of the controls and the treated."""
    origins = _repeated_rows(frame, counts)
    frame = frame[origins] if counts else frame
    measured = _read_outcome(frame.get_column(outcome), favorable)
    others = {"outcome": outcome, "counts": counts}
    population = Population(frame, roles, other_roles=others, outcome=measured.values)
    _check_covariates(population, roles)
    treated = population.people.group == population.groups.names.index(as_list(roles.compare)[1])
    study = Study(
        origins[population.rows],
        treated,
        measured.values[population.rows],
        measured.kind == "decision",
        *expand(population),
        roles.random_state,
    )
    uses = {
        name: "treatment" if use == "group" else use.replace("among the features", "adjusted for")
        for name, use in population.uses.items()
    }
    uses |= {column.name: "adjusted for" for column in population.encoder.columns}
    left_out = {_REASONS.get(why, why): n for why, n in population.skipped.items() if n}
    return Reading(study, measured.meaning, uses, left_out)


def _repeated_rows(frame: Frame, counts: str | None) -> Ints:
    if counts is None:
        check_size(frame)
        return np.arange(len(frame))
    values = Column(counts, "number").read(frame.get_column(counts))
    if not (valid := (values >= 0) & (values % 1 == 0)).all():
        raise InputError(
            f"The count in row {valid.argmin()} of {counts!r} is {values[valid.argmin()]}. "
            "Counts must be whole numbers from 0."
        )
    if not 2 <= values.sum() <= MOST_ROWS:
        raise InputError(
            f"The counts in {counts!r} add up to {values.sum():,.0f}. "
            f"Give between 2 and {MOST_ROWS:,} people."
        )
    return np.repeat(np.arange(len(frame)), values.astype(np.int64))


def _read_outcome(series: Series, favorable: Any) -> Outcome:
    if favorable is None and (column := describe(series)).kind == "number":
        values = column.read(series)
        found = np.unique(values[~np.isnan(values)])
        if len(found) == 2 and found.tolist() != [0, 1]:  # two amounts are amounts all the same
            return Outcome("amount", column, values)
    outcome = read_outcome(series, favorable, None, False)
    if outcome.kind == "classes":
        raise InputError(
            f"The outcome {series.name!r} is no number, and has the values "
            f"{listing(outcome.column.labels)}. Name the one whose rate matters with favorable=, "
            "or --favorable on the command line."
        )
    return outcome


def _check_covariates(population: Population, roles: Roles) -> None:
    for name, use in population.uses.items():
        # An audit leaves such a column out. Here it may be the very reason for the treatment.
        if use == "left out: restates the group":
            raise InputError(
                f"The groups do not overlap: {name!r} alone tells who is treated. If it only "
                "restates the treatment, ignore it. If it decided the treatment, the table cannot "
                "tell their effects apart."
            )
    for column, cells in zip(population.encoder.columns, population.people.values.T, strict=True):
        undeclared = column.kind == "category" and column.name not in as_list(roles.categorical)
        if undeclared and screening.reason_to_leave_out(column, cells, trusted=False):
            raise InputError(
                f"Column {column.name!r} has {len(column.levels):,} different values in "
                f"{len(cells):,} rows, too many to compare within. Merge them, or do not adjust "
                "for it."
            )
