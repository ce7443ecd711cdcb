"""From a table with an outcome column to a chosen fair model: the work of `mutatis train`."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mutatis.counterfactuals import CounterfactualModel
from mutatis.counterfactuals.methods import counterfactual_model
from mutatis.errors import InputError
from mutatis.files import csv_text, write_files
from mutatis.learning import FairClassifier, FairRegressor, Frontier, FrontierPoint, frontier
from mutatis.learning.directions import FEWEST_IN_GROUP, FairDirections, fair_directions
from mutatis.learning.frontiers import STRENGTHS
from mutatis.learning.settings import require_amount
from mutatis.report.frontier_figure import frontier_figure
from mutatis.report.frontier_text import Context, frontier_text
from mutatis.saving import as_bytes
from mutatis.tables.columns import Column
from mutatis.tables.frames import Frame, as_frame
from mutatis.tables.limits import check_size
from mutatis.tables.outcomes import MOST_CLASSES, Outcome, favorable_labels, read_outcome
from mutatis.tables.population import Population

FILES = "model.mutatis", "frontier.csv", "frontier.png"
DEFAULT_MAX_LOSS = 0.01
FEWEST_IN_A_PART = 10


@dataclass(frozen=True)
class Choice:
    """Which model of the frontier to keep: one strength, or the fairest within a loss."""

    strength: float | None = None
    max_loss: float | None = None
    by: str = "flips"

    def __post_init__(self) -> None:
        if self.strength is not None and self.max_loss is not None:
            raise InputError("Both --strength and --max-loss were given. Choose one.")
        require_amount("--strength", self.strength or 0)
        require_amount("--max-loss", self.max_loss or 0)

    def strengths(self) -> list[float]:
        return sorted({*STRENGTHS, self.strength or STRENGTHS[0]})

    @property
    def allowed_loss(self) -> float | None:
        """None if the strength decides."""
        return DEFAULT_MAX_LOSS if self.strength is self.max_loss is None else self.max_loss

    def among(self, sweep: Frontier) -> FrontierPoint:
        if self.allowed_loss is None:
            return next(point for point in sweep.points if point.strength == self.strength)
        return sweep.fairest(self.allowed_loss, self.by)


@dataclass(frozen=True)
class Trained:
    frontier: Frontier
    chosen: FrontierPoint
    context: Context
    room: FairDirections | None  # for a linear model; None if a group is too small to tell

    def table(self) -> pd.DataFrame:
        chosen = [point is self.chosen for point in self.frontier.points]
        return self.frontier.table().assign(chosen=chosen)

    def save(self, folder: Path, inputs: Iterable[Path] = ()) -> None:
        frontier_figure(self.table()).savefig(picture := io.BytesIO(), format="png", dpi=120)
        contents: list[str | bytes]
        contents = [as_bytes(self.chosen.model), csv_text(self.table()), picture.getvalue()]
        write_files({folder / n: c for n, c in zip(FILES, contents, strict=True)}, inputs=inputs)

    def __str__(self) -> str:
        return frontier_text(self.table(), self.context) + (f"\n{self.room}" if self.room else "")


def train(
    table: pd.DataFrame,
    *,
    outcome: str,
    favorable: str | None,
    threshold: float | None,
    lower_is_better: bool,
    id: str | None,
    method: str | CounterfactualModel,
    roles: dict[str, Any],
    settings: dict[str, Any],
    held_out: float,
    choice: Choice,
) -> Trained:
    """Columns and rows are screened as in an audit, so a restated outcome is never an input."""
    check_size(frame := as_frame(table))
    model, others = counterfactual_model(method, roles), {"outcome": outcome, "identifier": id}
    model.assigned(frame, others)
    read = read_outcome(frame.get_column(outcome), favorable, threshold, lower_is_better)
    population = Population(frame, model, other_roles=others, outcome=read.values)
    if not (features := [column.name for column in population.encoder.columns]):
        raise InputError("No column is left to predict from. Name some with --feature.")
    _check_parts(len(population.rows), held_out)
    # The population's order depends on the contents alone, so then does the split.
    rows = table.iloc[population.rows]
    targets, good = _targets(as_frame(rows), read.take(population.rows))
    kind = FairRegressor if read.kind == "amount" else FairClassifier
    settings = {name: value for name, value in settings.items() if value is not None}
    if kind is FairRegressor and "max_gap" in settings:
        raise InputError("--max-gap is for decisions, and the outcome is an amount. Leave it out.")
    estimator = kind(counterfactuals=counterfactual_model(method, {}), **settings)
    estimator.set_params(**roles | {"features": features})
    sweep = frontier(
        estimator, rows, targets, strengths=choice.strengths(), held_out=held_out, favorable=good
    )
    context = Context(
        outcome=read.meaning,
        training_rows=sweep.training_rows,
        held_out_rows=sweep.held_out_rows,
        epsilon=sweep.epsilon,
        max_loss=choice.allowed_loss,
        by=choice.by,
        group_sizes={n: len(population.members(g)) for g, n in enumerate(population.groups.names)},
        columns=population.uses,
        skipped=population.skipped,
        blocks=sweep.fair[0].model.blocks_,
    )
    enough = min(context.group_sizes.values()) >= FEWEST_IN_GROUP
    return Trained(
        sweep, choice.among(sweep), context, fair_directions(estimator, rows) if enough else None
    )


def _check_parts(rows: int, held_out: float) -> None:
    if not min(held_out, 1 - held_out) * rows >= FEWEST_IN_A_PART:
        raise InputError(
            f"Holding out {held_out:g} of {rows:,} usable rows leaves under {FEWEST_IN_A_PART} to "
            "train or to measure on. Give more rows, or another --held-out."
        )


def _targets(frame: Frame, outcome: Outcome) -> tuple[Any, Any]:
    """What to predict, and the favorable class."""
    if outcome.kind == "amount":
        return outcome.values, None
    column = outcome.column
    if outcome.kind != "classes" and len(np.unique(outcome.measure(outcome.values))) < 2:
        raise InputError(
            f"Either everybody or nobody has the favorable outcome ({outcome.meaning}), so there "
            "is nothing to learn. Check --favorable or --threshold."
        )
    if outcome.kind == "score":
        return outcome.is_favorable(outcome.values).astype(int), 1
    if len(column.levels) > MOST_CLASSES:
        raise InputError(
            f"The outcome {column.name!r} has {len(column.levels):,} classes, over the limit of "
            f"{MOST_CLASSES}. For a number, give --threshold or drop --favorable."
        )
    (good,) = outcome.favorable or favorable_labels(column, None, outcome.lower_is_better)
    classes = _classes(column)
    positions = column.read(frame.get_column(column.name)).astype(int)
    return classes[positions], classes[column.labels.index(good)]


def _classes(column: Column) -> Any:
    """Whole numbers and truth values as they are, and anything else as text."""
    levels = pd.Series(column.levels).convert_dtypes()
    return np.array(levels.tolist() if levels.dtype.kind in "biu" else column.labels)
