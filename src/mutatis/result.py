"""The result of an audit, in each of its forms."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np

from mutatis.counterfactuals import CounterfactualModel
from mutatis.files import csv_text, write_files
from mutatis.findings import Findings, PeopleFindings
from mutatis.report import summary, text
from mutatis.report.people import people_table
from mutatis.tables.outcomes import Outcome

FILES = ("summary.json", "people.csv")


class AuditResult:
    """Print it for a summary in plain words.

    Attributes
    ----------
    findings : Findings
        Everything about groups; `to_dict` gives the same as plain data.
    model : CounterfactualModel
        The fitted counterfactual model, for questions about other rows.
    """

    def __init__(
        self,
        findings: Findings,
        people: PeopleFindings,
        model: CounterfactualModel,
        outcome: Outcome,
        id_column: str | None,
    ) -> None:
        self.findings, self.model = findings, model
        self._people, self._outcome, self._id_column = people, outcome, id_column

    @cached_property
    def people(self) -> Any:
        """A row for each person and other group, in the audited table's library."""
        return people_table(self._people, self.model.population_, self._outcome, self._id_column)

    def counterfactual_rows(self, versus: Any) -> Any:
        """The row to show beside each entry of `people` that has this `versus`, in that order.

        `people` says in `row_agrees` whether that row's own outcome gives the verdict.
        """
        population = self.model.population_
        target = population.groups.find(versus, "given as `versus`")
        entries = np.flatnonzero(self._people.versus == target)
        frame: nw.DataFrame[Any] = population.frame[self._people.row[entries]]
        own = population.read(frame).values
        return population.write(frame, self._people.row_values[entries], own, target).to_native()

    def to_dict(self) -> dict[str, Any]:
        """What summary.json holds."""
        return summary.as_dict(self.findings)

    def save(self, folder: str | Path, *, inputs: Iterable[Path] = ()) -> None:
        """Write summary.json and people.csv, whole or not at all, and never over `inputs`."""
        contents = summary.as_json(self.findings), csv_text(self.people)
        paths = [Path(folder) / name for name in FILES]
        write_files(dict(zip(paths, contents, strict=True)), inputs=inputs)

    def __repr__(self) -> str:
        return text.as_text(self.findings)
