"""The search against optima that are known some other way."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from sklearn.tree import DecisionTreeClassifier

from mutatis import recourse


@pytest.mark.parametrize(("width", "gives"), [(6, "scores"), (6, "decisions"), (36, "scores")])
def test_a_linear_model_is_within_one_percent_of_the_linear_programme(width, gives):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(-1, 1, (500, width)) * np.resize([1, 10, 1e3, 0.01], width))
    table = table.add_prefix("x")
    scales, factors = table.std(ddof=0).to_numpy(), random.uniform(0.5, 2, width)
    slopes, rows = random.normal(size=width) / scales, table[:40]
    bar = np.quantile(table @ slopes, 0.9)
    model = {"scores": lambda t: t @ slopes, "decisions": lambda t: t @ slopes >= bar}[gives]
    answers = recourse(
        model,
        rows,
        data=table,
        fixed="x0",
        increase_only="x1",
        costs=dict(zip(table, factors, strict=True)),
        threshold=bar if gives == "scores" else None,
    )
    for own, cost in zip(rows.to_numpy(), answers["cost"], strict=True):
        room = np.concatenate([table.max() - own, own - table.min()])
        room[[0, width, width + 1]] = 0
        least = optimize.linprog(
            np.tile(factors / scales, 2),
            [np.concatenate([-slopes, slopes])],
            [own @ slopes - bar],
            bounds=[(0, most) for most in room],
        ).fun
        assert np.isnan(cost) if least is None else least - 1e-9 <= cost <= 1.01 * least
    moved = (answers[table.columns] - rows).abs() @ (factors / scales)
    np.testing.assert_allclose(answers["cost"].fillna(0), moved)


def test_a_tree_is_close_to_an_exhaustive_search():
    every = pd.DataFrame(itertools.product(range(25), repeat=3), columns=["a", "b", "c"])
    table = every.sample(800, random_state=0)
    truth = np.hypot(table["a"] - 18, table["b"] - 6) < table["c"] / 2
    tree = DecisionTreeClassifier(max_depth=6, random_state=0).fit(table, truth)
    rows, scales = table[~tree.predict(table)][:60], table.std(ddof=0).to_numpy()
    accepted = every[tree.predict(every)].to_numpy()
    least = (np.abs(rows.to_numpy()[:, None] - accepted) / scales).sum(axis=2).min(axis=1)
    excess = recourse(tree, rows, data=table, fixed=[])["cost"].to_numpy() / least - 1
    assert excess.min() > -1e-9
    assert excess.mean() < 0.03


def test_a_rule_that_needs_everything_at_once_is_met_exactly(grid):
    def rule(t):
        return (t["a"] >= 80) & (t["b"] <= 15) & t["c"].between(60, 70)

    answers = recourse(rule, grid[:50], data=grid, fixed=[])
    expected = grid[:50].clip([80, 0, 60], [100, 15, 70], axis=1)
    pd.testing.assert_frame_equal(answers[["a", "b", "c"]], expected)


@pytest.mark.parametrize(
    ("yes", "no", "favorable"),
    [(True, False, None), (True, False, 1), ("Approved", "Denied", None)],
)
def test_an_answer_is_found_where_the_data_has_nobody_accepted(grid, yes, no, favorable):
    def rule(t):
        return np.where((t["a"] >= 97) & (t["b"] <= 2) & (t["c"] <= 3), yes, no)

    assert set(rule(grid)) == {no}
    answers = recourse(rule, grid[:10], data=grid, fixed=[], favorable=favorable)
    assert answers["found"].all()
    assert set(rule(answers)) == {yes}


def test_costs_and_the_number_of_changes_steer_the_answer(grid):
    def answer(**options):
        person = pd.DataFrame({"a": [90], "b": [50], "c": [10]})
        score = lambda t: 3 * t["a"] + 2 * t["b"] + 0 * t["c"]  # noqa: E731
        found = recourse(score, person, data=grid, fixed=[], threshold=430, **options)
        return found.loc[0, ["a", "b", "c"]].tolist()

    assert answer() == [100, 65, 10]
    assert answer(max_changes=1) == answer(change_cost=1) == answer(costs={"a": 2}) == [90, 80, 10]


def test_several_answers_take_different_ways_cheapest_first(grid):
    def rule(t):
        return (t["a"] >= 90) & ((t["b"] >= 20) | (t["c"] >= 40))

    rows = pd.DataFrame({"a": [10, 95], "b": [10, 95], "c": [10, 0]}, index=["x", "y"])
    answers = recourse(rule, rows, data=grid, fixed=[], n_answers=3)
    assert answers[["a", "b", "c", "row", "answer"]].to_numpy().tolist() == [
        [90, 20, 10, 0, 0],
        [90, 10, 40, 0, 1],
        [95, 95, 0, 1, 0],
    ]
    assert answers.index.tolist() == ["x", "x", "y"]


def test_a_plausible_answer_stays_with_the_data():
    random = np.random.default_rng(0)
    size = random.uniform(0, 100, 1000)
    table = pd.DataFrame({"a": size, "b": size + random.normal(0, 2, 1000)})
    rows = table[table["a"] < 40][:20]

    def spread(**options):
        answers = recourse(lambda t: t["a"], rows, data=table, fixed=[], threshold=70, **options)
        assert answers["a"].between(70, 72).all()
        return (answers["a"] - answers["b"]).abs()

    assert spread().min() > 25
    assert spread(plausibility=0.05).max() < 8
