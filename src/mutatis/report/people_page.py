"""people.html: look a person up, and see them beside their counterfactual.

The page carries its data by column, with each distinct text once, and draws one person at a time.
"""

from typing import Any

import numpy as np
import pandas as pd

from mutatis.arrays import Floats, Ints
from mutatis.findings import Findings, PeopleFindings
from mutatis.formats import printable
from mutatis.report.pages import render
from mutatis.report.people import NO_PAIRS
from mutatis.report.wording import Wording
from mutatis.tables.columns import Column, differ, label, plain_cells
from mutatis.tables.outcomes import Outcome
from mutatis.tables.population import Population

MOST_ENTRIES = 100_000
MOST_CELLS = 1_500_000
MOST_PAIRS = 5_000
_MOST_DECIMALS = 7
_UNCHANGED = -1


def people_page(
    findings: Findings,
    people: PeopleFindings,
    population: Population,
    outcome: Outcome,
    id_column: str | None,
) -> str:
    affordable = MOST_CELLS // max(1, len(population.encoder.columns))
    entries = _most_affected(people)[: min(MOST_ENTRIES, affordable)]
    pairs, most_pairs = people.similar_files or NO_PAIRS, min(MOST_PAIRS, affordable // 4)
    refused, favored = pairs.refused_row[:most_pairs], pairs.favoured_row[:most_pairs]
    rows = np.unique(np.concatenate([people.row[entries], refused, favored]))
    by_row = np.argsort(population.rows)
    members = by_row[np.searchsorted(population.rows, rows, sorter=by_row)]
    owners = np.searchsorted(rows, people.row[entries])

    own, moved = population.people.values[members], people.row_values[entries]
    data = {
        "kind": outcome.kind,
        "groups": list(map(printable, population.groups.names)),
        "persons": _persons(population, outcome, members, id_column),
        "features": [
            _feature(column, own[:, k], moved[:, k], owners)
            for k, column in enumerate(population.encoder.columns)
        ],
        "entries": {"person": owners.tolist(), **_entries(people, outcome, entries)},
        "pairs": {
            "refused": np.searchsorted(rows, refused).tolist(),
            "favored": np.searchsorted(rows, favored).tolist(),
        },
    }
    return render(
        "people.html",
        words=Wording(findings),
        data=data,
        id_column=id_column,
        entries=(len(entries), len(people.row)),
        pairs=(len(refused), len(pairs.refused_row)),
    )


def _most_affected(people: PeopleFindings) -> Ints:
    flagged = people.situation.finding if people.situation else np.zeros(len(people.row))
    keys = np.abs(people.change), np.abs(flagged), people.flip, np.abs(people.flip)
    return np.lexsort(-np.nan_to_num(keys))


def _persons(
    population: Population, outcome: Outcome, members: Ints, id_column: str | None
) -> dict[str, Any]:
    rows = population.rows[members]
    persons = {
        "row": rows.tolist(),
        "group": population.people.group[members].tolist(),
        "outcome": _outcomes(outcome, outcome.values[members]),
    }
    if id_column is not None:
        persons["id"] = list(map(_text, plain_cells(population.frame.get_column(id_column)[rows])))
    if population.strata.columns:
        strata = list(map(printable, population.strata.names))
        persons["held"] = {"texts": strata, "codes": population.people.stratum[members].tolist()}
    return persons


def _feature(column: Column, own: Floats, moved: Floats, owners: Ints) -> dict[str, Any]:
    if column.kind == "number":
        moved = np.where(differ(moved, own[owners]), _rounded_like(own, moved), moved)
    levels, codes = np.unique(np.concatenate([own, moved]), return_inverse=True)
    return {
        "name": printable(str(column.name)),
        "texts": list(map(_text, column.cells(levels))),
        "codes": codes[: len(own)].tolist(),
        "moved": np.where(differ(moved, own[owners]), codes[len(own) :], _UNCHANGED).tolist(),
    }


def _rounded_like(recorded: Floats, estimates: Floats) -> Floats:
    """An estimate needs no more decimals than the table has."""
    for decimals in range(_MOST_DECIMALS):
        if not differ(recorded.round(decimals), recorded).any():
            return estimates.round(decimals)
    return estimates


def _entries(people: PeopleFindings, outcome: Outcome, entries: Ints) -> dict[str, Any]:
    codes, reasons = pd.factorize(people.withheld[entries])
    columns = {
        "versus": people.versus[entries].tolist(),
        "outcome": _outcomes(outcome, people.counterfactual_outcome[entries]),
        "flip": _numbers(people.flip[entries]),
        "agrees": _numbers(people.row_agrees[entries]),
        "comparable": people.comparable[entries].astype(int).tolist(),
        "counterpart": people.counterpart_row[entries].tolist(),
        "withheld": {"texts": list(reasons), "codes": codes.tolist()},
    }
    if people.situation:
        shown = "own_refusal_rate", "other_refusal_rate", "low", "high", "finding"
        columns["situation"] = {
            name: _numbers(getattr(people.situation, name)[entries].round(2)) for name in shown
        }
    return columns


def _outcomes(outcome: Outcome, values: Floats) -> list[Any]:
    if outcome.kind != "classes":
        return _numbers(values.round(3) if outcome.kind == "decision" else values)
    return [None if pd.isna(cell) else _text(cell) for cell in outcome.column.cells(values)]


def _numbers(values: Floats) -> list[Any]:
    """For JSON: null for NaN, and no needless digits."""
    levels, codes = np.unique(values, return_inverse=True)
    plain = [
        None if v != v else int(v) if v.is_integer() else float(_text(v)) for v in levels.tolist()
    ]
    return list(np.array(plain, object)[codes])


def _text(cell: Any) -> str:
    if pd.isna(cell):
        return "(missing)"
    if isinstance(cell, pd.Timestamp):
        return str(cell.tz_localize(None)).removesuffix(" 00:00:00")
    if isinstance(cell, float):
        cell = float(f"{cell:.9g}") if cell % 1 else cell
    return printable(label(cell))
