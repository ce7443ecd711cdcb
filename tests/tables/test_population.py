import numpy as np
import pandas as pd
import pytest

from mutatis import InputError
from mutatis.tables.frames import as_frame
from mutatis.tables.population import Population
from mutatis.tables.roles import Roles

N = 400


def table_of(**columns):
    return pd.DataFrame({"group": ["a", "b"] * (N // 2), **columns})


def prepared(table, outcome=None, **roles):
    return Population(
        as_frame(table),
        Roles(**{"group": "group"} | roles),
        other_roles={"outcome": outcome},
        outcome=table[outcome].to_numpy(float) if outcome else None,
    )


def points(table, **roles):
    population = prepared(table, **roles)
    return population.points[np.argsort(population.rows)]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_numbers_are_pooled_z_scores_and_another_level_costs_one(rng):
    x = rng.normal(5, 3, N)
    np.testing.assert_allclose(points(table_of(x=x))[:, 0], (x - x.mean()) / x.std())
    for levels in (["u", "v"], ["u", "v", None], list("uvwxyz")):
        corners = np.unique(points(table_of(x=rng.choice(levels, N))), axis=0)
        assert len(corners) == len(levels)
        np.testing.assert_allclose(np.linalg.norm(corners[1:] - corners[0], axis=1), 1)


def test_scaling_options(rng):
    x = rng.lognormal(size=N)
    table = table_of(x=x)
    np.testing.assert_allclose(points(table, scale="none")[:, 0], x - x.mean())
    np.testing.assert_allclose(points(table, scale="rank"), points(table_of(x=x**3), scale="rank"))
    np.testing.assert_allclose(points(table, column_weights={"x": 3}), 3 * points(table))


@pytest.mark.parametrize("zeros", [0, 0.95])
def test_a_mistyped_value_does_not_erase_its_column(rng, zeros):
    x = rng.normal(50, 10, N) * (rng.random(N) >= zeros)
    clean, mistyped = (points(table_of(x=np.append(first, x[1:])))[1:] for first in (x[0], 1e12))
    assert mistyped.std() == pytest.approx(clean.std(), rel=0.1)


def test_many_levels_take_few_axes(rng):
    codes = [f"z{k}" for k in rng.integers(0, 3000, 30_000)]
    encoded = points(pd.DataFrame({"group": [0, 1] * 15_000, "zip": codes}))
    assert encoded.shape[1] == 48
    assert len(np.unique(encoded, axis=0)) == len(set(codes))


def test_every_column_is_accounted_for(rng):
    score = rng.integers(1, 11, N)
    words = np.array(["the", "loan", "was", "late", "but", "paid", "in", "full", "on", "time"])
    table = table_of(
        score=score,
        band=np.where(score > 7, "high", "low"),
        status=[
            f"{g}: {s}"
            for g, s in zip(["a", "b"] * (N // 2), rng.choice(["x", "y"], N), strict=True)
        ],
        name=[f"P{k}" for k in range(N)],
        number=rng.permutation(N) + 1000,
        customer_id=rng.choice(10**9, N, replace=False),
        branch_id=rng.integers(0, 9, N),
        remark=[" ".join(rng.choice(words, 8)) for _ in range(N)],
        salary=rng.choice(10**5, N, replace=False),
        country="FR",
        blank=np.nan,
        hired=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, N), "D"),
        member=rng.random(N) < 0.5,
        code=rng.integers(0, 4, N),
        size=rng.choice(["S", "M", "L"], N),
    )
    uses = prepared(table, "score", categorical="code", ordered={"size": list("SML")}).uses
    assert uses == {
        "group": "group",
        "score": "outcome",
        "band": "left out: restates the outcome",
        "status": "left out: restates the group",
        **dict.fromkeys(["name", "number", "customer_id"], "left out: identifier"),
        "remark": "left out: free text",
        **dict.fromkeys(["country", "blank"], "left out: constant"),
        **dict.fromkeys(["branch_id", "member", "code"], "category"),
        "salary": "number",
        "hired": "date",
        "size": "ordered",
    }
    assert prepared(table, features=["number", "status"]).uses["status"] == "category"


def test_a_feature_that_decides_the_outcome_is_kept(rng):
    income, job = rng.normal(size=N), rng.choice(["u", "v"], N)
    table = table_of(income=income, job=job, granted=income > 0, pay=income + 20 * (job == "u"))
    assert prepared(table, "granted", ignore="pay").uses["income"] == "number"
    assert prepared(table, "pay", ignore="granted").uses["job"] == "category"


def test_features_that_a_tied_score_happens_to_reveal_are_kept(rng):
    years, job = rng.integers(0, 4, N), rng.choice(["u", "v"], N)
    uses = prepared(table_of(years=years, job=job, score=years + 0.37 * (job == "u")), "score").uses
    assert (uses["years"], uses["job"]) == ("number", "category")


def test_groups_can_be_crossed_cut_and_chosen(rng):
    table = table_of(age=rng.integers(18, 70, N), x=rng.random(N))
    table.loc[:4, "group"] = [None, np.nan, "", " ", None]
    population = prepared(table, group=["group", "age"], cuts={"age": [25, 40]})
    assert population.skipped["unknown group"] == 5
    young = population.members(population.groups.find(("a", "25 to under 40"), ""))
    assert len(young) == ((table.group == "a") & table.age.between(25, 39)).sum()
    chosen = prepared(
        table, group="age", cuts={"age": [25, 40]}, compare=["under 25", "40 and over"]
    )
    assert chosen.skipped["group not compared"] == table.age.between(25, 39).sum()


@pytest.mark.parametrize(
    ("columns", "roles", "message"),
    [
        ({}, {"group": "Gruop"}, "Did you mean 'group'"),
        ({"x": [np.inf] + [1] * (N - 1)}, {}, "'x' is infinite in row 0"),
        ({"x": ["about 5", *map(str, range(N - 1))]}, {}, "'x' holds numbers, but also 'about 5'"),
        ({"x": [[1]] * N}, {}, "'x' holds lists"),
        ({"w": -1}, {"weights": "w"}, "weight in row 0"),
        ({"x": 1}, {"group": "x"}, "only the group '1'"),
        ({"x": range(N)}, {"group": "x"}, "400 groups"),
        ({}, {"hold": "group"}, "both group and held"),
        ({"x": ["S", "L"] * (N // 2)}, {"ordered": {"x": ["S"]}}, "'L', which is not in its order"),
        ({"x": 1}, {"scale": "z"}, "Choose from robust"),
    ],
)
def test_bad_tables_are_named(columns, roles, message):
    with pytest.raises(InputError, match=message):
        prepared(table_of(**columns), **roles)


def test_a_code_fitted_with_a_decimal_point_is_known_without_it():
    fitted = prepared(table_of(code=["1.0", "2.0", "2.0", "2", "1.10"] * (N // 5)))
    rows = pd.DataFrame({"group": "a", "code": ["1", "1.0", "2", "2.0", "1.1"]})
    assert fitted.read(as_frame(rows)).values[:, 0].tolist() == [0, 0, 2, 3, -1]
