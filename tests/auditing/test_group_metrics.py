from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, precision_score

import mutatis
from mutatis.errors import InputError


def audit(table, **options):
    return mutatis.audit(table, **{"group": "g", "progress": False, **options}).findings


def decisions(**counts):
    """From each group's (favoured, size)."""
    rows = [(g, int(k < yes)) for g, (yes, n) in counts.items() for k in range(n)]
    return pd.DataFrame(rows, columns=["g", "y"])


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    g = rng.choice(["a", "b", "c"], 450)
    x = rng.normal(size=450) + 0.5 * (g == "a")
    score = x + rng.normal(size=450)
    truth = (x + rng.normal(size=450) > 0).astype(int)
    return pd.DataFrame({"g": g, "x": x, "s": score, "t": truth, "w": rng.uniform(0.5, 2, 450)})


@pytest.mark.parametrize("weights", [None, "w"])
def test_rates_and_errors_agree_with_fairlearn(table, weights):
    found = audit(table, outcome="s", threshold=0, truth="t", weights=weights, features=["x"])
    truth, decided, w = table.t, (table.s >= 0).astype(int), weights and table.w
    options = {"sensitive_features": table.g, "sample_weight": w}
    rows = found.rate_tables[0].rows
    assert found.lowest_impact_ratio == pytest.approx(
        fair.demographic_parity_ratio(truth, decided, **options)
    )
    assert -min(r.parity_gap.value for r in rows.values() if r.parity_gap) == pytest.approx(
        fair.demographic_parity_difference(truth, decided, **options)
    )
    assert found.truth.equalized_odds_gap.value == pytest.approx(
        fair.equalized_odds_difference(truth, decided, **options)
    )
    frame = partial(
        fair.MetricFrame,
        y_true=truth,
        y_pred=decided,
        sensitive_features=table.g,
        sample_params={"sample_weight": w},
    )
    selection = frame(metrics=fair.selection_rate).by_group.to_dict()
    assert {name: row.rate.value for name, row in rows.items()} == pytest.approx(selection)
    for name, metric, gap in [
        ("accuracy", accuracy_score, found.truth.accuracy_gap),
        ("precision", precision_score, found.truth.predictive_parity_gap),
        ("true_positive_rate", fair.true_positive_rate, None),
        ("false_positive_rate", fair.false_positive_rate, None),
    ]:
        expected = frame(metrics=metric)
        values = {g: getattr(errors, name).value for g, errors in found.truth.groups.items()}
        assert values == pytest.approx(expected.by_group.to_dict())
        assert gap is None or gap.value == pytest.approx(expected.difference())


def test_the_example_of_local_law_144():
    found = audit(decisions(men=(667, 1390), women=(555, 1181)), outcome="y")
    women = found.rate_tables[0].rows["women"]
    assert (women.rate.count, women.rate.of, women.below_four_fifths) == (555, 1181, False)
    assert round(found.lowest_impact_ratio, 3) == 0.979
    assert women.p_value == pytest.approx(stats.fisher_exact([[667, 723], [555, 626]]).pvalue)


def test_exactly_four_fifths_is_not_below_it():
    rows = audit(decisions(a=(35, 50), b=(28, 50), c=(27, 50)), outcome="y").rate_tables[0].rows
    assert [row.below_four_fifths for row in rows.values()] == [False, False, True]


def test_everyone_refused_is_no_pass():
    found = audit(decisions(a=(0, 40), b=(0, 40)), outcome="y")
    assert found.lowest_impact_ratio is None
    assert "zero" in found.lowest_impact_ratio_reason
    assert {row.below_four_fifths for row in found.rate_tables[0].rows.values()} == {None}


@pytest.mark.parametrize(
    ("counts", "reference", "lowest"),
    [
        ({"a": (20, 40), "b": (10, 40), "c": (3, 3)}, "a", 0.5),
        ({"a": (20, 40), "b": (10, 40), "c": (8, 8)}, "a", 0.5),
        ({"a": (20, 40), "c": (8, 8)}, "c", 0.5),
        ({"a": (20, 40), "c": (3, 3)}, None, None),
        ({"a": (0, 40), "b": (10, 40)}, "b", 0.0),
    ],
)
def test_the_reference_is_never_tiny(counts, reference, lowest):
    found = audit(decisions(**counts), outcome="y")
    assert (found.rate_tables[0].reference, found.lowest_impact_ratio) == (reference, lowest)


def test_each_column_and_the_intersections_have_a_table():
    table = decisions(ax=(10, 40), ay=(30, 40), bx=(20, 40), a=(2, 7))
    table = table.assign(g=table.g.str[0], h=table.g.str[1])
    found = audit(table, group=["g", "h"], outcome="y")
    by_g, by_h, both = found.rate_tables
    assert [t.unknown for t in found.rate_tables] == [0, 7, 7]
    assert (by_g.rows["a"].rate.value, by_h.rows["x"].impact_ratio) == (42 / 87, 0.5)
    assert (both.rows["b / y"].n, both.rows["b / y"].impact_ratio) == (0, None)
    assert "nobody" in both.rows["b / y"].reason
    assert found.lowest_impact_ratio == pytest.approx(1 / 3)
    assert found.lowest_impact_ratio_at.group == "a / x"


@pytest.mark.parametrize("lower", [False, True])
def test_amounts_have_scoring_rates_medians_and_a_distance(table, lower):
    found = audit(table, outcome="s", features=["x"], reference="a", lower_is_better=lower)
    better = table.s < table.s.median() if lower else table.s > table.s.median()
    expected = better.groupby(table.g).mean()
    assert found.lowest_impact_ratio == pytest.approx(expected.min() / expected.max())
    a, b = (table.s[table.g == g] for g in "ab")
    assert found.comparisons[0].median_gap.value == pytest.approx(b.median() - a.median())
    assert found.comparisons[0].ks_distance.value == pytest.approx(stats.ks_2samp(a, b).statistic)


def test_the_favorable_truth_is_worked_out_or_asked_for(table):
    table = table[table.g != "c"].assign(y=np.where(table.s >= 0, "keep", "drop")[table.g != "c"])
    run = partial(audit, outcome="y", favorable="keep", truth="t", features=["x"])
    expected = run(table).truth.groups
    assert run(table.assign(t=table.t.map({1: "keep", 0: "drop"}))).truth.groups == expected
    for unclear, good in (table.t.map({1: "paid", 0: "late"}), "paid"), (1 - table.t, 0):
        with pytest.raises(InputError, match="favorable_truth"):
            run(table.assign(t=unclear))
        assert run(table.assign(t=unclear), favorable_truth=good).truth.groups == expected


def test_a_classifiers_favorable_class_is_the_favorable_truth(table):
    table = table[["g", "x"]].assign(t=table.t.map({1: "paid", 0: "late"}))
    model = LogisticRegression().fit(table[["x"]], table.t)
    found = audit(table, model=model, favorable="paid", truth="t", reference="a")
    assert (found.truth.meaning, found.unawareness.holds) == ("t is paid", True)


def test_unawareness_counts_those_whose_answer_the_group_changes(table):
    table = table[table.g != "c"][["g", "x"]]
    found = audit(table, model=lambda rows: rows.x + (rows.g == "a") * (rows.x > 1), threshold=0)
    assert (found.unawareness.holds, found.unawareness.changed) == (False, (table.x > 1).sum())


def test_the_lipschitz_check_finds_the_slope_of_a_line(table):
    found = audit(table[["g", "x"]], model=lambda rows: 3 * rows.x, reference="a").lipschitz
    assert found.constant_at_least == pytest.approx(3 * table.x.std(ddof=0))
    assert found.equal_but_treated_otherwise == 0


def test_the_views_show_a_known_shift():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["x", "u", "v"])
    table = table.assign(g=np.repeat(["a", "b"], 1000), x=table.x + np.repeat([0, 1], 1000))
    found = audit(table, model=lambda rows: rows.x, threshold=0.3).comparisons[0]
    assert found.overlap_view.separation == pytest.approx(stats.norm.cdf(0.5**0.5), abs=0.03)
    counts, cut = np.array(found.outcome_view.counts), found.outcome_view.edges.index(0.3)
    assert np.tril(counts, -1).sum() == 0
    assert counts[:cut, cut:].sum() == pytest.approx(found.would_gain, rel=0.1)
