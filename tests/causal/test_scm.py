"""Fitted models, against closed forms and simulations whose noise is known."""

import narwhals as nw
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import mutatis
from mutatis import InputError, progress
from mutatis.causal.structural import SCM, Additive, Quantile, parse_graph
from mutatis.causal.structural.discrete import gumbel_counterfactual

GRAPH = parse_graph(
    [
        "sex -> job, children, gains, owner, grade, hired, pay, hours",
        "age, job, hours -> pay -> savings",
    ]
)
ORDER = {"grade": ["low", "middle", "high"]}


def mixed_table(count, seed=0):
    rng = np.random.default_rng(seed)
    male, age = rng.random(count) < 0.5, rng.integers(20, 65, count)
    job = (np.outer(male, [0, 1.0, -1.0]) + rng.gumbel(size=(count, 3))).argmax(axis=1)
    hours = np.rint(35 + 2.4 * male + rng.normal(0, 5, count)).astype(int)
    pay = 10 + 0.1 * age + 2 * job + 3 * male + 0.2 * hours + rng.normal(size=count)
    days = pd.to_timedelta(rng.integers(0, 900, count) + 100 * male, "D")
    table = pd.DataFrame(
        {
            "sex": np.where(male, "M", "F"),
            "age": age,
            "job": np.array(["clerk", "driver", "nurse"])[job],
            "hours": hours,
            "pay": pay,
            "savings": (2 * pay + rng.normal(size=count)).astype(np.float32),
            "children": rng.poisson(1.0 + 0.5 * male),
            "gains": (rng.random(count) < 0.05 + 0.1 * male) * rng.exponential(1000, count),
            "owner": rng.random(count) < 0.3 + 0.3 * male,
            "grade": np.array(ORDER["grade"])[np.digitize(male + rng.normal(size=count), [0, 1])],
            "hired": pd.Timestamp("2020-01-01") + days,
            "note": rng.choice(["=1", "x", None], count),
        }
    )
    for name in "job", "pay":
        table[name] = table[name].mask(rng.random(count) < 0.05)
    return table


@pytest.fixture(scope="module")
def table():
    return mixed_table(6000)


@pytest.fixture(scope="module")
def model(table):
    return SCM(GRAPH, ordered=ORDER).fit(table)


def same(a, b):
    return nw.from_native(a).to_pandas().equals(nw.from_native(b).to_pandas())


def test_law_shifts(data_dir):
    law = pd.read_csv(data_dir / "law.csv")
    black = law[law.race == "Black"]
    model = SCM(parents={"UGPA": ["race"], "LSAT": ["race"]}).fit(law)
    moved = model.counterfactuals(black, do={"race": "White"})
    assert (moved.LSAT - black.LSAT).to_numpy() == pytest.approx(8.109453, abs=1e-6)
    assert (moved.UGPA - black.UGPA).to_numpy() == pytest.approx(0.366016, abs=1e-6)


def test_a_linear_chain_follows_least_squares():
    s, x, y = np.random.default_rng(0).normal(size=(3, 500))
    table = pd.DataFrame({"s": s, "x": 2 * s + x + 1e6, "y": s - x + y})
    a = np.polyfit(s, table.x, 1)[0]
    b, c = LinearRegression().fit(table[["s", "x"]], table.y).coef_
    model = SCM({"x": "s", "y": ["s", "x"]}).fit(table)
    moved = model.counterfactuals(table, {"s": s + 1})
    assert (moved - table).to_numpy() == pytest.approx(np.tile([1, a, b + a * c], (500, 1)))
    held = model.counterfactuals(table, {"s": s + 1, "x": table.x})
    assert (held.y - table.y).to_numpy() == pytest.approx(b)
    assert model.descendants("s") == ["x", "y"]


@pytest.mark.parametrize("mechanisms", ["linear", "quantile"])
def test_the_contract_on_a_mixed_table(convert, mechanisms):
    plain = mixed_table(400)
    rows = convert(plain)
    model = SCM(GRAPH, mechanisms=mechanisms, ordered=ORDER).fit(rows)
    moved = model.counterfactuals(rows, {"sex": "M"})
    frame, before = nw.from_native(moved), nw.from_native(rows)
    assert type(moved) is type(rows)
    assert frame.schema == before.schema
    assert same(frame.select("age", "note"), before.select("age", "note"))
    men = np.flatnonzero(plain.sex == "M")
    assert same(frame[men], before[men])
    assert frame.null_count().rows() == before.null_count().rows()
    for row in range(6):
        assert same(model.counterfactuals(before[[row]].to_native(), {"sex": "M"}), frame[[row]])
    for name in ("job", "hours", "pay", "owner", "hired"):
        assert same(model.counterfactuals(rows, {name: before[name].to_native()}), rows)
    assert same(model.counterfactuals(rows, {}), rows)
    assert len(model.counterfactuals(before[:0].to_native(), {"sex": "M"})) == 0
    drawn = model.sample(50, {"sex": "F"})
    assert type(drawn) is type(rows)
    assert nw.from_native(drawn).schema == before.select(list(model.graph)).schema


def test_a_pandas_index_and_categories_survive(table):
    rows = table[:300].astype({"sex": "category", "job": "category", "children": "Int8"})
    rows.index = np.arange(300)[::-1] // 2
    model = SCM(GRAPH).fit(rows)
    moved = model.counterfactuals(rows, {"sex": "M", "age": rows.age + 1})
    assert moved.index.equals(rows.index)
    assert moved.dtypes.equals(rows.dtypes)
    assert (moved.age.to_numpy() == rows.age.to_numpy() + 1).all()


def test_distributions_stay_in_the_domain_and_reach_the_other_group(table, model):
    women, men = table[table.sex == "F"], table[table.sex == "M"]
    row, weight, worlds = model.counterfactual_distribution(women, {"sex": "M"}, draws=20)
    assert np.bincount(row, weight) == pytest.approx(1)
    for name in "children", "gains", "grade":
        assert set(worlds[name]) <= set(table[name])
    for name, margin in {"children": 0.02, "owner": 0.005, "hours": 0.02, "gains": 10}.items():
        assert np.average(worlds[name], weights=weight) == pytest.approx(
            men[name].mean(), abs=margin
        )
    shares = pd.Series(weight, worlds.index).groupby(worlds.job).sum()
    assert dict(shares / shares.sum()) == pytest.approx(
        dict(men.job.value_counts(normalize=True)), abs=0.005
    )
    # With one uniform noise, an owner stays one, and the others make up the difference.
    owned = women.owner.to_numpy()[row]
    gain = (men.owner.mean() - women.owner.mean()) / (1 - women.owner.mean())
    assert worlds.owner[owned].all()
    assert np.average(worlds.owner[~owned], weights=weight[~owned]) == pytest.approx(
        gain, abs=0.005
    )
    alone = model.counterfactual_distribution(women[3:4], {"sex": "M"}, draws=20)
    assert alone.worlds.equals(worlds[row == 3])


def test_additive_noise_gives_one_world(table, model):
    found = model.counterfactual_distribution(table[:50], {"age": 70})
    assert found.weight.tolist() == [1] * 50
    assert found.worlds.equals(model.counterfactuals(table[:50], {"age": 70}))


def test_gumbel_chances_match_rejection_sampling():
    rng = np.random.default_rng(0)
    before, after = rng.dirichlet([3] * 4, 2)
    noise = rng.gumbel(size=(400_000, 4))
    own, moved = ((np.log(shares) + noise).argmax(axis=1) for shares in (before, after))
    found = gumbel_counterfactual(np.tile(before, (4, 1)).T, np.tile(after, (4, 1)).T, np.arange(4))
    assert pytest.approx(pd.crosstab(own, moved, normalize="index").to_numpy(), abs=0.01) == found.T


def test_an_effect_passes_through_a_gap(table, model):
    moved = model.counterfactuals(table, {"age": table.age + 10})
    assert moved.pay.isna().equals(table.pay.isna())
    assert (moved.savings - table.savings).to_numpy() == pytest.approx(2, abs=0.1)


def test_samples_follow_the_table_and_an_intervention_is_not_conditioning(table, model):
    drawn = model.sample(20_000)
    for name in "pay", "hours", "children", "gains", "savings":
        assert stats.ks_2samp(drawn[name], table[name].dropna()).statistic < 0.03
    forced = model.sample(20_000, {"hours": 60})
    assert forced.sex.equals(drawn.sex)
    assert forced.pay.mean() - drawn.pay.mean() == pytest.approx(0.2 * (60 - 36.2), abs=0.2)


def test_the_quantile_mechanism_is_transport_in_one_dimension():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=500), rng.exponential(size=500)
    table = pd.DataFrame({"s": np.repeat(["a", "b"], 500), "x": np.append(a, b)})
    moved = SCM({"x": ["s"]}, mechanisms="quantile").fit(table).counterfactuals(table, {"s": "b"})
    plan = mutatis.transport.solve(a, b).matrix
    assert moved.x[:500].to_numpy() == pytest.approx(500 * (plan @ b), abs=1e-9)


def test_the_quantile_mechanism_follows_slopes_and_spreads_along_the_graph():
    rng = np.random.default_rng(0)
    s, (u, v) = rng.integers(0, 2, 8000), rng.normal(size=(2, 8000))

    def world(s):
        x = (1 + s) * u + s
        return pd.DataFrame({"s": s, "x": x, "y": (1 - 2 * s) * x + np.exp(0.2 * x) * v})

    model = SCM({"x": ["s"], "y": ["s", "x"]}, mechanisms=Quantile()).fit(world(s))
    assert (model.counterfactuals(world(s), {"s": 1 - s}) - world(1 - s)).abs().mean().max() < 0.12


def test_any_scikit_learn_mechanism(table):
    x, u = np.random.default_rng(0).normal(size=(2, 2000))
    curved = pd.DataFrame({"x": x, "y": x**2 + 0.1 * u})
    squares = make_pipeline(PolynomialFeatures(2), LinearRegression())
    moved = SCM({"y": ["x"]}, mechanisms=squares).fit(curved).counterfactuals(curved, {"x": 2.0})
    assert moved.y.to_numpy() == pytest.approx(4 + 0.1 * u, abs=0.03)

    forests = {"pay": RandomForestRegressor(5), "job": RandomForestClassifier(5)}
    for mechanisms in forests, "boosted":
        model = SCM({"job": "sex", "pay": ["sex", "job"]}, mechanisms=mechanisms)
        first, second = (
            model.fit(table[:900]).counterfactuals(table[:900], {"sex": "M"}) for _ in range(2)
        )
        assert first.equals(second)
        assert first.pay.mean() == pytest.approx(table.pay[table.sex == "M"].mean(), abs=0.5)


def test_what_was_never_negative_stays_so_unless_the_bounds_say_otherwise(table):
    far = {"age": -1000}
    assert SCM({"pay": "age"}).fit(table).counterfactuals(table, far).pay.min() == 0
    free = SCM({"pay": "age"}, mechanisms=Additive(bounds=(-np.inf, np.inf)))
    assert free.fit(table).counterfactuals(table, far).pay.max() < 0


def test_rows_need_not_have_a_column_that_causes_nothing(table, model):
    rows = table[:20].drop(columns="savings")
    whole = model.counterfactuals(table[:20], {"sex": "M"})
    assert model.counterfactuals(rows, {"sex": "M"}).equals(whole.drop(columns="savings"))


def test_the_check_passes_a_right_model_and_names_what_is_wrong():
    rng = np.random.default_rng(0)
    s, (u, v) = rng.integers(0, 2, 3000), rng.normal(size=(2, 3000))
    table = pd.DataFrame({"s": s, "x": 2 * s + u, "y": 2 * s + u + v, "wide": (1 + 2 * s) * v})

    def check(parents, **options):
        return SCM(parents, **options).fit(table).check(table)

    def failures(parents, **options):
        return [(a.about, {a.column, a.other}) for a in check(parents, **options).failures]

    assert failures({"x": "s", "y": "x"}) == []
    explained = [node.explained for node in check({"x": "s", "y": "x"}).nodes]
    assert explained == [None, pytest.approx(1 / 2, abs=0.03), pytest.approx(2 / 3, abs=0.03)]
    assert failures({"x": "s", "y": "s"}) == [("graph", {"x", "y"})]
    assert failures({"wide": "s"}) == [("mechanism", {"wide", "s"})]
    assert failures({"wide": "s"}, mechanisms="quantile") == []
    assert "'wide' depends on its parent 's'" in str(check({"wide": "s"}))


def test_the_check_passes_the_true_graph_of_a_mixed_table(table, model):
    assert model.check(table.dropna(subset=["job", "pay"])).failures == []


def test_edges_are_read_with_any_names():
    assert parse_graph(['"a, b"->c d -> e,"f->g"']) == {
        "c d": ["a, b"],
        "e": ["c d"],
        "f->g": ["c d"],
    }
    for edge in "a", "a ->", "a <- b", "a -> b,":
        with pytest.raises(InputError, match="CAUSE -> EFFECT"):
            parse_graph([edge])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parents": {"pay": "age", "age": "pay"}}, "cycle '(pay|age)' -> '(pay|age)' -> "),
        ({"parents": {"pay": "pay"}}, "cycle 'pay' -> 'pay'"),
        ({"parents": {"pay": ["agee"]}}, "no column 'agee'.*Did you mean 'age'"),
        ({"parents": ["age -> pay"]}, "parse_graph"),
        ({}, "no graph"),
        ({"parents": GRAPH, "mechanisms": "forest"}, "no mechanism 'forest'"),
        ({"parents": GRAPH, "mechanisms": {"pai": "linear"}}, "Did you mean 'pay'"),
        ({"parents": GRAPH, "mechanisms": {"job": LinearRegression()}}, "Give it a classifier"),
        ({"parents": {"pay": "name"}}, "'name' has 300 levels"),
        ({"parents": {"pay": "empty"}}, "'empty' is empty"),
        ({"parents": {"pay": "dirty"}}, "holds numbers, but also 'about 5'"),
    ],
)
def test_a_bad_model_is_named(table, options, message):
    names, dirty = [f"p{k}" for k in range(300)], ["about 5", *map(str, range(1, 300))]
    with pytest.raises(InputError, match=message):
        SCM(**options).fit(table[:300].assign(name=names, empty=np.nan, dirty=dirty))


@pytest.mark.parametrize(
    ("do", "message"),
    [
        ({"job": "nurze"}, "no level 'nurze'.*Did you mean 'nurse'"),
        ({"sexe": "M"}, "Did you mean 'sex'"),
        ({"note": "x"}, "graph has no column 'note'"),
        ({"age": [1, 2]}, "2 values of 'age' for 5 rows"),
        ({"age": 30.5}, "holds integers"),
        ({"age": "old"}, "must hold numbers"),
        ({"age": None}, "missing value"),
        ({"pay": np.inf}, "infinite"),
        ({"age": [1, [2], 3, 4, 5]}, "flat sequence"),
        ({"age": lambda age: age + 1}, "flat sequence"),
        ("sex", "Give a dict"),
    ],
)
def test_a_bad_intervention_is_named(table, model, do, message):
    with pytest.raises(InputError, match=message):
        model.counterfactuals(table[:5], do)


def test_bad_rows_are_named(table, model):
    with pytest.raises(InputError, match="'sex' has a level that the causal model never saw"):
        model.counterfactuals(table[:5].assign(sex="X"), {"sex": "M"})
    with pytest.raises(InputError, match="'pay' holds integers here"):
        model.counterfactuals(table[:5].assign(pay=20), {"age": 90})
    with pytest.raises(InputError, match="Call fit"):
        SCM(GRAPH).sample(5)
    with pytest.raises(InputError, match="over the limit"):
        model.counterfactual_distribution(table, {"sex": "M"}, draws=10**6)


def test_columns_fitted_together_wait_for_their_parents_gaps():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 5)).cumsum(axis=1), columns=list("abcde"))
    table.loc[::5, ["b", "c"]] = np.nan
    graph = parse_graph(["a -> b, c", "b, c -> d, e"])
    together, in_turn = (
        SCM(graph, mechanisms=choice).fit(table).counterfactuals(table, {"a": 1.0})
        for choice in (LinearRegression(), "linear")
    )
    pd.testing.assert_frame_equal(together, in_turn)


def test_an_estimator_is_asked_once_for_all_the_draws_of_a_row():
    asked = []

    class Counting(LinearRegression):
        def predict(self, X):
            asked.append(len(X))
            return super().predict(X)

    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    table = pd.DataFrame({"x": x, "n": np.rint(100 + 10 * x + rng.normal(0, 10, 300))})
    model = SCM({"n": ["x"]}, mechanisms=Counting()).fit(table)
    asked.clear()
    row, weight, worlds = model.counterfactual_distribution(table[:5], {"x": x[:5] + 1})
    assert asked == [5, 5]
    shifts = np.bincount(row, weight * worlds.n) - table.n[:5]
    assert shifts.to_numpy() == pytest.approx(np.polyfit(x, table.n, 1)[0], abs=0.011)


def test_a_level_is_known_in_any_letter_case(table, model):
    exact, loose = (model.counterfactuals(table[:50], do={"sex": text}) for text in "Mm")
    pd.testing.assert_frame_equal(loose, exact)


def test_threads_and_progress_are_set_as_elsewhere(table, monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "LOG_SECONDS", 0)
    rows, graph = table[:300], {"pay": ["sex", "age"], "hours": ["sex"]}
    answers = []
    for n_jobs, shown in (1, True), (2, False):
        model = SCM(graph, mechanisms="boosted", n_jobs=n_jobs, progress=shown).fit(rows)
        assert ("Fitting the causal model" in capsys.readouterr().err) == shown
        answers.append(model.counterfactuals(rows, do={"sex": "M"}))
    pd.testing.assert_frame_equal(*answers)
    with pytest.raises(InputError, match="n_jobs"):
        SCM(graph, n_jobs=0).fit(rows)
