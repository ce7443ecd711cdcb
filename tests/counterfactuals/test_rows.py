import datetime
import pickle
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from mutatis import InputError, TransportCounterfactuals

N = 1600


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    male = rng.random(N) < 0.5
    degree = (rng.random(N) < np.where(male, 0.5, 0.25)).astype(int) + (rng.random(N) < 0.3)
    days = pd.to_timedelta((rng.integers(0, 2000, N) + 400 * male), "D")
    return pd.DataFrame(
        {
            "sex": pd.Categorical(np.where(male, "M", "F")),
            "height": rng.normal(165 + 12 * male, 7).astype(np.float32),
            "age": rng.integers(20, 60 + 20 * male).astype(np.int8),
            "hours": pd.Series(rng.integers(10, 50 + 15 * male))
            .mask(rng.random(N) < 0.1 + 0.1 * male)
            .astype("Int64"),
            "gains": rng.exponential(900, N) * (rng.random(N) < 0.05 + 0.1 * male),
            "degree": np.array(["none", "BA", "MA"])[degree],
            "years": np.array([12, 15, 17])[degree],
            "job": pd.Categorical(
                np.where(
                    rng.random(N) < 0.2 + 0.3 * male,
                    "trade",
                    rng.choice(["office", "care", None], N),
                )
            ),
            "eyes": rng.choice(["blue", "brown", "green"], N),
            "union": rng.random(N) < 0.3 + 0.3 * male,
            "hired": pd.Timestamp("2010-01-01") + days,
            "seen": pd.Timestamp("2010-01-01", tz="Europe/Paris") + days[rng.permutation(N)] + days,
            "born": [
                datetime.date(1970, 1, 1) + datetime.timedelta(int(k))
                for k in rng.integers(0, 4000 + 3000 * male)
            ],
            "commute": pd.to_timedelta(rng.integers(300, 3000 + 2000 * male), "s"),
            "debt": [Decimal(int(k)).scaleb(-2) for k in rng.integers(0, 4500 + 4500 * male)],
            "region": rng.choice(["north", "south"], N),
            "secret": rng.integers(2**60, 2**62, N),
        },
    ).set_axis(rng.permutation(N) // 2)


@pytest.fixture(scope="module")
def model(table):
    return TransportCounterfactuals(group="sex", hold="region", ignore="secret").fit(table)


@pytest.fixture(scope="module")
def women(table):
    return table[table.sex == "F"]


@pytest.fixture(scope="module")
def moved(model, women):
    return model.counterfactuals(women, to="M")


@pytest.mark.parametrize("rule", ["auto", "thesis"])
def test_every_library_gets_its_own_types_back_and_the_same_answer(table, women, convert, rule):
    model = TransportCounterfactuals(group="sex", ignore="secret", rule=rule)
    rows = convert(women)
    found = clone(model).fit(convert(table)).counterfactuals(rows, to="M")
    assert type(found) is type(rows)
    assert nw.from_native(found).schema == nw.from_native(rows).schema
    expected = nw.from_native(convert(model.fit(table).counterfactuals(women, to="M")))
    for name in expected.columns:
        found_cells, expected_cells = (
            pd.Series(t[name].to_list()) for t in (nw.from_native(found), expected)
        )
        pd.testing.assert_series_equal(found_cells, expected_cells, obj=name)


def test_rows_are_valid_and_keep_what_is_theirs(table, women, moved):
    pd.testing.assert_series_equal(moved.dtypes, women.dtypes)
    pd.testing.assert_frame_equal(moved[["region", "secret"]], women[["region", "secret"]])
    assert set(moved.sex) == {"M"}
    for name in ["height", "age", "hours", "gains", "hired", "born", "debt", "commute"]:
        assert table[name].min() <= moved[name].min() <= moved[name].max() <= table[name].max()
    assert set(zip(moved.degree, moved.years, strict=True)) == {
        ("none", 12),
        ("BA", 15),
        ("MA", 17),
    }


def test_the_moved_rows_look_like_the_other_group(table, moved):
    men = table[table.sex == "M"]
    for name in ["height", "age", "hours", "years", "union"]:
        assert moved[name].mean() == pytest.approx(
            men[name].mean(), abs=0.1 * float(men[name].std())
        )
    assert moved.hours.isna().mean() == pytest.approx(men.hours.isna().mean(), abs=0.04)
    assert (moved.gains > 0).mean() == pytest.approx((men.gains > 0).mean(), abs=0.04)


def test_a_category_changes_only_as_far_as_it_must(table, women, moved):
    assert (moved.eyes == women.eyes).all()
    assert not (women.union & ~moved.union).any()
    jobs = [rows.job.astype(object).fillna("?") for rows in (women, moved, table[table.sex == "M"])]
    needed = (
        jobs[0].value_counts(normalize=True) - jobs[2].value_counts(normalize=True)
    ).abs().sum() / 2
    assert (jobs[0] != jobs[1]).mean() == pytest.approx(needed, abs=0.04)


def test_an_answer_depends_on_neither_batch_nor_order(table, model, women, moved):
    for position in range(0, 200, 20):
        alone = model.counterfactuals(women.iloc[[position]], to="M")
        pd.testing.assert_frame_equal(alone, moved.iloc[[position]], check_exact=True)
    shuffled = clone(model).fit(table.sample(frac=1, random_state=1).iloc[:, ::-1])
    pd.testing.assert_frame_equal(shuffled.counterfactuals(women, to="M"), moved, check_exact=True)


def test_own_group_empty_batch_and_pickle(model, women, moved):
    pd.testing.assert_frame_equal(model.counterfactuals(women, to="F"), women)
    assert model.counterfactuals(women[:0], to="M").shape == (0, women.shape[1])
    pd.testing.assert_frame_equal(
        pickle.loads(pickle.dumps(model)).counterfactuals(women, "M"), moved
    )


def test_new_rows_keep_unseen_levels_and_gaps(model, women):
    new = women[:3].assign(degree="PhD", height=np.float32("nan"))
    found = model.counterfactuals(new, to="M")
    assert set(found.degree) == {"PhD"}
    assert found.height.isna().all()


def test_new_rows_of_a_narrower_type_are_rounded_or_refused(model, women, moved):
    whole = model.counterfactuals(women.assign(height=170), to="M").height
    exact = model.counterfactuals(women.assign(height=170.0), to="M").height
    assert list(whole) == list(exact.round())
    with pytest.raises(InputError, match=r"'gains' .* cannot hold"):
        model.counterfactuals(women.assign(gains=np.int8(0)), to="M")


def test_there_and_back_again(model, women, moved):
    back = model.counterfactuals(moved, to="F")
    assert np.abs(back.height - women.height).mean() < 0.5


def test_the_diagnostic_names_the_map(model):
    north, _ = model.diagnostics("F", "M")
    assert north["stratum"] == "north"
    assert north["held_out_misfit"]["identity"] > 10 * min(north["held_out_misfit"].values())
    assert "eyes" not in north["other_columns_moved"]


def test_a_difference_within_one_category_stays_there():
    rng = np.random.default_rng(1)
    group, job = np.arange(4000) % 2, rng.choice(list("uvw"), 4000)
    pay = rng.normal(1.2 * group * (job == "u"))
    table = pd.DataFrame({"group": group, "job": job, "pay": pay, "age": rng.normal(size=4000)})
    rows = table[group == 0]
    found = TransportCounterfactuals(group="group").fit(table).counterfactuals(rows, to=1)
    assert list((found.pay - rows.pay).groupby(rows.job).mean()) == pytest.approx(
        [1.2, 0, 0], abs=0.2
    )


def test_unknown_groups_are_named(model, women):
    with pytest.raises(InputError, match="Did you mean 'M'"):
        model.counterfactuals(women, to="m")
    with pytest.raises(InputError, match="never saw, such as 'X'"):
        model.counterfactuals(women.assign(sex="X"), to="M")


def test_a_cut_group_keeps_its_rank_within_the_band():
    table = pd.DataFrame({"age": [20, 25, 30, 40, 50, 60], "x": [1.0, 2, 3, 1, 2, 3]})
    model = TransportCounterfactuals(group="age", cuts={"age": [40]}).fit(table)
    assert list(model.counterfactuals(table, to="under 40").age) == [20, 25, 30, 20, 25, 30]
