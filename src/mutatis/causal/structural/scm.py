"""The structural causal model, on tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from mutatis.arguments import whole_number
from mutatis.arrays import Floats, Ints
from mutatis.causal.structural import building
from mutatis.causal.structural.cells import plain_values, written
from mutatis.causal.structural.checking import ModelCheck, check_network
from mutatis.causal.structural.equations import Equation
from mutatis.causal.structural.graph import (
    Parents,
    downstream,
    in_causal_order,
    require_nodes,
    with_ancestors,
)
from mutatis.causal.structural.interventions import read_intervention
from mutatis.causal.structural.mechanisms import Choices, require_mechanism
from mutatis.causal.structural.network import Cells, Network
from mutatis.errors import InputError
from mutatis.progress import reporting
from mutatis.tables.frames import Frame, Names, as_frame, as_list, listing, require_columns
from mutatis.tables.limits import MOST_ROWS, check_size
from mutatis.tables.roles import using_jobs

_ROUNDING = 1e-6


class Distribution(NamedTuple):
    """The counterfactuals of some rows, one entry for each distinct world.

    Attributes
    ----------
    row : the position of the input row.
    weight : the world's probability; a row's weights sum to 1.
    worlds : a table of the worlds, with the input's columns.
    """

    row: Ints
    weight: Floats
    worlds: Any


@dataclass(eq=False, repr=False)
class SCM(BaseEstimator):  # type: ignore[misc]
    """A structural causal model: each column follows from its parents and its own noise.

    Its answers are only as right as its graph, which no table can confirm.

    Parameters
    ----------
    parents : dict, optional
        For each column whose mechanism is to be fitted, the columns that cause it.
    equations : dict, optional
        For each column written by hand, its `Equation`. If all have one, no fit is needed.
    mechanisms : str, estimator or dict, default "linear"
        "linear", "boosted", "quantile", "additive" or "ordinal"; a scikit-learn regressor or
        classifier; an `Additive` or a `Quantile`. One choice serves every column that it suits,
        and a dict gives a choice for some columns.
    categorical : list of str
        Columns of codes, to be read as categories.
    ordered : dict, optional
        For a category column, its levels from lowest to highest.
    random_state : int, default 0
        Seeds every random choice.
    n_jobs : int, optional
        Threads for fitting; every core by default.
    progress : bool, default True
        Whether a long fit or check reports on standard error.

    Examples
    --------
    >>> table = pd.DataFrame({"sex": ["F", "F", "M", "M"], "pay": [1.5, 2.5, 4.0, 5.0]})
    >>> SCM(parents={"pay": ["sex"]}).fit(table).counterfactuals(table[:2], do={"sex": "M"})
      sex  pay
    0   M  4.0
    1   M  5.0
    """

    parents: Mapping[str, Names] | None = None
    equations: Mapping[str, Equation] | None = None
    mechanisms: Any = "linear"
    categorical: Names = ()
    ordered: Mapping[str, Sequence[Any]] | None = None
    random_state: int = 0
    n_jobs: int | None = None
    progress: bool = True

    @property
    def graph(self) -> Parents:
        """Every column with its parents, causes before their effects."""
        parents, equations = self.parents or {}, self.equations or {}
        if not (isinstance(parents, Mapping) and isinstance(equations, Mapping)):
            raise InputError(
                "Give `parents` and `equations` as dicts, such as parents={'pay': ['sex']}. "
                "parse_graph makes one from edges written as text."
            )
        if not (parents or equations):
            raise InputError("The causal model has no graph. Give `parents` or `equations`.")
        for name, equation in equations.items():
            if not isinstance(equation, Equation):
                raise InputError(f"The equation of {name!r} is not an Equation. Wrap it in one.")
            if name in parents and set(as_list(parents[name])) != set(equation.causes):
                raise InputError(
                    f"The equation of {name!r} reads other columns than `parents` gives it. "
                    "Leave it out of `parents`."
                )
        return in_causal_order({**parents, **{n: e.causes for n, e in equations.items()}})

    def descendants(self, name: str) -> list[str]:
        """The columns downstream of one, in causal order. One outside the graph has none."""
        if name not in getattr(self, "feature_names_in_", ()):
            require_nodes(self.graph, [name], "asked for its descendants")
        return downstream(self.graph, [name])

    def fit(self, table: Any, y: None = None) -> Self:
        """Learn each mechanism from a pandas, polars or Arrow table. Equations stay as written."""
        check_size(frame := as_frame(table))
        nodes, declared, ordered = self.graph, as_list(self.categorical), self.ordered or {}
        require_columns(frame, nodes, "it is in the graph")
        require_columns(frame, [*declared, *ordered], "given as categorical or ordered")
        columns = {
            name: building.described(
                frame.get_column(name), name in declared, ordered.get(name, ())
            )
            for name in nodes
        }
        cells = {name: column.read(frame.get_column(name)) for name, column in columns.items()}
        weights, seed = np.ones(len(frame)), whole_number("random_state", self.random_state, 0)
        with using_jobs(self.n_jobs), reporting("Fitting the causal model", self.progress):
            self.network_ = Network.fit(nodes, columns, cells, weights, self.choices(), seed)
        self.feature_names_in_ = frame.columns
        self.integer_columns_ = [n for n in nodes if frame.get_column(n).dtype.is_integer()]
        self._model_row = frame[[0]][:, [frame.columns.index(name) for name in nodes]]
        return self

    def holds_integers(self, name: str) -> bool:
        """Whether a column had an integer type in the fitted table."""
        return name in getattr(self, "integer_columns_", ())

    def choices(self) -> Choices:
        """The mechanisms and the equations together, checked."""
        by_column = isinstance(self.mechanisms, Mapping)
        if by_column:
            require_nodes(self.graph, self.mechanisms, "given a mechanism")
        for choice in self.mechanisms.values() if by_column else [self.mechanisms]:
            require_mechanism(choice)
        return Choices(self.mechanisms, self.equations or {})

    def sample(
        self, count: int, do: Mapping[str, Any] | None = None, random_state: int | None = None
    ) -> Any:
        """New rows of the graph's columns, with no gaps, perhaps under an intervention.

        They are in the fitted table's library and types; with no such table, in pandas.
        """
        network, count = self._network(), whole_number("count", count, 1, MOST_ROWS)
        do = _settings({} if do is None else do)
        require_nodes(network.graph, do, "given in do")
        model_row = getattr(self, "_model_row", None)
        settings = read_intervention(network, do, count, model_row, {})
        seed = self.random_state if random_state is None else random_state
        cells = network.sample(count, settings, whole_number("random_state", seed, 0))
        if model_row is None:
            plain = {name: plain_values(network.columns[name], cells[name]) for name in cells}
            whole = [name for name in cells if name not in do and _holds_whole_numbers(plain[name])]
            return pd.DataFrame(plain).astype(dict.fromkeys(whole, np.int64))
        frame = nw.maybe_reset_index(model_row[np.zeros(count, np.int64)])
        return self._written(frame, cells, dict.fromkeys(cells, np.full(count, np.nan)))

    def counterfactuals(self, rows: Any, do: Mapping[str, Any]) -> Any:
        """Each row as it would be if some columns were set, in the same type of table.

        Where a row does not reveal a column's noise, this is the likeliest category or the median
        number, column after column. For shares and means, use `counterfactual_distribution`.

        Parameters
        ----------
        rows : pandas, polars or Arrow table
        do : dict
            For each column to set, one value, or a sequence with a value for each row.
        """
        frame, network, cells, settings = self._query(rows, do)
        return self._written(frame, network.counterfactual(cells, settings), cells)

    def counterfactual_distribution(
        self, rows: Any, do: Mapping[str, Any], draws: int = 100
    ) -> Distribution:
        """Every counterfactual of each row, with its weight among `draws` draws of the noise."""
        frame, network, cells, settings = self._query(rows, do)
        draws = whole_number("draws", draws, 1)
        if not settings:
            return Distribution(np.arange(len(frame)), np.ones(len(frame)), frame.to_native())
        owners, weights, found = network.worlds(cells, settings, draws, self.random_state)
        own = {name: cells[name][owners] for name in found}
        return Distribution(owners, weights, self._written(frame[owners], found, own))

    def check(self, table: Any) -> ModelCheck:
        """How well the assumptions fit a table, judged on rows left out of each of five fits."""
        network, frame = self._network(), as_frame(table)
        require_columns(frame, network.graph, "it is in the graph")
        cells = {name: each.read(frame.get_column(name)) for name, each in network.columns.items()}
        with reporting("Checking the causal model", self.progress):
            return check_network(network, cells, self.choices(), self.random_state)

    def _network(self) -> Network:
        if hasattr(self, "network_"):
            return self.network_
        nodes, equations = self.graph, self.equations or {}
        if unknown := [name for name in nodes if name not in equations]:
            raise InputError(
                f"The causal model has no mechanism for {listing(unknown)}. Call fit with a "
                "table, or give every column an equation."
            )
        return building.from_equations(*equations.items())

    def _written(self, frame: Frame, cells: Cells, own: Cells) -> Any:
        columns, changed = self._network().columns, []
        for name, values in cells.items():
            series = frame.get_column(name)
            integers = series.dtype.is_integer() and not self.holds_integers(name)
            if integers and (np.abs(values - np.rint(values)) > _ROUNDING).any():
                raise InputError(
                    f"Column {name!r} holds integers here, and its counterfactuals have "
                    "fractions. Convert it to floats."
                )
            changed.append(written(columns[name], series, values, own[name]))
        return (frame.with_columns(*changed) if changed else frame).to_native()

    def _query(self, rows: Any, do: Mapping[str, Any]) -> tuple[Frame, Network, Cells, Cells]:
        network, frame = self._network(), as_frame(rows)
        require_columns(frame, _settings(do), "given in do")
        require_nodes(network.graph, do, "given in do")
        # A column that leads to none of these rows' own, such as an outcome, may be absent.
        needed = with_ancestors(network.graph, frame.columns)
        require_columns(frame, needed, "it is in the graph")
        cells = {name: network.columns[name].read(frame.get_column(name)) for name in needed}
        return frame, network, cells, read_intervention(network, do, len(frame), frame, cells)


def _settings(do: Any) -> Mapping[str, Any]:
    if not isinstance(do, Mapping):
        raise InputError(f"do is {do!r}. Give a dict of columns and their new values.")
    return do


def _holds_whole_numbers(values: Any) -> bool:
    return values.dtype.kind == "f" and bool(((values % 1 == 0) & (abs(values) < 2**53)).all())
