import numpy as np
import pandas as pd
import pytest

import mutatis
from mutatis import maps, transport

MODELS = {
    "entropic": mutatis.EntropicCounterfactuals(group="group"),
    "flow": mutatis.TransportCounterfactuals(group="group", rule="flow"),
    "lipschitz": mutatis.TransportCounterfactuals(group="group", rule="lipschitz"),
}


@pytest.fixture(scope="module")
def table():
    """Group b is group a shifted by 1 along u."""
    rng = np.random.default_rng(0)
    group = np.repeat(["a", "b"], 300)
    u, v = rng.normal(size=(2, 600))
    return pd.DataFrame({"group": group, "u": u + (group == "b"), "v": v})


@pytest.mark.parametrize("name", MODELS)
def test_an_audit_finds_who_flips(table, name):
    scored = table.assign(score=table.u + table.v)
    result = mutatis.audit(
        scored, group="group", outcome="score", threshold=0.5, method=MODELS[name]
    )
    people = result.people.query("group == 'a'")
    truly = (people.outcome < 0.5) & (people.outcome + 1 >= 0.5)
    assert ((people.flip == 1) == truly).mean() > 0.9


@pytest.mark.parametrize("name", MODELS)
def test_fair_learning_drops_the_shifted_column(table, name):
    fitted = mutatis.FairRegressor(group="group", strength=20.0, counterfactuals=MODELS[name])
    predicted = fitted.fit(table, table.u + table.v).predict(table)
    assert abs(predicted[300:].mean() - predicted[:300].mean()) < 0.2
    assert np.corrcoef(predicted, table.v)[0, 1] > 0.8


def test_entropic_pairs_are_draws_from_the_plan(table):
    model = mutatis.EntropicCounterfactuals(group="group", scale="none", epsilon=0.5, draws=400)
    x, y = table[["u", "v"]].to_numpy().reshape(2, 300, 2)
    expected = transport.sinkhorn(x, y, epsilon=0.5).dense()
    found = model.fit(table).coupling("a", "b").toarray()
    assert np.abs(found - expected).max() < 1.1 / (300 * 400)


def test_the_debiased_entropic_map_does_not_shrink():
    x, y = np.random.default_rng(1).normal(size=(2, 800, 2))
    plain, debiased = (maps.EntropicMap(2.0, debias).fit(x, y + 3) for debias in (False, True))
    # Between equal unit Gaussians the plain map's slope is sqrt(1 + (epsilon / 4)^2) - epsilon / 4.
    assert plain.transform(x).std() == pytest.approx(np.sqrt(1.25) - 0.5, abs=0.04)
    assert np.abs(debiased.transform(x) - x - 3).mean() < 0.1
    assert np.abs(debiased.inverse_transform(x + 3) - x).mean() < 0.1
