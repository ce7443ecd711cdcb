"""The tables of individuals: people beside their counterfactuals, and near-identical pairs."""

from typing import Any

import numpy as np

from mutatis.arrays import Floats, Ints
from mutatis.findings import PeopleFindings, SimilarFiles, SituationTests, Verdicts
from mutatis.tables.frames import Series, frame_like
from mutatis.tables.outcomes import Outcome
from mutatis.tables.population import Population

_NOBODY = np.empty(0, np.int64)
NO_PAIRS = SimilarFiles(_NOBODY, _NOBODY, _NOBODY, _NOBODY, np.empty(0))


def people_table(
    people: PeopleFindings, population: Population, outcome: Outcome, id_column: str | None
) -> Any:
    ids = None if id_column is None else population.frame.get_column(id_column)[people.row]
    columns = verdict_columns(people, population, outcome) | {
        "counterpart_row": np.ma.masked_less(people.counterpart_row, 0),
        "row_agrees": _with_gaps(people.row_agrees, np.bool_),
        **(_situation_columns(people.situation) if people.situation else {}),
    }
    return frame_like(population.frame, identified({"row": people.row}, ids, columns))


def verdict_columns(people: Verdicts, population: Population, outcome: Outcome) -> dict[str, Any]:
    def shown(values: Floats) -> Any:
        return outcome.column.cells(values).to_numpy() if outcome.kind == "classes" else values

    return {
        "group": _group_values(population, people.group),
        "versus": _group_values(population, people.versus),
        "outcome": shown(people.outcome),
        "counterfactual_outcome": shown(people.counterfactual_outcome),
        "change": people.change,
        "flip": _with_gaps(people.flip, np.int64),
        "withheld": people.withheld,
        "comparable": people.comparable,
    }


def identified(first: dict[str, Any], ids: Series | None, rest: dict[str, Any]) -> dict[str, Any]:
    if ids is None:
        return first | rest
    return first | {f"id_{ids.name}" if ids.name in first | rest else ids.name: ids} | rest


def pairs_table(people: PeopleFindings, population: Population, id_column: str | None) -> Any:
    pairs, columns = people.similar_files or NO_PAIRS, dict[str, Any]()
    for side, rows, groups in (
        ("refused", pairs.refused_row, pairs.group),
        ("favored", pairs.favoured_row, pairs.versus),
    ):
        columns[f"{side}_row"] = rows
        if id_column is not None:
            columns[f"{side}_id"] = population.frame.get_column(id_column)[rows]
        columns[f"{side}_group"] = _group_values(population, groups)
    return frame_like(population.frame, columns | {"distance": pairs.distance})


def _situation_columns(tests: SituationTests) -> dict[str, Any]:
    columns = {f"situation_{name}": values for name, values in vars(tests).items()}
    return columns | {"situation_finding": _with_gaps(tests.finding, np.int64)}


def _group_values(population: Population, codes: Ints) -> Any:
    groups = population.groups
    names: list[Any] = groups.names
    if len(groups.columns) == 1:  # the table's own values, so that the two join
        names = [groups.values(code)[0] for code in range(len(names))]
    return np.array(names, object)[codes]


def _with_gaps(values: Floats, dtype: type) -> Any:
    return np.ma.array(np.nan_to_num(values).astype(dtype), mask=np.isnan(values))
