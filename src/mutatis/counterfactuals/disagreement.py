"""Where a causal model and optimal transport send the same people to different places."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from mutatis import weighted
from mutatis.arrays import Floats, Ints
from mutatis.counterfactuals.base import CounterfactualModel
from mutatis.counterfactuals.row_maps import RowMap
from mutatis.counterfactuals.transport import TransportCounterfactuals
from mutatis.errors import InputError
from mutatis.progress import reporting
from mutatis.tables.frames import as_frame, frame_like
from mutatis.tables.population import Population
from mutatis.tables.roles import Roles

_SHOWN = 8
_UNITS = {
    "number": "its own unit",
    "date": "days",
    "duration": "days",
    "ordered": "levels",
    "category": "share who change",
}
_COLUMN_FIELDS = "group", "versus", "column", "unit", "structural", "transport", "distance"


@dataclass(frozen=True, repr=False)
class Disagreement:
    """Print it for a summary. Both tables are in the fitted table's library.

    Where chance has a say, each model's mean is compared. A distance is in standard deviations for
    a number, and is the share of probability on different levels for a category.

    Attributes
    ----------
    columns : a row for each feature and ordered pair of groups, the widest `distance` first.
        `structural` and `transport` are the mean changes, in `unit`.
    people : a row for each person and other group: `row`, `group`, `versus`, the `distance` over
        all features, and the `column` that adds most to it.
    """

    columns: Any
    people: Any

    def __repr__(self) -> str:
        lines = [
            "  {column!r}, {group!r} as {versus!r}: {distance:.2f} apart. Mean change ({unit}): "
            "{structural:+z,.4g} by the graph, {transport:+z,.4g} by transport.".format(**row)
            for row in as_frame(self.columns).head(_SHOWN).iter_rows(named=True)
        ]
        return "\n".join(["Where structural and transport counterfactuals differ most:", *lines])


def disagreement(model: CounterfactualModel, to: Any, draws: int) -> Disagreement:
    population, groups = model.population_, model.population_.groups
    roles = {role.name: getattr(model, role.name) for role in fields(Roles)}
    transport = TransportCounterfactuals(**roles).fit_population(population)
    order = groups.in_reading_order()
    targets = order if to is None else [groups.find(to, "given as `to`")]
    pairs = [(group, target) for group in order for target in targets if group != target]
    parts = []
    with reporting("Comparing with transport") as report:
        for number, (group, target) in enumerate(pairs, 1):
            report(f"comparison {number} of {len(pairs)}")
            members = population.members(group)
            members = members[model.matched(population.people.take(members), target)]
            if len(members) and population.encoder.columns:
                parts.append(_compared(model, draws, transport, members, target))
    if not parts:
        raise InputError("No feature or counterpart is left to compare. Hold or ignore less.")
    columns, people = (pd.concat(tables) for tables in zip(*parts, strict=True))
    return Disagreement(
        _like(population, columns.sort_values("distance", ascending=False, kind="stable")),
        _like(population, people.sort_values("row", kind="stable")),
    )


def _compared(
    model: CounterfactualModel,
    count: int,
    transport: CounterfactualModel,
    members: Ints,
    target: int,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    population, names = model.population_, model.population_.groups.names
    people, weights = population.people.take(members), population.weights[members]
    sides = [
        np.array([side.drawn_values(people, target, k) for k in range(number)])
        for side, number in ((model, count), (transport, RowMap.DRAWS))
    ]
    pair, rows, distances = (names[people.group[0]], names[target]), [], []
    for k, column in enumerate(population.encoder.columns):
        own, draws = people.values[:, k], [side[:, :, k] for side in sides]
        if code := population.encoder.numbers.get(k):
            changes = [np.nan_to_num(cells - own).mean(axis=0) for cells in draws]
            spread = population.people.values[:, k]
            bulk = np.nanstd(code.unscaled(code.scaled(spread).clip(-code.fence, code.fence)))
            distances.append(np.abs(changes[0] - changes[1]) / (bulk or 1.0))
        else:
            own, first, second = (np.nan_to_num(cells, nan=-2) for cells in (own, *draws))
            changes = [(cells != own).mean(axis=0) for cells in (first, second)]
            distances.append(_total_variation(first, second))
        means = [weighted.mean(each, weights) for each in (*changes, distances[-1])]
        rows.append((*pair, str(column.name), _UNITS[column.kind], *means))
    features = np.array([str(column.name) for column in population.encoder.columns])
    persons = {
        "row": population.rows[members],
        "group": pair[0],
        "versus": pair[1],
        "distance": np.linalg.norm(distances, axis=0),
        "column": features[np.argmax(distances, axis=0)],
    }
    return pd.DataFrame(rows, columns=_COLUMN_FIELDS), pd.DataFrame(persons)


def _total_variation(first: Floats, second: Floats) -> Floats:
    """Between two sets of draws of a level, for each person."""
    # Over a level's draws in `first`, these ratios add up to the share that both sets give it.
    ratios = [(second == level).mean(axis=0) / (first == level).mean(axis=0) for level in first]
    return 1 - np.minimum(ratios, 1).mean(axis=0)


def _like(population: Population, table: pd.DataFrame) -> Any:
    return frame_like(population.frame, {name: table[name].to_numpy() for name in table})
