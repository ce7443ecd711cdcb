"""A loaded map or counterfactual model answers as the saved one did, to the bit."""

import dataclasses
import datetime as dt
import zipfile
from decimal import Decimal
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import mutatis
from mutatis import counterfactuals, maps
from mutatis.saving import as_bytes
from mutatis.saving.files import LAYOUTS

MAPS = [getattr(maps, name) for name in maps.__all__ if name != "PointMap"]
MODELS = [getattr(counterfactuals, n) for n in counterfactuals.__all__ if n.endswith("factuals")]


@pytest.fixture(scope="module")
def clouds():
    x, y = np.random.default_rng(0).normal(size=(2, 400, 2))
    return x, np.column_stack([y[:, 0], y[:, 1] / 2 + y[:, 0] ** 2])


def test_no_two_layouts_share_a_name_or_a_class():
    assert len({one.name for one in LAYOUTS}) == len({one.kind for one in LAYOUTS}) == len(LAYOUTS)


def test_no_field_of_a_part_is_forgotten():
    parts = [one for one in LAYOUTS if not hasattr(one.kind, "get_params")]
    forgotten = {
        (layout.name, field.name)
        for layout in parts
        if dataclasses.is_dataclass(layout.kind)
        for field in dataclasses.fields(layout.kind)
        if field.name not in layout.state(Mock())
    }
    assert forgotten == {("number code", name) for name in ("knots", "digits", "bounds")}


@pytest.mark.parametrize("kind", MAPS)
def test_maps(kind, clouds, reloaded):
    fitted = kind().fit(*clouds)
    loaded, points = reloaded(fitted), clouds[0][:20] + 0.1
    assert np.array_equal(loaded.transform(points), fitted.transform(points))
    assert np.array_equal(loaded.inverse_transform(points), fitted.inverse_transform(points))
    assert as_bytes(loaded) == as_bytes(fitted)


def test_a_map_given_as_a_parameter_stays_unfitted(clouds, reloaded):
    loaded = reloaded(maps.DisplacementMap(maps.ScaleMap()).fit(*clouds))
    assert loaded.field_ is not None
    assert not hasattr(loaded.start, "matrix_")


@pytest.mark.parametrize("kind", MODELS)
def test_counterfactual_models(kind, loans, reloaded):
    graph = {"parents": {"income": ["sex"]}} if kind.__name__.startswith("Structural") else {}
    fitted = kind(group="sex", ignore=["score"], hold=["contract"], **graph).fit(loans[:300])
    loaded, rows = reloaded(fitted), loans[300:330]
    assert_frame_equal(loaded.counterfactuals(rows, "Male"), fitted.counterfactuals(rows, "Male"))
    before, after = fitted.pairs(rows, "Male"), loaded.pairs(rows, "Male")
    assert np.array_equal(after.counterpart_row, before.counterpart_row)
    assert np.array_equal(after.weight, before.weight)
    assert loaded.columns_ == fitted.columns_


def test_every_kind_of_cell_and_option(loans, convert, reloaded):
    table = loans[:150].copy()
    days = table.age.to_numpy()
    table = table.assign(
        opened=pd.Timestamp("2020-01-01", tz="Europe/Paris") + pd.to_timedelta(days, "D"),
        born=[dt.date(1950 + int(day), 1, 1) for day in days],
        waited=pd.to_timedelta(days % 7, "h"),
        fee=[Decimal(int(day) % 9) / 4 for day in days],
        children=pd.array([None if day % 5 == 0 else day % 4 for day in days], "Int64"),
        grade=pd.Categorical.from_codes(days % 3, ["low", "middle", "high"], ordered=True),
        region=table.region.mask(days % 11 == 0),
        owner=days % 2 == 0,
        branch=days % 6,
        weight=days % 4,
    )
    options = {"categorical": ["branch", "score"], "ignore": "score", "weights": "weight"}
    options |= {"cuts": {"age": [40]}, "column_weights": {"income": 2, "score": 3}}
    fitted = mutatis.TransportCounterfactuals(group="age", **options).fit(convert(table))
    loaded = reloaded(fitted)
    assert np.array_equal(loaded.population_.points, fitted.population_.points)
    moved = [model.counterfactuals(table[:30], "under 40") for model in (fitted, loaded)]
    assert_frame_equal(*moved)


def test_columns_that_a_model_does_not_read_are_not_saved(loans, tmp_path):
    table = loans[:100].assign(diagnosis=["asthma", "gout"] * 50)
    model = mutatis.NearestCounterfactuals(group="sex", ignore=["diagnosis", "score"]).fit(table)
    mutatis.save(model, path := tmp_path / "model.mutatis")
    with zipfile.ZipFile(path) as archive:
        stored = b"".join(map(archive.read, archive.namelist()))
    assert table.income.to_numpy().tobytes() in stored
    for secret in b"asthma", b"A00001", table.score.to_numpy()[:1].tobytes():
        assert secret not in stored
    read = ["sex", "age", "region", "income", "years_in_job", "contract", "debt_ratio"]
    women = table[table.sex == "Female"]
    partners = mutatis.load(path).counterparts(women, "Male")
    assert_frame_equal(partners, model.counterparts(women, "Male")[read])
