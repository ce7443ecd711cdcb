"""The result of an audit, in each of its forms."""

import html
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from mutatis.counterfactuals import CounterfactualModel
from mutatis.files import csv_text, write_files
from mutatis.files.folders import Folder, parquet_bytes
from mutatis.findings import Findings, PeopleFindings
from mutatis.report import summary, text
from mutatis.report.people import pairs_table, people_table
from mutatis.report.people_page import people_page
from mutatis.report.source import Source, table_source
from mutatis.tables.outcomes import Outcome

FILES = ("report.html", "summary.json", "people.html", "people.csv", "similar_pairs.csv")
FOLDER_FILES = ("report.html", "summary.json", "people")


class _Result:
    findings: Findings
    source: Source

    def to_dict(self) -> dict[str, Any]:
        """What summary.json holds."""
        return summary.as_dict(self.findings)

    def to_html(self) -> str:
        """What report.html holds."""
        from mutatis.report.report_page import report_page  # Matplotlib is slow to import

        return report_page(self.findings, self.source)

    def reaches_impact_ratio(self, ratio: float) -> bool:
        """Whether the lowest impact ratio is at least `ratio`. An undefined one never is."""
        lowest = self.findings.lowest_impact_ratio
        # 0.6 / 0.75 is four fifths, though not in floating point.
        return lowest is not None and round(lowest, 12) >= ratio

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        return (
            f'<iframe title="Fairness audit" sandbox srcdoc="{html.escape(self.to_html())}" '
            'style="width: 100%; height: 48rem; border: 0"></iframe>'
        )

    def __repr__(self) -> str:
        return text.as_text(self.findings)


class AuditResult(_Result):
    """Print it for a summary in plain words. A notebook shows the report.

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

    @cached_property
    def similar_pairs(self) -> Any:
        """Real, near-identical people of two groups, one refused and one favored, closest first.

        Unlike counterparts, they share their features rather than their rank in their group.
        """
        return pairs_table(self._people, self.model.population_, self._id_column)

    @cached_property
    def source(self) -> Source:  # type: ignore[override]
        """The hash that ends the report: of the table's cells, unless it is set to a file's."""
        return table_source(self.model.population_.frame)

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

    def save(self, folder: str | Path, *, inputs: Iterable[Path] = ()) -> None:
        """Write all the files or none, and never over `inputs`.

        report.html and summary.json are about groups. people.html, people.csv and
        similar_pairs.csv hold individuals.
        """
        population = self.model.population_
        contents = (
            self.to_html(),
            summary.as_json(self.findings),
            people_page(self.findings, self._people, population, self._outcome, self._id_column),
            csv_text(self.people),
            csv_text(self.similar_pairs),
        )
        paths = [Path(folder) / name for name in FILES]
        write_files(dict(zip(paths, contents, strict=True)), inputs=inputs)


class FolderAuditResult(_Result):
    """Of a folder of Parquet files. It prints and shows like an `AuditResult`.

    Attributes
    ----------
    findings : Findings
    model : CounterfactualModel
        Fitted on the sample. It gives the counterfactual of any row.
    """

    def __init__(
        self,
        findings: Findings,
        parts: Callable[[], Iterator[pd.DataFrame]],
        model: CounterfactualModel,
        folder: Folder,
    ) -> None:
        self.findings, self.model, self._parts = findings, model, parts
        self._root = folder.reader.root
        self.source = Source(folder.sha256, f"{self._root.name}/")

    def people_parts(self) -> Iterator[pd.DataFrame]:
        """`people`, a part of the folder at a time."""
        return self._parts()

    @cached_property
    def people(self) -> pd.DataFrame:
        """A row for each person and other group, all in memory."""
        return pd.concat(self.people_parts(), ignore_index=True)

    def save(self, folder: str | Path, *, inputs: Iterable[Path] = ()) -> None:
        """Write report.html, summary.json and the Parquet files of people/, or none of them."""
        parts = map(parquet_bytes, self.people_parts())
        contents = self.to_html(), summary.as_json(self.findings), parts
        paths = [Path(folder) / name for name in FOLDER_FILES]
        stale = [Path(folder) / name for name in FILES]  # of an earlier audit of one table
        inputs = [self._root, *inputs]
        write_files(dict(zip(paths, contents, strict=True)), inputs=inputs, stale=stale)
