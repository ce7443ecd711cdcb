import numpy as np
import ot
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import mutatis

COUPLINGS = [mutatis.TransportCounterfactuals, mutatis.ReferenceCounterfactuals]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    group = rng.choice(list("abc"), 240)
    return pd.DataFrame(
        {
            "group": group,
            "x": rng.integers(0, 6, 240) + (group == "b"),
            "y": rng.integers(0, 4, 240) * 1.5,
            "site": rng.choice(["north", "south"], 240),
            "weight": rng.uniform(0.5, 2, 240),
        }
    )


@pytest.mark.parametrize("kind", [*COUPLINGS, mutatis.IndependentCounterfactuals])
def test_marginals_identity_and_symmetry(table, kind):
    model = kind(group="group", weights="weight").fit(table)
    shares = {name: w.to_numpy() / w.sum() for name, w in table.groupby("group").weight}
    for source in "abc":
        np.testing.assert_allclose(
            model.coupling(source, source).toarray(), np.diag(shares[source])
        )
        for target in "abc":
            coupling = model.coupling(source, target).toarray()
            np.testing.assert_allclose(coupling.sum(axis=1), shares[source], atol=1e-13)
            np.testing.assert_allclose(coupling.sum(axis=0), shares[target], atol=1e-13)
            np.testing.assert_allclose(
                coupling.T, model.coupling(target, source).toarray(), atol=1e-13
            )


def test_the_weighted_coupling_is_optimal(table):
    model = mutatis.TransportCounterfactuals(
        group="group", weights="weight", scale="none", ignore="site"
    )
    a, b = (table[table.group == name] for name in "ab")
    costs = cdist(a[["x", "y"]], b[["x", "y"]], "sqeuclidean")
    best = ot.emd2(
        (a.weight / a.weight.sum()).to_numpy(), (b.weight / b.weight.sum()).to_numpy(), costs
    )
    assert model.fit(table).coupling("a", "b").multiply(costs).sum() == pytest.approx(best)


def test_no_mass_crosses_a_held_column(table):
    table = table.assign(
        site=np.where((table.index < 30) & (table.group == "a"), "isle", table.site)
    )
    model = mutatis.TransportCounterfactuals(group="group", hold="site", ignore="weight").fit(table)
    rows = table[table.group == "a"]
    pairs = model.pairs(rows, to="b")
    assert list(table.site.iloc[pairs.counterpart_row]) == list(rows.site.iloc[pairs.row])
    np.testing.assert_array_equal(model.has_counterpart(rows, to="b"), rows.site != "isle")
    with pytest.raises(mutatis.InputError, match="have no counterpart"):
        model.counterfactuals(rows, to="b")
    assert len(model.counterfactuals(rows, to="b", keep_unmatched=True)) == len(rows)


def test_counterparts_are_real_rows_and_equal_for_equal_people(table, convert):
    model = mutatis.TransportCounterfactuals(group="group", ignore="weight").fit(convert(table))
    rows = table[table.group == "a"]
    found = model.counterparts(convert(rows), to="c")
    found = found if isinstance(found, pd.DataFrame) else found.to_pandas()
    assert len(found.merge(table[table.group == "c"])) == len(rows)
    partners = rows.assign(partner=found.weight.to_numpy())
    assert partners.groupby(["x", "y", "site"]).partner.nunique().max() == 1


def test_probability_of_a_statement():
    table = pd.DataFrame({"group": list("aabbbbbb"), "x": [0.0, 1, 1, 2, 3, 4, 5, 6]})
    expected = {
        mutatis.TransportCounterfactuals: [1 / 3, 1],
        mutatis.IndependentCounterfactuals: [2 / 3, 2 / 3],
        mutatis.NearestCounterfactuals: [0, 0],
        mutatis.CeterisParibusCounterfactuals: [0, 0],
    }
    for kind, chances in expected.items():
        model = kind(group="group").fit(table)
        found = model.probability(
            lambda worlds: (worlds.x >= 3) & (worlds.group == "b"), table[:2], to="b"
        )
        np.testing.assert_allclose(found, chances)


@pytest.mark.parametrize("radius", [None, 0.0, 2.5])
def test_nearest_worlds_are_those_of_a_full_search(table, radius):
    roles = {"group": "group", "features": ["x", "y"], "scale": "none"}
    model = mutatis.NearestCounterfactuals(radius=radius, **roles).fit(table)
    a, b = (table[table.group == name] for name in "ab")
    distances = cdist(a[["x", "y"]], b[["x", "y"]])
    reach = distances.min(axis=1, keepdims=True) if radius is None else radius
    coupling = model.coupling("a", "b").toarray()
    np.testing.assert_array_equal(coupling > 0, distances <= reach + 1e-9)


def test_ceteris_paribus_changes_the_group_alone(table):
    model = mutatis.CeterisParibusCounterfactuals(group="group").fit(table)
    pd.testing.assert_frame_equal(model.counterfactuals(table, to="c"), table.assign(group="c"))


def test_the_dense_coupling_is_drawn_evenly(loans):
    model = mutatis.IndependentCounterfactuals(group="sex").fit(loans)
    found = model.probability(
        lambda worlds: worlds.income > 40_000, loans[loans.sex == "Female"], "Male"
    )
    assert found.mean() == pytest.approx(
        (loans.income[loans.sex == "Male"] > 40_000).mean(), abs=0.01
    )


def test_the_commutative_model_composes_and_ranks_from_the_centre():
    rng = np.random.default_rng(1)
    clouds = [
        rng.normal(size=(500, 2)) @ shape
        for shape in ([[1, 0], [0, 1]], [[2, 1], [0, 1]], [[1, 0], [-1, 3]])
    ]
    table = pd.DataFrame(np.vstack(clouds), columns=["x", "y"]).assign(
        group=np.repeat(list("abc"), 500)
    )
    model = mutatis.ReferenceCounterfactuals(group="group").fit(table)
    rows = table[:500].query("x**2 + y**2 < 4")  # further out, rows may meet the bounds
    through_b = model.counterfactuals(model.counterfactuals(rows, to="b"), to="c")
    pd.testing.assert_frame_equal(through_b, model.counterfactuals(rows, to="c"), atol=1e-4)
    composed = model.coupling("a", "b") @ model.coupling("b", "c") * 500
    assert abs(composed - model.coupling("a", "c")).max() < 1e-12
    true_ranks = 1 - np.exp(-(rows.x**2 + rows.y**2) / 2)
    assert np.abs(np.linalg.norm(model.positions(rows), axis=1) - true_ranks).mean() < 0.06
