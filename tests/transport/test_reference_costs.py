"""Costs on public data, as POT computes them."""

import numpy as np
import pandas as pd
import pytest

from mutatis import TransportCounterfactuals, transport

COMPAS = ["age", "juv_misd_count", "juv_other_count", "priors_count", "decile_score"]


def crimes(table):
    table = table.iloc[:, 5:].fillna({"OtherPerCap": table.OtherPerCap.mean()}).dropna(axis=1)
    dropped = ["racepctblack", "racePctAsian", "racePctHisp", "ViolentCrimesPerPop"]
    return table.drop(columns=dropped).assign(group=table.racepctblack >= 0.5)


def two_groups(column, groups, features):
    return lambda table: table[table[column].isin(groups)].rename(columns={column: "group"})[
        ["group", *features]
    ]


RACES = ["African-American", "Caucasian"]


@pytest.mark.parametrize(
    ("file", "prepare", "raw", "standardised"),
    [
        (
            "body",
            two_groups("sex", ["male", "female"], ["weight", "height"]),
            483.01723279,
            3.67555908,
        ),
        ("law", two_groups("race", ["Black", "White"], ["LSAT", "UGPA"]), 67.22306078, 3.19236209),
        ("compas", two_groups("race", RACES, [*COMPAS, "event"]), 48.14189397, 2.39378851),
        ("compas", two_groups("race", RACES, COMPAS), 47.91771981, 1.93585908),
        ("crimes", crimes, 4.86644460, 128.11350202),
    ],
)
def test_costs(data_dir, file, prepare, raw, standardised):
    table = prepare(pd.read_csv(data_dir / f"{file}.csv"))
    x, y = (side.drop(columns="group").to_numpy() for _, side in table.groupby("group"))
    assert transport.solve(x, y).cost == pytest.approx(raw, rel=1e-8)
    for scale, cost in ("none", raw), ("standard", standardised):
        model = TransportCounterfactuals(group="group", scale=scale).fit(table)
        assert model.cost(*model.groups_) == pytest.approx(cost, rel=1e-8)


@pytest.mark.parametrize(
    ("rule", "scale", "expected"),
    [
        ("thesis", "none", (59.33, 177.04)),
        ("thesis", "robust", (58.87, 177.04)),
        ("gaussian", "none", (61.61, 176.46)),
        ("gaussian", "robust", (61.24, 176.37)),
        ("shift", "robust", (62.46, 177.13)),
    ],
)
def test_the_man_of_80_kg_and_190_cm(data_dir, rule, scale, expected):
    table = pd.read_csv(data_dir / "body.csv")[["sex", "weight", "height"]]
    model = TransportCounterfactuals(group="sex", rule=rule, scale=scale).fit(table)
    man = pd.DataFrame({"sex": ["male"], "weight": [80.0], "height": [190.0]})
    woman = model.counterfactuals(man, to="female")
    np.testing.assert_allclose(woman[["weight", "height"]].to_numpy()[0], expected, atol=0.01)
