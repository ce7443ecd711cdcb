"""An estimated effect, with what it rests on."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mutatis import __version__
from mutatis.causal.effects.diagnostics import Balance
from mutatis.causal.effects.text import as_text
from mutatis.files import csv_text, write_files
from mutatis.findings import Interval
from mutatis.tables.frames import Frame, frame_like

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMAT = 1
FILES = ("effect.json", "balance.csv", "balance.png", "people.csv")


class Group(NamedTuple):
    value: str
    n: int
    mean: float
    effective_n: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Effect:
    """The result of `effect`. Print it for a summary in plain words, `plot` it or `save` it.

    Attributes
    ----------
    estimate : float
        Treated minus control. For a label, it is a difference of rates.
    interval : tuple of float
        Its confidence interval, at `level`.
    standard_error : float
        Of chance alone. The interval can be wider than it suggests.
    difference : float
        The plain difference of the groups' means.
    n : int
        The rows that the estimate is an average over.
    groups : dict
        For "treated" and "control": the `value` that marks them, their number `n`, their `mean`
        outcome, and `effective_n`, the number that they count for once weighted.
    columns : dict
        The use that was made of each column.
    left_out : dict
        For each reason, how many rows were left out.
    notes : list of str
        Reasons for caution.
    """

    treatment: str
    outcome: str
    is_rate: bool
    method: str
    description: str
    estimand: str
    estimate: float
    interval: Interval
    level: float
    standard_error: float
    difference: float
    n: int
    groups: dict[str, Group]
    columns: dict[str, str]
    left_out: dict[str, int]
    notes: list[str]
    _balance: list[Balance]
    _people: dict[str, Any]
    _like: Frame

    @cached_property
    def balance(self) -> Any:
        """A row for each number and each level, in the library of the table that was given.

        `before` and `after` are the standardised differences, treated minus control. The other
        columns hold the means that they come from.
        """
        columns = {
            name: np.array([row[k] for row in self._balance], object if k < 2 else float)
            for k, name in enumerate(Balance._fields)
        }
        return frame_like(self._like, columns)

    @cached_property
    def people(self) -> Any:
        """The rows that were used, in the table's order and library.

        Its columns are `row` (the position), `treated`, `outcome`, `propensity`, `weight` (which
        adds up to 1 in each group) and `counterfactual_outcome`. Those that the method does not
        estimate are missing.
        """
        order = np.argsort(self._people["row"], kind="stable")
        return frame_like(self._like, {name: cells[order] for name, cells in self._people.items()})

    def to_dict(self) -> dict[str, Any]:
        """Everything but `people`, as plain data. It is what effect.json holds."""
        public = {f.name: getattr(self, f.name) for f in fields(self) if f.name[0] != "_"}
        return {
            "format": FORMAT,
            "mutatis": __version__,
            **public,
            "interval": list(self.interval),
            "groups": {name: group._asdict() for name, group in self.groups.items()},
            "balance": [row._asdict() for row in self._balance],
        }

    def plot(self, axes: "Axes | None" = None) -> "Figure":
        """Draw each term's standardised difference before and after adjustment, 30 at most.

        Parameters
        ----------
        axes : matplotlib.axes.Axes, optional
            Where to draw. By default, on a new figure.
        """
        from mutatis.causal.effects.chart import balance_plot  # Matplotlib is slow to import

        return balance_plot(self._balance, axes)

    def save(self, folder: str | Path, *, inputs: Iterable[Path] = ()) -> None:
        """Write all the files or none, and never over `inputs`.

        They are effect.json, balance.csv, balance.png and people.csv, which holds individuals.
        """
        from mutatis.causal.effects.chart import balance_png

        contents: list[str | bytes] = [
            json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False) + "\n",
            csv_text(self.balance),
            balance_png(self._balance),
            csv_text(self.people),
        ]
        paths = [Path(folder) / name for name in FILES]
        write_files(dict(zip(paths, contents, strict=True)), inputs=inputs)

    def __repr__(self) -> str:
        return as_text(self.to_dict())
