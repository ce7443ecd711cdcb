"""The table of individuals of a folder's audit, one part at a time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mutatis.files.folders import Folder
from mutatis.findings import Verdicts
from mutatis.report.people import identified, verdict_columns
from mutatis.tables.frames import as_frame, frame_like
from mutatis.tables.outcomes import Outcome
from mutatis.tables.population import Population


def people_parts(
    folder: Folder,
    comparisons: list[Verdicts],
    population: Population,
    outcome: Outcome,
    id_column: str | None,
) -> Iterator[pd.DataFrame]:
    orders = [np.argsort(people.row) for people in comparisons]
    for part in folder.parts:
        pieces = [
            (people, order[slice(*np.searchsorted(people.row, part[1:], sorter=order))])
            for people, order in zip(comparisons, orders, strict=True)
        ]
        arrays = {
            name: np.concatenate([getattr(people, name)[entries] for people, entries in pieces])
            for name in vars(comparisons[0])
        }
        if not len(by_row := np.argsort(arrays["row"], kind="stable")):
            continue
        people = Verdicts(**{name: cells[by_row] for name, cells in arrays.items()})
        rows, ids = people.row - part.start, None
        if id_column is not None:
            ids = as_frame(folder.reader.read(part, [id_column])).get_column(id_column)[rows]
        files, file_rows = folder.places(part)
        first = {"row": people.row, "file": files[rows], "file_row": file_rows[rows]}
        columns = identified(first, ids, verdict_columns(people, population, outcome))
        # Every part gets the same types, whichever of its columns happen to be empty or full.
        kinds = {"flip": "Int64", "withheld": "str"}
        if outcome.kind == "classes":
            kinds |= {"outcome": "str", "counterfactual_outcome": "str"}
        yield frame_like(population.frame, columns).astype(kinds).infer_objects()
