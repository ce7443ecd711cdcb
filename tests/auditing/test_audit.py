import json

import narwhals as nw
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import mutatis
from mutatis import InputError

SCORES = {"group": "sex", "outcome": "score", "threshold": 600}


@pytest.fixture(scope="module")
def result(loans):
    return mutatis.audit(loans, **SCORES, id="applicant")


def shifted(n=800, seed=0):
    """Group b is one higher in x, and no different in y."""
    rng = np.random.default_rng(seed)
    b = np.arange(2 * n) % 2
    return pd.DataFrame(
        {"g": np.where(b, "b", "a"), "x": rng.normal(b), "y": rng.normal(size=2 * n)}
    )


def test_rates_gap_and_people(loans, result):
    rates = (loans.score >= 600).groupby(loans.sex).mean()
    summary, people = result.to_dict(), result.people
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert {name: g["mean"] for name, g in summary["groups"].items()} == pytest.approx(dict(rates))
    assert summary["comparisons"][0]["gap"]["value"] == pytest.approx(
        rates["Male"] - rates["Female"]
    )
    assert list(people.row) == list(range(len(loans)))
    assert list(people.applicant) == list(loans.applicant)
    assert list(people.outcome) == list(loans.score)
    assert list(loans.sex.iloc[people.counterpart_row]) == list(people.versus)
    gains = (people.counterfactual_outcome >= 600).astype(int) - (people.outcome >= 600)
    assert list(people.flip) == list(gains)


def test_every_library_gives_the_same_audit_in_its_own_type(loans, result, convert):
    table = convert(loans)
    other = mutatis.audit(table, **SCORES, id="applicant")
    assert type(other.people) is type(table)
    assert other.findings.comparisons == result.findings.comparisons
    assert nw.from_native(other.people)["flip"].to_list() == list(result.people.flip)


def test_row_order_column_order_and_group_labels_change_nothing(loans):
    tied = loans.assign(income=loans.income.round(-4), score=loans.score.round(-1))
    tied = tied[["applicant", "sex", "income", "contract", "region", "score"]]
    kept = ["counterfactual_outcome", "flip", "partner"]

    def answers(table):
        people = mutatis.audit(table, **SCORES, id="applicant").people
        people["partner"] = table.applicant.to_numpy()[people.counterpart_row]
        return people.set_index("applicant").sort_index()[kept]

    expected, shuffled = answers(tied), tied.sample(frac=1, random_state=0).iloc[:, ::-1]
    female = shuffled.sex == "Female"
    for labels in (shuffled.sex, female, female.astype(int), shuffled.sex.astype("category")):
        pd.testing.assert_frame_equal(answers(shuffled.assign(sex=labels)), expected)
    equal_rows = expected.groupby([tied[name].to_numpy() for name in tied.columns[1:]])
    assert equal_rows.nunique().max().max() == 1


def test_thesis_metrics_against_the_dense_coupling(loans):
    table = loans[["sex", "contract", "region", "score"]].assign(debt=loans.debt_ratio.round(1))
    for options, outcomes in ({"threshold": 600}, 1.0 * (table.score >= 600)), ({}, table.score):
        found = mutatis.audit(table, group="sex", outcome="score", **options)
        women, men = (outcomes[table.sex == name].to_numpy() for name in ("Female", "Male"))
        epsilon = 0 if options else np.abs(np.subtract.outer(*[outcomes.to_numpy()] * 2)).mean() / 2
        coupling = found.model.coupling("Female", "Male").toarray()
        alike = coupling * (np.abs(women[:, None] - men) <= epsilon)
        fair = sum((alike.sum(k) / coupling.sum(k) >= 0.9 - 1e-9).sum() for k in (0, 1))
        assert found.findings.thesis.epsilon == pytest.approx(epsilon)
        assert found.findings.thesis.fairness_rate == pytest.approx(fair / len(table))
        if options:
            gains = coupling * (women[:, None] < men)
            steps = (
                table.debt[table.sex == "Male"].to_numpy()
                - table.debt[table.sex == "Female"].to_numpy()[:, None]
            )
            flips = found.findings.comparisons[0].raw_flip_sets["would_gain"]
            assert flips.share == pytest.approx(gains.sum())
            assert flips.differences["debt"] == pytest.approx((gains * steps).sum() / gains.sum())


@pytest.mark.parametrize(("no", "yes"), [(0, 1), (-1, 1), ("no", "yes"), (False, True)])
def test_labels_with_either_one_favorable(no, yes):
    table = shifted(100)
    table["decision"], rate = np.where(table.x > 0, yes, no), (table.x[table.g == "a"] > 0).mean()
    for options, expected in (
        ({}, rate),
        ({"favorable": no}, 1 - rate),
        ({"lower_is_better": True}, 1 - rate),
    ):
        found = mutatis.audit(table, group="g", outcome="decision", **options)
        assert found.findings.groups["a"].mean == pytest.approx(expected)


def test_decisions_that_the_features_determine_get_verdicts():
    table = shifted()
    table["granted"] = table.x + table.y > 0.5
    people = mutatis.audit(table, group="g", outcome="granted").people
    truth = (table.x + table.y + np.where(table.g == "a", 1, -1) > 0.5).astype(int) - table.granted
    assert (people.flip == truth).mean() > 0.96


def test_other_decisions_get_a_change_in_probability_and_no_verdict():
    table = shifted(2000)
    table["granted"] = np.random.default_rng(1).random(len(table)) < expit(table.x)
    found = mutatis.audit(table, group="g", outcome="granted")
    people, x = found.people[table.g == "a"], table.x[table.g == "a"]
    assert people.flip.isna().all()
    assert found.findings.outcome.explained < 0.8
    assert np.abs(people.change - (expit(x + 1) - expit(x))).mean() < 0.04
    assert people.counterfactual_outcome.mean() == pytest.approx(found.findings.groups["b"].mean)


def test_amounts_keep_each_persons_own_luck():
    table = shifted()
    table["pay"] = np.exp(10 + 0.2 * table.x + np.random.default_rng(1).normal(0, 0.2, len(table)))
    people = mutatis.audit(table, group="g", outcome="pay").people[table.g == "a"]
    assert people.flip.isna().all()
    assert np.abs(np.log(people.counterfactual_outcome / people.outcome) - 0.2).mean() < 0.03


@pytest.mark.parametrize("with_model", [False, True])
def test_several_classes(with_model):
    def band(rows, lift=0):
        return np.array(["low", "mid", "top"])[np.digitize(rows.x + lift, [0, 1.5])]

    table = shifted()
    subject = {"model": band, "ignore": "band"} if with_model else {"outcome": "band"}
    found = mutatis.audit(table.assign(band=band(table)), group="g", **subject)
    assert found.findings.groups["a"].shares["low"] == pytest.approx((table.x[::2] < 0).mean())
    assert (
        found.people.counterfactual_outcome == band(table, np.where(table.g == "a", 1, -1))
    ).mean() > 0.9


def test_columns_may_be_numbered_and_later_edits_change_nothing(tmp_path):
    table = shifted(100).set_axis([2, 0, 1], axis=1)
    model = LinearRegression().fit(table[[0, 1]], table[0])
    for subject in {"outcome": 0}, {"model": model}:
        found = mutatis.audit(table, group=2, threshold=0, **subject)
        assert found.findings.groups["a"].mean == pytest.approx((table[0][::2] >= 0).mean())
        found.save(tmp_path)
    rows = found.counterfactual_rows("b")
    table[1] = 0.0
    pd.testing.assert_frame_equal(found.counterfactual_rows("b"), rows)


def test_flips_that_equal_rows_hide_are_still_counted():
    table = pd.DataFrame(
        {"g": np.repeat(["a", "b"], 500), "x": np.repeat([1, 0, 1, 0], [250, 250, 350, 150])}
    )
    found = mutatis.audit(table, group="g", model=lambda rows: rows.x)
    first = found.findings.comparisons[0]
    assert first.would_gain + first.net_flips_within_ties == 100
    assert first.attribution.features["x"] == pytest.approx(0.2, abs=0.07)
    assert "about 100 of the 500" in str(found)


@pytest.mark.parametrize("sentinel", [999, 999_999_999])
def test_one_sentinel_value_changes_nothing_for_the_others(sentinel):
    table = shifted(500)
    table.loc[3, "x"] = sentinel
    found = mutatis.audit(
        table.assign(s=expit(table.x + table.y)), group="g", outcome="s", threshold=0.5
    )
    first = found.findings.comparisons[0]
    assert abs(first.attribution.direct) < 0.005
    assert first.attribution.features["x"] == pytest.approx(first.gap.value, abs=0.05)


def test_thresholds_on_risks_and_on_single_precision_scores():
    table = shifted(100)
    model = LogisticRegression().fit(table[["x"]], table.x + table.y > 0)
    risks = model.predict_proba(table[["x"]])[::2, 1]
    found = mutatis.audit(table, group="g", model=model, threshold=0.2, lower_is_better=True)
    assert found.findings.groups["a"].mean == pytest.approx((risks < 0.2).mean())
    found = mutatis.audit(
        table.assign(s=table.x.round(1).astype("f4")), group="g", outcome="s", threshold=0.7
    )
    assert found.findings.groups["a"].mean == pytest.approx((table.x.round(1)[::2] >= 0.7).mean())


def test_blanks_beside_a_single_decision_are_not_guessed_at():
    table = shifted(100)
    with pytest.raises(InputError, match="may stand for the other decision"):
        mutatis.audit(table.assign(d=np.where(table.x > 0, "hired", None)), group="g", outcome="d")


def test_a_rank_that_the_model_reads_is_no_identifier():
    table = shifted(100).assign(number=range(200), rank=lambda t: t.x.rank().astype(int))
    uses = mutatis.audit(
        table, group="g", model=lambda t: t["rank"], threshold=100
    ).findings.columns
    assert (uses["rank"], uses["number"]) == ("number", "left out: identifier")


def test_groups_with_no_overlap_are_called_so_at_once():
    table = shifted(200).assign(x=lambda t: t.x + 12 * (t.g == "b"), s=lambda t: t.x + t.y)
    assert "extrapolation" in str(mutatis.audit(table, group="g", outcome="s", threshold=1))


def test_lower_scores_can_be_the_better_ones(loans, result):
    mirrored = mutatis.audit(
        loans.assign(score=-loans.score),
        group="sex",
        outcome="score",
        threshold=-599.95,
        lower_is_better=True,
    )
    assert (mirrored.people.flip == result.people.flip).mean() > 0.98


def test_weights_act_as_repeated_rows():
    table = shifted(300).assign(count=np.random.default_rng(2).integers(0, 4, 600))
    options = {"group": "g", "model": lambda rows: rows.x + rows.y, "threshold": 0}
    weighted = mutatis.audit(table, weights="count", **options).findings
    repeated = mutatis.audit(
        table.loc[table.index.repeat(table["count"])], ignore="count", **options
    ).findings
    assert weighted.rows_skipped["zero weight"] == (table["count"] == 0).sum()
    assert weighted.comparisons[0].gap.value == pytest.approx(repeated.comparisons[0].gap.value)
    assert weighted.comparisons[0].net_flips == pytest.approx(
        repeated.comparisons[0].gap.value, abs=0.01
    )


def test_a_models_gap_splits_into_direct_and_carried_parts():
    table = shifted(2000)
    table["y"] += 0.5 * (table.g == "b")
    found = mutatis.audit(table, group="g", model=lambda t: 2 * t.x - t.y + 3 * (t.g == "b"))
    parts = found.findings.comparisons[0].attribution
    assert parts.direct == pytest.approx(3)
    assert parts.features == pytest.approx({"x": 2, "y": -0.5}, abs=0.15)
    assert abs(parts.unexplained) < 0.02


def test_a_pipeline_gets_its_own_columns_and_a_shown_row_never_silently_disagrees(loans):
    inputs = loans[["region", "income", "contract", "sex", "debt_ratio"]]
    encode = make_column_transformer(
        (OneHotEncoder(), ["region", "contract", "sex"]), remainder=StandardScaler()
    )
    model = make_pipeline(encode, LogisticRegression()).fit(
        inputs, np.where(loans.score >= 600, "yes", "no")
    )
    found = mutatis.audit(loans.iloc[:, ::-1], group="sex", model=model)
    assert found.findings.columns["score"] == "left out: not an input of the model"
    np.testing.assert_allclose(found.people.outcome, model.predict_proba(inputs)[:, 1])
    women, rows = found.people[found.people.versus == "Male"], found.counterfactual_rows("Male")
    agrees = (model.predict(rows[inputs.columns]) == "yes") == (women.counterfactual_outcome >= 0.5)
    assert list(women.row_agrees) == list(agrees)


def test_a_strict_model_is_given_the_tables_own_types(loans, convert):
    table = convert(loans.astype({"age": "int16", "region": "category"}))

    def strict(rows):
        assert type(rows) is type(table)
        assert nw.from_native(rows).schema == nw.from_native(table).schema
        return nw.from_native(rows)["income"].to_numpy() > 40_000

    found = mutatis.audit(table, group="sex", model=strict, ignore="score").findings.comparisons[0]
    assert found.net_flips == pytest.approx(found.gap.value, abs=0.005)


def test_a_model_that_only_knows_pandas_gets_pandas(convert):
    table = shifted(100)
    found = mutatis.audit(convert(table), group="g", model=lambda rows: rows.loc[:, "x"])
    assert found.findings.groups["a"].mean == pytest.approx(table.x[::2].mean())


def test_models_fitted_on_arrays_and_with_their_own_threshold():
    table = shifted(300)
    points, granted = table[["x", "y"]].to_numpy(), table.x + table.y > 0
    tuned = FixedThresholdClassifier(LogisticRegression(), threshold=0.9).fit(points, granted)
    for model in tuned, LinearRegression().fit(points, table.x):
        found = mutatis.audit(table, group="g", model=model).findings.groups["a"].mean
        assert found == pytest.approx(model.predict(points[::2]).mean())


def test_small_groups_lone_strata_and_strangers_are_marked():
    table = shifted(300).assign(site="main")
    table.loc[:19, "g"], table.loc[20:39:2, "site"], table.loc[100, "y"] = "c", "isle", 9
    found = mutatis.audit(table, group="g", model=lambda t: t.x, threshold=0, hold="site")
    people = found.people.set_index(["row", "versus"])
    assert people.withheld[0, "a"] == people.withheld[50, "c"] == "too few people"
    assert people.withheld[20, "b"] == "no counterpart"
    assert people.flip.isna().equals(people.withheld.notna())
    assert not people.comparable[100, "b"]
    assert people.comparable.xs("a", level="versus").mean() > 0.85


@pytest.mark.parametrize("method", ["commutative", "nearest", "independent", "ceteris-paribus"])
def test_every_method_audits(method):
    table = shifted(300)
    found = mutatis.audit(
        table, group="g", model=lambda t: 2 * t.x, method=method
    ).findings.comparisons[0]
    expected = {"nearest": (0, 0.4), "ceteris-paribus": (0, 0)}.get(method, (1.7, 2.3))
    assert expected[0] <= found.mean_change <= expected[1]


def test_berkeleys_gap_reverses_within_departments(data_dir):
    table = pd.read_csv(data_dir / "berkeley.csv")
    women, men = mutatis.audit(
        table, group="Gender", outcome="Admit", hold="Dept"
    ).findings.comparisons
    assert women.gap.value == pytest.approx(0.141645, abs=1e-6)
    assert (women.held_gap.value, men.held_gap.value) == pytest.approx(
        (-0.001088, 0.070969), abs=1e-6
    )
    assert not women.held_gap.evident


@pytest.mark.parametrize("rows", [2, 3, 7, 25])
@pytest.mark.parametrize(
    "subject",
    [{"outcome": "y", "threshold": 0}, {"outcome": "no", "favorable": "yes"}, {"outcome": "up"}],
)
def test_tiny_tables_and_everyone_refused_name_nobody(rows, subject):
    table = shifted()[:rows].assign(no="no", up=np.arange(rows) % 3 == 0)
    people = mutatis.audit(table, group="g", **subject).people
    assert len(people) == rows
    assert people.flip.isna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "contract"}, "Which value of 'contract' is the favorable one"),
        ({"outcome": "contract", "favorable": "fulltime"}, "Did you mean 'full time'"),
        ({"outcome": "applicant"}, "900 different values"),
        ({"outcome": "region", "threshold": 1}, "'region' must hold numbers"),
        ({}, "exactly one of"),
        ({"outcome": "score", "holds": "region"}, "Did you mean 'hold'"),
        ({"model": lambda t: np.random.default_rng().random(len(t))}, "answers at random"),
        ({"model": lambda t: np.random.default_rng(0).random(len(t)) < 0.5}, "answers at random"),
        ({"model": lambda t: t["wage"]}, "The model failed"),
        ({"model": lambda t: [1, 0]}, "one answer for each row"),
    ],
)
def test_bad_requests_are_explained(loans, options, message):
    with pytest.raises(InputError, match=message):
        mutatis.audit(loans, group="sex", **options)
