"""No answer breaks a limit, whatever the model and the table."""

import datetime

import narwhals as nw
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from mutatis import InputError, recourse

LEARNERS = {
    "logistic": LogisticRegression(),
    "boosted": HistGradientBoostingClassifier(max_iter=20),
    "forest with tied votes": RandomForestClassifier(4, random_state=0),
    "no probabilities": SVC(),
    "own threshold": FixedThresholdClassifier(LogisticRegression(), threshold=0.83),
}
ADDED = ["found", "cost", "changes", "explanation"]


@pytest.mark.parametrize("learner", LEARNERS)
def test_answers_are_accepted_and_keep_every_limit(learner, fit, people):
    model, rows = fit(LEARNERS[learner]), people[:60]
    answers = recourse(
        model,
        rows,
        data=people,
        fixed=["sex", "age"],
        favorable=1,
        increase_only="years_in_job",
        decrease_only="debt_ratio",
        ranges={"income": (None, 50_000), "region": ["North", "East"]},
        max_changes=2,
    )
    after = answers[rows.columns]
    changed = (after != rows) & after.notna()
    assert (model.predict(after) == 1).tolist() == answers["found"].tolist()
    assert answers["found"].mean() > 0.9
    assert not changed[["applicant", "sex", "age"]].any(axis=None)
    assert not (after["years_in_job"] < rows["years_in_job"]).any()
    assert after["years_in_job"].isna().equals(rows["years_in_job"].isna())
    assert (after["debt_ratio"] <= rows["debt_ratio"]).all()
    assert after["debt_ratio"].equals(after["debt_ratio"].round(3))
    assert (after["income"][changed["income"]] <= 50_000).all()
    assert set(after["region"][changed["region"]]) <= {"North", "East"}
    assert answers["changes"].tolist() == changed.sum(axis=1).tolist()
    assert answers["changes"].max() <= 2
    assert (answers["cost"] == 0).tolist() == (model.predict(rows) == 1).tolist()


def test_each_library_gets_its_own_types_and_the_same_answers(convert, fit, people):
    model, rows = fit(LogisticRegression()), convert(people[:30])
    answers = recourse(model, rows, data=convert(people), fixed="sex")
    assert type(answers) is type(rows)
    given, got = nw.from_native(rows), nw.from_native(answers)
    assert got.columns == [*given.columns, *ADDED]
    assert got.drop(ADDED).schema == given.schema
    expected = recourse(model, people[:30], data=people, fixed="sex")
    assert got["explanation"].to_list() == expected["explanation"].tolist()


def test_odd_types_survive_and_fixed_cells_are_untouched_to_the_bit(convert):
    count = 200
    table = pd.DataFrame(
        {
            "key": 2**60 + np.arange(count),
            "exact": np.random.default_rng(0).normal(size=count),
            "single": np.linspace(0, 1, count, dtype=np.float32),
            "small": np.arange(count, dtype=np.uint8),
            "gappy": pd.array([None, *range(count - 1)], "Int64"),
            "flag": np.arange(count) % 2 == 1,
            "kind": pd.Categorical(["x", "y", "y", "z"] * 50),
            "day": pd.date_range("2020-01-01", periods=count),
        }
    )

    def rule(t):
        t = nw.from_native(t)
        good = (t["single"] >= 0.75) & (t["small"] >= 250) & (t["gappy"].fill_null(0) >= 150)
        good &= t["flag"] & (t["kind"].cast(nw.String) == "z")
        return (good & (t["day"] >= datetime.datetime(2020, 3, 1))).to_numpy()

    rows = convert(table[:4])
    answers = recourse(
        rule,
        rows,
        data=convert(table),
        fixed=["key", "exact"],
        increase_only="flag",
        ranges={"small": (0, 1000), "day": ("2020-01-01", "2020-12-31")},
    )
    given, got = nw.from_native(rows), nw.from_native(answers)
    assert got.drop(ADDED).schema == given.schema
    assert got.select("key", "exact").rows() == given.select("key", "exact").rows()
    assert rule(answers).all()
    assert got["explanation"][0] == (
        "To be accepted, raise single from 0 to 0.75, raise small from 0 to 250, fill in gappy "
        "with 150, change flag from 'False' to 'True', change kind from 'x' to 'z' and change day "
        "from 2020-01-01 to 2020-03-01."
    )


def test_a_row_alone_gets_the_answer_that_it_gets_in_a_batch(fit, people):
    model = fit(LEARNERS["boosted"])
    rows = people[model.predict(people) == 0][:25]
    together = recourse(model, rows[::-1], data=people, fixed="sex")
    alone = recourse(model, rows[3:4], data=people, fixed="sex")
    pd.testing.assert_frame_equal(alone, together.loc[alone.index])


def test_a_model_that_refuses_everyone_gets_none_found_within_the_budget(convert, people):
    asked = []

    def never(table):
        asked.append(len(table))
        return np.zeros(len(table), int)

    rows = convert(people[:10])
    answers = recourse(never, rows, data=convert(people), fixed="sex", favorable=1, budget=300)
    answers = nw.from_native(answers)
    assert not answers["found"].any()
    assert answers["cost"].is_null().all()
    assert answers["explanation"][0].startswith("None found")
    assert answers["income"].to_list() == people["income"][:10].tolist()
    assert sum(asked) <= 10 * (300 + 1) + 1.5 * len(people)


def test_a_column_of_mostly_zeros_has_a_sane_scale_and_whole_answers():
    random = np.random.default_rng(0)
    gains = np.where(random.random(1000) < 0.95, 0, random.integers(1000, 20_000, 1000))
    table = pd.DataFrame({"gain": gains})
    answer = recourse(lambda t: t["gain"] > 4999.5, table[gains == 0][:1], data=table, fixed=[])
    assert answer["gain"].item() == 5000
    assert answer["cost"].item() == pytest.approx(5000 / gains.std())


@pytest.mark.parametrize("categorical", [[], ["code"]])
def test_codes_stay_among_the_codes(categorical):
    table = pd.DataFrame({"code": [10, 20, 70] * 20})
    answers = recourse(
        lambda t: t["code"] > 25, table, data=table, fixed=[], categorical=categorical
    )
    assert set(answers["code"]) == {70}
    assert (answers["cost"][:2] == 1).all() == bool(categorical)


def test_an_ordered_category_moves_one_way_and_no_further_than_needed():
    order = ["none", "school", "degree", "doctorate"]
    table = pd.DataFrame({"study": order * 10})
    answers = recourse(
        lambda t: t["study"].isin(["none", "degree", "doctorate"]),
        table[1:2],
        data=table,
        fixed=[],
        ordered={"study": order},
        increase_only="study",
    )
    assert answers["study"].item() == "degree"


def test_a_level_that_gives_away_another_sex_is_not_offered():
    table = pd.DataFrame(
        {"sex": ["F", "F", "M", "M"] * 30, "role": ["wife", "single", "husband", "single"] * 30}
    )
    answers = recourse(lambda t: t["role"] == "husband", table[:4], data=table, fixed="sex")
    assert answers["found"].tolist() == [False, False, True, True]


def test_a_categorical_gains_the_level_that_it_lacks(people):
    rows = people[people["region"] == "South"][:3].astype({"region": "category"})
    answers = recourse(lambda t: t["region"] == "West", rows, data=people, fixed="sex")
    assert answers["region"].dtype == "category"
    assert set(answers["region"]) == {"West"}


def test_a_decision_that_the_probabilities_do_not_show_has_the_last_word(grid):
    class Vetoing(LogisticRegression):
        def predict(self, table):  # no row of the data is vetoed
            return super().predict(table) & ~((table["a"] < 75) & (table["b"] == -1))

    model = Vetoing().fit(grid, grid["a"] > 50)
    answer = recourse(model, grid[:1].assign(b=-1), data=grid, fixed=["b", "c"])
    assert answer["a"].item() == 75


def test_a_risk_is_brought_below_its_threshold(grid):
    answers = recourse(
        lambda t: t["a"], grid[1:2], data=grid, fixed=[], threshold=30, lower_is_better=True
    )
    assert answers["explanation"].item() == "To be accepted, lower a from 100 to 29."


def test_a_model_trained_on_an_array_and_on_text_labels(grid):
    model = LogisticRegression().fit(grid.to_numpy(), np.where(grid["a"] > 60, "good", "bad"))
    table = grid.assign(cost=1.5)
    answers = recourse(model, table[:20], data=table, fixed="b", ignore="cost", favorable="good")
    assert set(model.predict(answers[["a", "b", "c"]].to_numpy())) == {"good"}
    assert (answers["cost"] == 1.5).all()
    assert answers["recourse_cost"].max() > 0


def test_no_rows_give_no_answers(convert, grid):
    answers = recourse(
        lambda t: np.asarray(t["a"]) > 50, convert(grid[:0]), data=convert(grid), fixed=[]
    )
    assert nw.from_native(answers).shape == (0, 7)


def test_fixed_must_be_given(grid):
    with pytest.raises(TypeError, match="fixed"):
        recourse(lambda t: t["a"] > 50, grid, data=grid)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed": None}, "Name the columns"),
        ({"fixed": "Sex"}, "Did you mean 'sex'"),
        ({"ranges": {"income": (9, 1)}}, "lowest and then its highest"),
        ({"ranges": {"income": ("few", 1)}}, "'few', which is no number"),
        ({"ranges": {"region": ["north"]}}, "Did you mean 'North'"),
        ({"increase_only": "region"}, "no order"),
        ({"increase_only": "age", "decrease_only": "age"}, "both"),
        ({"costs": {"age": 0}}, "positive number"),
        ({"max_changes": 0}, "max_changes is 0"),
        ({"n_answers": 100}, "from 1 to 20"),
        ({"plausibility": 5}, "between 0 and 1"),
        ({"indirect": "age"}, "causal model"),
        ({"scm": {"age": ["sex"]}}, "Give a fitted"),
        ({"threshold": None}, "Give a threshold"),
    ],
)
def test_bad_settings_are_named(options, message, people):
    settings = {"fixed": "sex", "threshold": 50_000} | options
    with pytest.raises(InputError, match=message):
        recourse(lambda t: t["income"], people[:3], data=people, **settings)


def test_a_model_that_answers_at_random_is_refused(grid):
    random = np.random.default_rng(0)
    with pytest.raises(InputError, match="at random"):
        recourse(lambda t: random.random(len(t)) < 0.5, grid, data=grid, fixed=[])


def test_public_data_never_changes_sex_through_another_column(data_dir, fit):
    table = pd.read_csv(data_dir / "german.csv")
    truth = table.pop("credit_risk")
    model = fit(LogisticRegression(), table, truth)
    rows = table[model.predict(table) == "bad"][:40]
    cheap = {"personal_status_sex": 0.01}
    answers = recourse(model, rows, data=table, fixed="sex", favorable="good", costs=cheap)
    assert set(model.predict(answers[table.columns])) == {"good"}
    assert (answers["personal_status_sex"] != rows["personal_status_sex"]).any()
    assert answers["personal_status_sex"].str.split().str[0].equals(rows["sex"].astype(object))


def test_a_classifier_that_knows_one_class_finds_nothing(loans):
    rows = loans[["age", "income"]]
    model = DecisionTreeClassifier().fit(rows, [0] * len(rows))
    assert not recourse(model, rows[:3], data=rows, fixed=[], favorable=1).found.any()
