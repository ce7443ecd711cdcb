"""Actions whose consequences follow through study -> pay -> savings."""

import narwhals as nw
import numpy as np
import pandas as pd
import pytest

from mutatis import causal, recourse


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    sex, noise = random.choice(["F", "M"], 2000), random.normal(size=(3, 2000))
    pay = 2 * noise[0] + 2 * noise[1] + (sex == "M")
    return pd.DataFrame({"sex": sex, "study": noise[0], "pay": pay, "savings": pay + noise[2]})


@pytest.fixture(scope="module")
def scm(table):
    return causal.SCM(parents={"pay": ["study", "sex"], "savings": ["pay"]}).fit(table)


@pytest.fixture(scope="module")
def rows(table):
    return table[table["study"].between(-1, 0) & table["pay"].between(-2, 0)][:12]


def score(t):
    return np.asarray(t["pay"]) + np.asarray(t["savings"])


def test_the_cheapest_action_is_the_one_whose_effects_add_up(convert, table, scm, rows):
    options = {"fixed": "sex", "threshold": 4, "scm": scm, "costs": {"study": 0.5}}
    answers = recourse(score, convert(rows), data=convert(table), **options)
    answers = nw.from_native(answers).to_pandas().set_axis(rows.index)
    men = table["sex"] == "M"
    on_pay = np.linalg.lstsq(np.c_[table["study"], men, ~men], table["pay"])[0][0]
    on_savings = np.polyfit(table["pay"], table["savings"], 1)[0]
    needed = (4 - score(rows)) / (on_pay * (1 + on_savings))
    np.testing.assert_allclose(answers["cost"], 0.5 * needed / table["study"].std(), rtol=0.005)
    assert (answers["changes"] == 1).all()
    followed = scm.counterfactuals(rows, do={"study": answers["study"].to_numpy()})
    pd.testing.assert_frame_equal(answers[rows.columns], followed)
    assert answers["explanation"].str.match(r".*raise study .* As a result, pay rises .*").all()


def test_a_cause_that_the_model_never_reads_can_be_the_only_lever(table, scm, rows):
    options = {"data": table, "fixed": "sex", "threshold": 4, "scm": scm}
    answers = recourse(score, rows, indirect=["pay", "savings"], **options)
    assert answers["explanation"].str.startswith("To be accepted, raise study").all()
    assert (score(answers) >= 4).all()


def test_counting_consequences_gives_the_distance_of_equation_1_9(table, scm, rows):
    options = {"data": table, "fixed": "sex", "threshold": 4, "scm": scm}
    answers = recourse(score, rows, count_consequences=True, **options)
    numbers = ["study", "pay", "savings"]
    scales = table[numbers].std(ddof=0)
    distances = ((answers[numbers] - rows[numbers]).abs() / scales).sum(axis=1)
    np.testing.assert_allclose(answers["cost"], distances)
    on_savings = np.polyfit(table["pay"], table["savings"], 1)[0]
    through_pay = (1 / scales["pay"] + on_savings / scales["savings"]) / (1 + on_savings)
    least = (4 - score(rows)) * min(through_pay, 1 / scales["savings"])
    np.testing.assert_allclose(answers["cost"], least, rtol=0.01)


def test_a_fixed_column_is_untouched_even_as_a_consequence(table, scm, rows):
    answers = recourse(score, rows, data=table, fixed=["sex", "pay"], threshold=4, scm=scm)
    assert answers["found"].all()
    pd.testing.assert_frame_equal(answers[["study", "pay"]], rows[["study", "pay"]])


def test_ranges_and_directions_bind_consequences(table, scm, rows):
    options = {"data": table, "fixed": "sex", "threshold": 4, "scm": scm, "indirect": "pay"}
    capped = recourse(score, rows, ranges={"pay": (None, 0.5)}, costs={"study": 0.1}, **options)
    assert capped["found"].all()
    assert 0 < capped["pay"].max() <= 0.5
    one_way = recourse(score, rows, decrease_only="pay", **options)
    assert one_way["found"].all()
    assert (one_way["pay"] <= rows["pay"]).all()


def test_a_mixed_table_with_gaps_follows_its_graph(convert, people):
    graph = {"income": ["contract", "region", "sex"], "debt_ratio": ["income"]}
    scm = causal.SCM(parents=graph).fit(convert(people))
    rows = convert(people[people["debt_ratio"].between(0.3, 0.31)])
    answers = recourse(
        lambda t: np.asarray(t["debt_ratio"]) < 0.25,
        rows,
        data=convert(people),
        fixed="sex",
        scm=scm,
    )
    answers = nw.from_native(answers)
    assert answers["found"].all()
    assert (answers["debt_ratio"] < 0.25).all()
    assert answers["sex"].to_list() == nw.from_native(rows)["sex"].to_list()
