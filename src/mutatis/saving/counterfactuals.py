"""A counterfactual model is its parameters and the columns that it reads, fitted again on load."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from mutatis import counterfactuals
from mutatis.counterfactuals import CounterfactualModel
from mutatis.saving.archive import PLAIN_KINDS
from mutatis.saving.layout import Layout, State, parameters_of
from mutatis.tables.columns import plain_cells
from mutatis.tables.frames import Series, as_frame, as_list
from mutatis.tables.population import Population
from mutatis.tables.roles import Roles


def _state(model: CounterfactualModel) -> State:
    state = {"parameters": parameters_of(model)}
    if not hasattr(model, "population_"):
        return state
    population = model.population_
    features = [column.name for column in population.encoder.columns]
    needed = {*features, *as_list(model.group), *as_list(model.hold), *as_list(model.weights)}
    columns = [series for series in population.frame.iter_columns() if series.name in needed]
    return state | {
        "table": {series.name: _column_state(series) for series in columns},
        "features": features,
        "rows": population.rows,
        "uses": model.columns_,
    }


def _refitted(model: CounterfactualModel, state: State) -> CounterfactualModel:
    if "table" not in state:
        return model
    frame = as_frame(pd.DataFrame({name: _column(c) for name, c in state["table"].items()}))
    kept = set(frame.columns)
    # The features are named, so that a later version's screening cannot choose others.
    roles = replace(
        Roles(**{role.name: getattr(model, role.name) for role in fields(Roles)}),
        features=state["features"],
        ignore=(),
        categorical=[name for name in as_list(model.categorical) if name in kept],
        ordered={k: v for k, v in (model.ordered or {}).items() if k in kept},
        column_weights={k: v for k, v in (model.column_weights or {}).items() if k in kept},
    )
    # In place of an outcome, each row's rank leaves out the same rows and breaks ties alike.
    ranks = np.full(len(frame), np.nan)
    ranks[state["rows"]] = np.arange(len(state["rows"]))
    population = Population(frame, roles, outcome=ranks)
    population.uses = state["uses"]
    return model.fit_population(population)


def _column_state(series: Series) -> State:
    cells = plain_cells(series)
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in PLAIN_KINDS:
        return {"values": cells.to_numpy()}
    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes, levels = cells.cat.codes.to_numpy(), cells.cat.categories
        return {"codes": codes, "levels": levels, "ordered": cells.cat.ordered}
    codes, levels = pd.factorize(cells)
    return {"codes": codes, "levels": levels}


def _column(state: State) -> Any:
    if "values" in state:
        return state["values"]
    if "ordered" in state:
        return pd.Categorical.from_codes(state["codes"], state["levels"], state["ordered"])
    return pd.Series(np.array([*state["levels"], None], object)[state["codes"]]).infer_objects()


def _model(name: str, kind: type) -> Layout:
    return Layout(name, kind, _state, lambda state: _refitted(kind(**state["parameters"]), state))


LAYOUTS = [
    _model("transport counterfactuals", counterfactuals.TransportCounterfactuals),
    _model("reference counterfactuals", counterfactuals.ReferenceCounterfactuals),
    _model("entropic counterfactuals", counterfactuals.EntropicCounterfactuals),
    _model("structural counterfactuals", counterfactuals.StructuralCounterfactuals),
    _model("nearest counterfactuals", counterfactuals.NearestCounterfactuals),
    _model("independent counterfactuals", counterfactuals.IndependentCounterfactuals),
    _model("ceteris paribus counterfactuals", counterfactuals.CeterisParibusCounterfactuals),
]
