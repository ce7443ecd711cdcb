"""The notes and files of `mutatis scm`, gathered so that all are written or none."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from mutatis.causal.structural import SCM
from mutatis.causal.structural.checking import FEWEST_ROWS
from mutatis.counterfactuals import StructuralCounterfactuals
from mutatis.errors import InputError
from mutatis.files import csv_text
from mutatis.saving import as_bytes

FILES = (
    "model.mutatis",
    "mechanisms.csv",
    "assumptions.csv",
    "samples.csv",
    "intervention.csv",
    "counterfactuals.csv",
    "distribution.csv",
    "disagreement.csv",
    "disagreement_people.csv",
)


class Results:
    def __init__(self, model: SCM) -> None:
        self.model = model
        self.notes: list[str] = []
        self.files: dict[str, str | bytes] = {}

    def fit(self, table: pd.DataFrame) -> None:
        self.model.fit(table)
        if len(table) < FEWEST_ROWS:
            self.notes.append(f"The fit is not checked: that needs {FEWEST_ROWS} rows.")
        else:
            check = self.model.check(table)
            self.notes.append(str(check))
            self.files["mechanisms.csv"], self.files["assumptions.csv"] = map(
                csv_text, check.tables()
            )
        try:
            self.files["model.mutatis"] = as_bytes(self.model)
        except InputError:
            self.notes.append("The model is not saved: a file holds no equation or boosted trees.")

    def sample(self, count: int, do: Mapping[str, str]) -> None:
        self.files["samples.csv"] = csv_text(self.model.sample(count))
        if do:
            self.files["intervention.csv"] = csv_text(self.model.sample(count, do))

    def intervene(self, rows: pd.DataFrame, do: Mapping[str, str], draws: int | None) -> None:
        # A file has no types: a column whose values happen to be whole may need fractions.
        integers = [name for name in rows.select_dtypes("integer") if name in self.model.graph]
        rows = rows.astype({n: float for n in integers if not self.model.holds_integers(n)})
        self.files["counterfactuals.csv"] = csv_text(self.model.counterfactuals(rows, do))
        if draws:
            row, weight, worlds = self.model.counterfactual_distribution(rows, do, draws)
            self.files["distribution.csv"] = csv_text(_beside(worlds, row=row, weight=weight))

    def compare(self, table: Any, group: list[str], to: str | None, id: str | None) -> None:
        model = self.model
        found = (
            StructuralCounterfactuals(
                group=group,
                scm=model,
                features=[name for name in model.graph if name not in group],
                categorical=model.categorical,
                ordered=model.ordered,
                random_state=model.random_state,
            )
            .fit(table)
            .disagreement(to)
        )
        people = found.people
        if id:
            people = _beside(people, id=table[id].to_numpy()[people["row"]])
        self.notes.append(str(found))
        self.files["disagreement.csv"] = csv_text(found.columns)
        self.files["disagreement_people.csv"] = csv_text(people)


def _beside(table: pd.DataFrame, **columns: Any) -> pd.DataFrame:
    """New first columns, under names that the table does not have."""
    for position, (name, values) in enumerate(columns.items()):
        while name in table:
            name += "_"
        table.insert(position, name, values)
    return table
