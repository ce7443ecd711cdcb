"""Many groups, strata or columns: the shortcuts that they get, and the limits past them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mutatis
from mutatis import causal, weighted
from mutatis.auditing import sampling
from mutatis.counterfactuals import entropic, transport
from mutatis.errors import InputError
from mutatis.files import folders
from mutatis.learning import pairs
from mutatis.maps.clouds import Cloud
from mutatis.maps.discrepancy import sliced_energies
from mutatis.tables import limits, population


def shifted_groups(sizes, seed=0):
    rng = np.random.default_rng(seed)
    codes = np.repeat(np.arange(len(sizes)), sizes)
    points = rng.normal(size=(len(codes), 2)) + rng.normal(size=(len(sizes), 1))[codes] * [1, 0]
    table = pd.DataFrame(points, columns=["u", "v"]).assign(g=[f"g{code}" for code in codes])
    return table.assign(score=table.u + table.v)


@pytest.mark.parametrize("equal", [True, False])
def test_sorted_rows_give_the_usual_quantiles_and_energies(equal):
    rng = np.random.default_rng(0)
    a, b = (
        Cloud(rng.normal(size=(n, 2)).round(1), np.ones(n) if equal else rng.integers(1, 5, n) / 1)
        for n in (40, 25)
    )
    ranks = np.array([0, 0.1, 0.5, 0.77, 1])
    expected = [weighted.quantiles(axis, a.weights, ranks) for axis in a.points.T]
    np.testing.assert_array_equal(weighted.row_quantiles(a.points.T, a.weights, ranks), expected)
    expected = [
        stats.energy_distance(x, y, a.weights, b.weights) ** 2
        for x, y in zip(a.points.T, b.points.T, strict=True)
    ]
    np.testing.assert_allclose(sliced_energies(a, b, np.eye(2)), expected)


def test_a_large_group_keeps_all_its_pairs_and_every_group_its_weight():
    table = shifted_groups([900] + [6] * 49)
    factors = pairs.pairing_factors(
        mutatis.TransportCounterfactuals(group="g").fit(table).population_
    )
    np.testing.assert_allclose(factors.sum(axis=1), 49)
    assert (factors[0, 1:] == 1).all()
    assert not factors.diagonal().any()
    assert np.count_nonzero(factors) < 300


def test_a_sample_of_the_pairs_gives_nearly_the_same_model(monkeypatch):
    table = shifted_groups([60] * 12)
    y = table.pop("score")
    model = mutatis.FairRegressor(group="g", strength=4.0)
    full = model.fit(table, y).predict(table)
    monkeypatch.setattr(pairs, "ALL_PAIRED_GROUPS", 2)
    monkeypatch.setattr(pairs, "_MAPS", 48)
    sampled = model.fit(table, y).predict(table)
    assert 0 < np.std(sampled - full) < 0.1 * np.std(y - full)


def test_a_wide_table_gets_the_other_groups_levels_independently():
    rng, is_b = np.random.default_rng(0), np.arange(2000) >= 1000
    table = pd.DataFrame(rng.normal(size=(2000, 41))).add_prefix("x").assign(g=is_b)
    for name in "pq":
        table[name] = np.where(rng.random(2000) < 0.1 + 0.5 * is_b, "yes", "no")
    model = mutatis.TransportCounterfactuals(group="g", rule="shift").fit(table)
    says_yes = model.counterfactuals(table[~is_b], True)[["p", "q"]] == "yes"
    np.testing.assert_allclose(says_yes.mean(), 0.6, atol=0.06)
    assert abs(says_yes.corr().p.q) < 0.1


def test_too_many_maps_are_refused_before_any_is_fitted(monkeypatch):
    table = shifted_groups([60, 60]).assign(site=np.arange(120) % 6)
    monkeypatch.setattr(transport, "MOST_MAPS", 11)
    monkeypatch.setattr(transport, "spread", None)
    with pytest.raises(InputError, match="over 11 maps"):
        mutatis.audit(table, group="g", outcome="score", hold="site")


def test_a_continuous_group_is_refused_before_its_values_are_named(monkeypatch):
    monkeypatch.setattr(population, "Partition", None)
    with pytest.raises(InputError, match="12,000 groups in 'u'"):
        mutatis.TransportCounterfactuals(group="u").fit(shifted_groups([6000, 6000]))


def test_work_on_every_pair_is_refused_past_its_limit(monkeypatch):
    table = shifted_groups([40, 40])
    monkeypatch.setattr(limits, "MOST_SEARCHED_PAIRS", 1000)
    monkeypatch.setattr(entropic, "MOST_BLURRED_PAIRS", 1000)
    for method in "nearest", "entropic":
        with pytest.raises(InputError, match="limit of 1,000 pairs"):
            mutatis.audit(table, group="g", outcome="score", method=method)
    model, new = mutatis.TransportCounterfactuals(group="g").fit(table), table.assign(u=table.u + 1)
    assert len(model.counterparts(table[:40], "g1")) == 40
    assert len(model.counterparts(new[:20], "g1")) == 20
    with pytest.raises(InputError, match="limit of 1,000 pairs"):
        model.counterparts(new[:40], "g1")


@pytest.fixture
def sampled(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 200)
    monkeypatch.setattr(folders, "PART_CELLS", 4000)

    def audit(table, **options):
        table.to_parquet(tmp_path / "rows.parquet")
        return mutatis.audit(tmp_path, group="g", **options)

    return audit


def test_a_running_number_is_no_feature_of_a_sampled_folder(sampled):
    table = shifted_groups([1000, 1000]).sort_values("score").assign(z=np.arange(2000))
    assert sampled(table, outcome="score").model.columns_["z"] == "left out: identifier"


def test_a_class_that_the_sample_missed_is_refused_with_its_row(sampled):
    table = shifted_groups([1000, 1000]).drop(columns="score")
    table.loc[1500, "u"] = 99.0

    def model(rows):
        return np.where(
            rows.u == 99, "rare", np.array(["a", "b", "c"])[np.digitize(rows.v, [0, 1])]
        )

    with pytest.raises(InputError, match=r"nobody in the sample.*counted from row"):
        sampled(table, model=model)


def test_numpy_values_serve_as_arguments():
    table = shifted_groups([40, 40]).assign(grade=["low", "high"] * 40)
    roles = {"random_state": np.int64(1), "ordered": {"grade": np.array(["low", "high"])}}
    result = mutatis.audit(table, group="g", outcome="score", **roles)
    assert result.model.columns_["grade"] == "ordered"
    with pytest.raises(InputError, match="whole number"):
        mutatis.IndependentCounterfactuals(group="g", draws=2.5).fit(table)
    with pytest.raises(InputError, match="positive number"):
        mutatis.TransportCounterfactuals(group="g", column_weights={"u": "2"}).fit(table)


def test_recourse_and_effects_take_n_jobs():
    table = shifted_groups([40, 40])
    options = {"data": table, "fixed": "g", "ignore": "score", "threshold": 1}
    first, second = (
        mutatis.recourse(lambda t: t.u + t.v, table[:5], n_jobs=n, progress=False, **options)
        for n in (1, 2)
    )
    pd.testing.assert_frame_equal(first, second)
    with pytest.raises(InputError, match="n_jobs"):
        causal.effect(table, treatment="g", treated="g0", outcome="score", n_jobs=0)


def test_a_frontier_prints_and_converts_as_its_table():
    table = shifted_groups([60, 60])
    found = mutatis.frontier(mutatis.FairRegressor(group="g"), table, table.pop("score"))
    assert len(repr(found).splitlines()) == 1 + len(found.points)
    assert [point["kind"] for point in found.to_dict()["points"]] == list(found.table().kind)
