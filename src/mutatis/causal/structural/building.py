"""From a table, or from equations alone, to a network."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from mutatis.causal.structural.abduction import EquationLaw
from mutatis.causal.structural.cells import floats_of
from mutatis.causal.structural.equations import Equation
from mutatis.causal.structural.graph import in_causal_order
from mutatis.causal.structural.network import Cells, Network
from mutatis.errors import InputError
from mutatis.tables import screening
from mutatis.tables.columns import Column, describe
from mutatis.tables.frames import Series

_PROBED_ROWS = 20_000  # to find the levels that equations can give


def described(series: Series, declared: bool, order: Sequence[Any]) -> Column:
    column = describe(series, categorical=declared or screening.is_code(series.name), order=order)
    if column.kind == "category" and column.levels and not declared:
        reason = screening.reason_to_leave_out(column, column.read(series), trusted=False)
        if reason in ("identifier", "free text"):
            raise InputError(
                f"Column {column.name!r} has {len(column.levels):,} levels in {len(series):,} "
                "rows, too many to learn from. Take it out of the graph, or declare it categorical."
            )
    return column


@lru_cache(maxsize=16)  # an unfitted model asks at every question
def from_equations(*written: tuple[str, Equation]) -> Network:
    """What each column holds is found by running the equations."""
    equations = dict(written)
    graph = in_causal_order({name: equation.causes for name, equation in written})
    network, rng, cells = Network(graph, {}, {}), np.random.default_rng(0), Cells()
    for name, causes in graph.items():
        equation, parents = equations[name], [network.columns[cause] for cause in causes]
        inputs = network.causes(name, cells, _PROBED_ROWS)
        values = equation.apply(name, parents, inputs, equation.noise_at(rng.random(_PROBED_ROWS)))
        seen = values if equation.function or not equation.has_atoms else equation.noise_grid()[0]
        column = describe(nw.from_native(pd.Series(seen), series_only=True).alias(name))
        cells[name] = floats_of(column, values, "returned by its equation")
        network.columns[name] = column
        network.laws[name] = EquationLaw(equation, column, parents).probed(inputs)
    return network
