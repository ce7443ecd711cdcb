"""The options that every command on a table shares."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from mutatis.errors import InputError

if TYPE_CHECKING:
    from mutatis.files import LoadedTable

Several = Annotated[list[str] | None, Parameter(negative=(), json_list=False)]
Values = Annotated[Several, Parameter(allow_leading_hyphen=True)]
Switch = Annotated[bool, Parameter(negative=())]
Text = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
Method = Literal["transport", "commutative", "nearest", "independent", "ceteris-paribus"]


@Parameter(name="*")
@dataclass(kw_only=True)
class FileOptions:
    """
    Parameters
    ----------
    id
        A column that identifies people.
    categorical
        A column of codes, to be read as categories. Repeatable.
    sheet
        The workbook's sheet, by name or position.
    decimal
        The decimal mark, if the file does not show it.
    dayfirst
        Whether 01/02/2024 is in February, if the file does not show it.
    config
        A TOML file of these options, such as id = "applicant". The command line wins over it.
    """

    id: str | None = None
    categorical: Several = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    dayfirst: bool | None = None
    config: Annotated[Path | None, Parameter(allow_config=False)] = None

    def inputs(self, *paths: Path | None) -> list[Path]:
        """The files that a command reads, and so must never write over."""
        return [path for path in (*paths, self.config) if path]

    def read(self, path: Path) -> "LoadedTable":
        from mutatis.files import read_table
        from mutatis.report.formats import printable

        text = [*(self.categorical or []), *([self.id] if self.id else [])]
        table = read_table(
            path, sheet=self.sheet, decimal=self.decimal, dayfirst=self.dayfirst, text=text
        )
        for note in table.notes:
            print(printable(note), file=sys.stderr)
        return table


@Parameter(name="*")
@dataclass(kw_only=True)
class TableOptions(FileOptions):
    """
    Parameters
    ----------
    group
        The protected column. Repeat it to cross several.
    ignore
        A column to leave out. Repeatable.
    hold
        A column held fixed: people are compared only with others who share it. Repeatable.
    feature
        Use only the columns named this way. Repeatable.
    weights
        A column of sample weights.
    order
        COLUMN=LOW,MIDDLE,HIGH gives a category column an order. Repeatable.
    cut
        COLUMN=25,40 cuts a numeric group or held column into bands. Repeatable.
    compare
        Keep only the groups named this way. Repeatable.
    scale
        How numbers are scaled in the distance.
    column_weight
        COLUMN=2 doubles a column's differences in the distance. Repeatable.
    method
        The counterfactual model.
    random_state
        Seeds every random choice.
    n_jobs
        Threads for pairwise work. By default, every core.
    """

    group: Annotated[list[str], Parameter(negative=(), json_list=False)]
    ignore: Several = None
    hold: Several = None
    feature: Several = None
    weights: str | None = None
    order: Several = None
    cut: Several = None
    compare: Values = None
    scale: Literal["robust", "standard", "rank", "none"] = "robust"
    column_weight: Several = None
    method: Method = "transport"
    random_state: int = 0
    n_jobs: int | None = None

    def roles(self) -> dict[str, Any]:
        weights = _numbers("--column-weight", self.column_weight)
        return {
            "group": self.group,
            "hold": self.hold or [],
            "ignore": self.ignore or [],
            "features": self.feature,
            "weights": self.weights,
            "categorical": self.categorical or [],
            "ordered": _lists("--order", self.order),
            "cuts": _numbers("--cut", self.cut),
            "compare": self.compare,
            "scale": self.scale,
            "column_weights": {name: numbers[-1] for name, numbers in weights.items()},
            "random_state": self.random_state,
            "n_jobs": self.n_jobs,
        }


def _lists(option: str, settings: list[str] | None) -> dict[str, list[str]]:
    lists = {}
    for setting in settings or []:
        name, sign, values = setting.partition("=")
        if not (name and sign and values):
            raise InputError(f"{option} is {setting!r}. Write it as COLUMN=VALUE,VALUE.")
        lists[name] = [value.strip() for value in values.split(",")]
    return lists


def _numbers(option: str, settings: list[str] | None) -> dict[str, list[float]]:
    lists = _lists(option, settings)
    try:
        return {name: [float(value) for value in values] for name, values in lists.items()}
    except ValueError as error:
        raise InputError(f"{option} takes numbers after the '=': {error}.") from None
