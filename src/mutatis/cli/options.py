"""The options that every command on a table shares."""

from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter, validators

from mutatis.cli.assignments import assignments, number_lists, value_lists
from mutatis.cli.model_files import SavedModel, is_python, load_model, model_path
from mutatis.cli.printing import note
from mutatis.errors import InputError

if TYPE_CHECKING:
    from mutatis.causal.structural import SCM
    from mutatis.files import LoadedTable
    from mutatis.files.folders import Folder

# The panels of --help, after the command's own options.
COLUMNS, READING, GRAPH, RUNNING = (
    Parameter(group=Group.create_ordered(title))
    for title in ("Groups and columns", "Reading files", "Causal graph", "Running")
)

Several = Annotated[list[str] | None, Parameter(negative=(), json_list=False)]
Values = Annotated[Several, Parameter(allow_leading_hyphen=True)]
Switch = Annotated[bool, Parameter(negative=())]
Text = Annotated[str | None, Parameter(allow_leading_hyphen=True)]
Seed = Annotated[
    int, RUNNING, Parameter(help="Seeds every random choice.", validator=validators.Number(gte=0))
]
Jobs = Annotated[int | None, RUNNING, Parameter(help="How many threads. By default, every core.")]
Device = Annotated[
    str, RUNNING, Parameter(help="A PyTorch device for pairwise work, such as cuda.")
]
Cluster = Annotated[
    str | None,
    RUNNING,
    Parameter(
        help='Where independent work runs: the address of a Dask scheduler, or "local" for '
        "processes on this machine, which suits many groups or strata."
    ),
]
Method = Literal[
    "transport",
    "commutative",
    "entropic",
    "structural",
    "nearest",
    "independent",
    "ceteris-paribus",
]


@Parameter(name="*")
@dataclass(kw_only=True)
class FileOptions:
    """
    Parameters
    ----------
    id
        A column that identifies rows.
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

    id: Annotated[str | None, COLUMNS] = None
    categorical: Annotated[Several, COLUMNS] = None
    sheet: Annotated[str | None, READING] = None
    decimal: Annotated[Literal[".", ","] | None, READING] = None
    dayfirst: Annotated[bool | None, READING] = None
    config: Annotated[Path | None, RUNNING, Parameter(allow_config=False)] = None

    def inputs(self, *paths: Path | None) -> list[Path]:
        """The files that a command reads, and so must never write over."""
        return [path for path in (*paths, self.config) if path]

    def with_id(self, columns: list[str] | None) -> list[str]:
        return [*(columns or []), *([self.id] if self.id else [])]

    def load(self, address: str) -> Any:
        """The model that --model names. Load it first: it says which columns hold codes."""
        model = load_model(address)
        if isinstance(model, SavedModel):
            self.categorical = [*model.coded_columns, *(self.categorical or [])]
        return model

    def read(self, path: Path, need_names: bool = True) -> "LoadedTable":
        from mutatis.files import read_table

        try:
            table = read_table(path, sheet=self.sheet, need_names=need_names, **self._reading())
        except InputError as error:
            if path.name in str(error):
                raise
            raise InputError(f"{path}: {error}") from error  # a command may read two files
        note(*table.notes)
        return table

    def open_folder(self, path: Path, n_jobs: int | None) -> "Folder":
        from mutatis.files.folders import open_folder
        from mutatis.progress import reporting

        if self.sheet is not None:
            raise InputError(f"{str(path)!r} is a folder, so it has no sheets. Drop --sheet.")
        with reporting("Reading"):
            folder = open_folder(path, n_jobs=n_jobs, **self._reading())
        note(*folder.notes)
        return folder

    def _reading(self) -> dict[str, Any]:
        text = self.with_id(self.categorical)
        return {"decimal": self.decimal, "dayfirst": self.dayfirst, "text": text}


@Parameter(name="*")
@dataclass(kw_only=True)
class CausalOptions(FileOptions):
    """
    Parameters
    ----------
    edge
        "CAUSE -> EFFECT" is an edge of the causal graph. Repeatable.
    mechanism
        For every column of the graph, or as COLUMN=NAME for one: linear (the default), boosted,
        quantile, additive or ordinal. Repeatable.
    scm
        FILE.py:NAME, a causal.SCM written in Python, in place of --edge. The file is run.
    order
        COLUMN=LOW,MIDDLE,HIGH gives a category column an order. Repeatable.
    """

    edge: Annotated[Several, GRAPH] = None
    mechanism: Annotated[Several, GRAPH] = None
    scm: Annotated[str | None, GRAPH] = None
    order: Annotated[Several, COLUMNS] = None
    random_state: Seed = 0
    n_jobs: Jobs = None

    def inputs(self, *paths: Path | None) -> list[Path]:
        return super().inputs(*paths, self._scm_path())

    def causal_model(self) -> "SCM":
        """An unfitted one."""
        from sklearn.base import clone

        from mutatis.causal.structural import SCM, parse_graph
        from mutatis.tables.frames import as_list

        if bool(self.edge) == bool(self.scm) or (self.scm and self.mechanism):
            raise InputError(
                'Give the graph as --edge "CAUSE -> EFFECT", with any --mechanism, or else give '
                "the whole model as --scm FILE.py:NAME."
            )
        model = load_model(self.scm) if self.scm else SCM(parents=parse_graph(self.edge or []))
        if not isinstance(model, SCM):
            raise InputError(f"--scm names a {type(model).__name__}. Name a causal.SCM.")
        return clone(model).set_params(
            mechanisms=self._mechanisms(list(model.graph)) or model.mechanisms,
            categorical=[*as_list(model.categorical), *(self.categorical or [])],
            ordered={**(model.ordered or {}), **value_lists("--order", self.order)},
            random_state=self.random_state or model.random_state,
        )

    def _mechanisms(self, columns: list[str]) -> str | dict[str, str] | None:
        general = [each for each in self.mechanism or [] if "=" not in each][-1:]
        chosen = assignments("--mechanism", [each for each in self.mechanism or [] if "=" in each])
        if not general:
            return chosen
        return dict.fromkeys(columns, general[0]) | chosen if chosen else general[0]

    def _scm_path(self) -> Path | None:
        if not self.scm:
            return None
        with suppress(InputError):
            if is_python(self.scm):
                return model_path(self.scm)
        raise InputError(
            f"--scm is {self.scm!r}. Write it as FILE.py:NAME, for a file that exists."
        )


@Parameter(name="*")
@dataclass(kw_only=True)
class TableOptions(CausalOptions):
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
    cut
        COLUMN=25,40 cuts a numeric group or held column into bands. Repeatable.
    compare
        Keep only the groups named this way. Repeatable.
    scale
        How numbers are scaled in the distance.
    column_weight
        COLUMN=2 doubles a column's differences in the distance. Repeatable.
    method
        The counterfactual model. "structural" needs --edge or --scm.
    """

    group: Annotated[list[str], Parameter(negative=(), json_list=False)]
    ignore: Annotated[Several, COLUMNS] = None
    hold: Annotated[Several, COLUMNS] = None
    feature: Annotated[Several, COLUMNS] = None
    weights: Annotated[str | None, COLUMNS] = None
    cut: Annotated[Several, COLUMNS] = None
    compare: Annotated[Values, COLUMNS] = None
    scale: Annotated[Literal["robust", "standard", "rank", "none"], COLUMNS] = "robust"
    column_weight: Annotated[Several, COLUMNS] = None
    method: Method = "transport"
    device: Device = "cpu"
    cluster: Cluster = None

    def counterfactual_method(self) -> Any:
        """The method's name, or for the structural one an unfitted model."""
        if self.method == "structural":
            from mutatis.counterfactuals import StructuralCounterfactuals

            return StructuralCounterfactuals(group=self.group, scm=self.causal_model())
        if self.edge or self.mechanism or self.scm:
            raise InputError(
                f"--method {self.method} uses no causal graph. Give --method structural, or leave "
                "out --edge, --mechanism and --scm."
            )
        return self.method

    def roles(self) -> dict[str, Any]:
        weights = number_lists("--column-weight", self.column_weight)
        return {
            "group": self.group,
            "hold": self.hold or [],
            "ignore": self.ignore or [],
            "features": self.feature,
            "weights": self.weights,
            "categorical": self.categorical or [],
            "ordered": value_lists("--order", self.order),
            "cuts": number_lists("--cut", self.cut),
            "compare": self.compare,
            "scale": self.scale,
            "column_weights": {name: numbers[-1] for name, numbers in weights.items()},
            "random_state": self.random_state,
            "n_jobs": self.n_jobs,
            "device": self.device,
        }


def on_cluster(address: str | None) -> AbstractContextManager[None]:
    import mutatis

    return nullcontext() if address is None else mutatis.cluster(address)
