"""The table of people."""

from typing import Any

import numpy as np

from mutatis.arrays import Floats
from mutatis.findings import PeopleFindings
from mutatis.tables.frames import frame_like
from mutatis.tables.outcomes import Outcome
from mutatis.tables.population import Population


def people_table(
    people: PeopleFindings, population: Population, outcome: Outcome, id_column: str | None
) -> Any:
    groups = population.groups
    names = np.array(groups.names, object)
    if len(groups.columns) == 1:  # the table's own values, so that the two join
        names = np.array([groups.values(code)[0] for code in range(len(names))], object)

    def shown(values: Floats) -> Any:
        return outcome.column.cells(values).to_numpy() if outcome.kind == "classes" else values

    columns = {
        "group": names[people.group],
        "versus": names[people.versus],
        "outcome": shown(people.outcome),
        "counterfactual_outcome": shown(people.counterfactual_outcome),
        "change": people.change,
        "flip": _with_gaps(people.flip, np.int64),
        "withheld": people.withheld,
        "comparable": people.comparable,
        "counterpart_row": np.ma.masked_less(people.counterpart_row, 0),
        "row_agrees": _with_gaps(people.row_agrees, np.bool_),
    }
    first: dict[str, Any] = {"row": people.row}
    if id_column is not None:
        name = f"id_{id_column}" if id_column in first | columns else id_column
        first[name] = population.frame[id_column][people.row]
    return frame_like(population.frame, first | columns)


def _with_gaps(values: Floats, dtype: type) -> Any:
    return np.ma.array(np.nan_to_num(values).astype(dtype), mask=np.isnan(values))
