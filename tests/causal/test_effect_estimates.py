"""Each estimator against published figures, closed forms and slow, obvious twins."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from mutatis import causal
from mutatis.causal.effects.estimates import Settings
from mutatis.causal.effects.methods import METHODS
from mutatis.causal.effects.neighbours import match_kernel, match_nearest
from mutatis.causal.effects.study import Study

ADJUSTING = ["doubly-robust", "ipw", "stratification", "nearest", "kernel"]


def confounded(n, seed=0):
    """The effect is 1 + x, so the treated gain more than the rest."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, n))
    t = rng.random(n) < special.expit(0.8 * x - 0.4 * z - 0.5)
    return pd.DataFrame({"x": x, "z": z, "t": t, "y": x - z + t * (1 + x) + rng.normal(size=n)})


def effect(table, **options):
    return causal.effect(table, treatment="t", outcome="y", **options)


@pytest.mark.parametrize(
    ("file", "difference", "error", "least_squares", "weighted"),
    [
        ("lalonde.csv", 1794.34, 671.00, 1676.34, 1806.42),
        ("lalonde_observational.csv", -635.03, 677.20, 1548.24, 1214.07),
    ],
)
def test_lalonde(data_dir, file, difference, error, least_squares, weighted):
    table = pd.read_csv(data_dir / file)
    roles = {"treatment": "treat", "outcome": "re78", "adjust": list(table.columns[1:-1])}
    plain = causal.effect(table, method="difference", **roles)
    ipw = causal.effect(table, method="ipw", estimand="att", **roles)
    fitted = causal.effect(table, method="least-squares", **roles)
    found = plain.estimate, ipw.difference, plain.standard_error, fitted.estimate, ipw.estimate
    assert found == pytest.approx(
        (difference, difference, error, least_squares, weighted), abs=0.01
    )


def test_the_default_finds_the_experiments_answer_among_survey_controls(data_dir):
    table = pd.read_csv(data_dir / "lalonde_observational.csv")
    result = causal.effect(table, treatment="treat", outcome="re78", estimand="att")
    assert result.difference < 0 < result.estimate
    assert result.interval[0] < 1794.34 < result.interval[1]


@pytest.mark.parametrize("method", ["stratification", "exact", "ipw", "nearest"])
def test_berkeleys_gap_reverses_within_departments(data_dir, method):
    table = pd.read_csv(data_dir / "berkeley.csv")
    roles = {"treatment": "Gender", "outcome": "Admit", "adjust": ["Dept"], "method": method}
    everybody = causal.effect(table, treated="Female", **roles)
    women = causal.effect(table, treated="Female", estimand="att", **roles)
    men = causal.effect(table, treated="Male", estimand="att", **roles)
    found = everybody.difference, everybody.estimate, women.estimate, -men.estimate
    assert found == pytest.approx((-0.141645, 0.042637, 0.001088, 0.070969), abs=1e-6)


@pytest.mark.parametrize("estimand", ["ate", "att"])
@pytest.mark.parametrize("method", ADJUSTING)
def test_each_method_removes_confounding_and_its_weights_say_how(method, estimand):
    table = confounded(3000)
    result = effect(table, method=method, estimand=estimand)
    truth = 1 + (table.x[table.t] if estimand == "att" else table.x).mean()
    assert abs(result.estimate - truth) < 3 * result.standard_error < 0.3
    assert result.difference > truth + 0.8
    assert result.balance.after.abs().max() < 0.1 < result.balance.before.abs().min()
    people = result.people
    assert people.groupby("treated").weight.sum().tolist() == pytest.approx([1, 1])
    if method != "doubly-robust":
        signed = np.where(table.t, 1, -1) * people.weight
        assert signed @ table.y == pytest.approx(result.estimate)


def test_the_default_follows_curves_and_linear_methods_say_that_they_do_not():
    rng = np.random.default_rng(1)
    x = rng.uniform(-2, 2, 2000)
    t = rng.random(2000) < special.expit(x**2 - 1.5)
    table = pd.DataFrame({"x": x, "t": t, "y": x**2 + t + rng.normal(size=2000)})
    flexible, linear = effect(table), effect(table, method="ipw")
    assert flexible.estimate == pytest.approx(1, abs=0.15)
    assert linear.estimate > 2
    assert "linear model misses" in linear.notes[-1]


@pytest.mark.parametrize("estimand", ["ate", "att"])
def test_the_error_of_weighting_is_that_of_the_jackknife(estimand):
    table = confounded(250)
    design = np.column_stack([np.ones(250), table.x, table.z])

    def weighted_difference(kept):
        x, t, y = design[kept], table.t.to_numpy()[kept], table.y.to_numpy()[kept]
        root = optimize.root(lambda b: x.T @ (t - special.expit(x @ b)), np.zeros(3))
        p = special.expit(x @ root.x)
        w = (p if estimand == "att" else 1) / np.where(t, p, 1 - p)
        return np.average(y[t], weights=w[t]) - np.average(y[~t], weights=w[~t])

    result = effect(table, method="ipw", estimand=estimand)
    left_out = [weighted_difference(np.arange(250) != row) for row in range(250)]
    assert result.estimate == pytest.approx(weighted_difference(np.arange(250)))
    assert result.standard_error == pytest.approx(np.std(left_out) * np.sqrt(249), rel=0.1)


@pytest.mark.parametrize("method", ["stratification", "nearest", "kernel"])
def test_errors_of_matching_are_the_spread_over_samples(method):
    # Without the checks of overlap, which would take most of the time.
    found = []
    for seed in range(120):
        table = confounded(400, seed)
        arrays = table.t.to_numpy(), table.y.to_numpy(), False, [], table[["x", "z"]].to_numpy()
        estimate = METHODS[method](Study(np.arange(400), *arrays, 0), Settings("att"))
        found.append((estimate.value, estimate.standard_error))
    values, errors = np.transpose(found)
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(), rel=0.2)


@pytest.mark.parametrize(("count", "caliper"), [(1, np.inf), (4, np.inf), (4, 1.5), (99, np.inf)])
def test_nearest_matching_shares_ties_as_a_full_search_does(count, caliper):
    rng = np.random.default_rng(2)
    donors, outcomes = np.sort(rng.integers(0, 30, 60)) * 1.0, rng.normal(size=60)
    seekers = donors[rng.integers(0, 60, 40)] + rng.choice([-0.5, 0, 1], 40)
    distances = np.abs(seekers[:, None] - donors)
    chosen = distances <= np.minimum(np.sort(distances)[:, [min(count, 60) - 1]], caliper)
    shares = chosen / chosen.sum(axis=1, keepdims=True)
    borrowed, lent = match_nearest(seekers, donors, outcomes, count, caliper)
    assert borrowed == pytest.approx(shares @ outcomes)
    assert lent == pytest.approx(shares.sum(axis=0))


def test_kernel_matching_is_a_weighted_mean_and_falls_back_on_the_nearest():
    rng = np.random.default_rng(3)
    donors, outcomes = np.sort(rng.uniform(0, 3, 300)), rng.normal(size=300)
    seekers = rng.uniform(0, 3, 50)
    kernel = np.maximum(1 - ((seekers[:, None] - donors) / 0.4) ** 2, 0)
    borrowed, lent = match_kernel(np.append(seekers, 9), donors, outcomes, 0.4)
    assert borrowed[:-1] == pytest.approx(kernel @ outcomes / kernel.sum(axis=1), abs=0.005)
    assert borrowed[-1] == pytest.approx(outcomes[-1])
    assert lent.sum() == pytest.approx(51)


def test_a_caliper_leaves_out_the_rows_with_no_close_match():
    result = effect(confounded(300), method="nearest", estimand="att", caliper=0.02)
    people = result.people
    score = special.logit(people.propensity).to_numpy()
    distances = np.abs(score[people.treated][:, None] - score[~people.treated]) / score.std()
    close = distances.min(axis=1) <= 0.02
    gains = people.outcome[people.treated].to_numpy()
    gains = gains - people.outcome[~people.treated].to_numpy()[distances.argmin(axis=1)]
    assert (result.n, result.left_out) == (close.sum(), {"no match": (~close).sum()})
    assert result.estimate == pytest.approx(gains[close].mean())


def test_exact_matching_by_hand():
    table = pd.DataFrame({"k": list("aaabbbc"), "t": [1, 0, 0, 1, 1, 0, 1]})
    result = effect(table.assign(y=[5, 1, 3, 7, 9, 2, 50]), method="exact", estimand="att")
    assert result.estimate == pytest.approx((3 + 5 + 7) / 3)
    assert result.left_out == {"no match": 1}
    assert result.people.counterfactual_outcome.dropna().to_dict() == {0: 2, 3: 2, 4: 2}


def test_with_nothing_to_adjust_for_the_error_is_welchs():
    table = confounded(200)
    result = effect(table, adjust=[])
    welch = stats.ttest_ind(table.y[table.t], table.y[~table.t], equal_var=False)
    assert result.method == "difference"
    assert result.estimate / result.standard_error == pytest.approx(welch.statistic)


def test_no_event_in_either_group_is_not_certainty():
    table = confounded(200).assign(y="no")
    low, high = effect(table, method="ipw").interval
    assert low < -0.02 < 0.02 < high


def test_matching_needs_no_array_of_pairs():
    rng = np.random.default_rng(4)
    seekers, donors = rng.normal(size=500_000), np.sort(rng.normal(size=500_000))
    tracemalloc.start()
    borrowed, _ = match_nearest(seekers, donors, donors)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert np.abs(borrowed - seekers).mean() < 1e-4


@pytest.mark.parametrize(("alpha", "beta"), [(1.0, 0.5), (1.0, -1.0)])
def test_the_treatment_effect_is_beta_and_the_structural_effect_alpha_plus_beta(alpha, beta):
    """The example of the thesis's section 1.4.3."""
    rng = np.random.default_rng(5)
    s = rng.integers(0, 2, 5000)
    x = alpha * s + rng.normal(size=5000)
    table = pd.DataFrame({"t": s, "x": x, "y": x + beta * s + rng.normal(0, 0.5, 5000)})
    women = table[table.t == 0]
    model = causal.SCM(parents={"x": ["t"], "y": ["t", "x"]}).fit(table)
    structural = (model.counterfactuals(women, do={"t": 1}).y - women.y).mean()
    assert effect(table, adjust=["x"]).estimate == pytest.approx(beta, abs=0.06)
    assert structural == pytest.approx(alpha + beta, abs=0.1)


def test_a_smooth_outcome_with_little_noise_is_learned_closely():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (3, 700))
    wave = np.sin(2 * x.sum(axis=0))  # which no sum of curves and products follows
    t = rng.random(700) < special.expit(wave)
    y = 3 * wave + 12 * x[0] ** 2 + t + 0.1 * rng.normal(size=700)
    table = pd.DataFrame({"a": x[0], "b": x[1], "c": x[2], "t": t, "y": y})
    result = causal.effect(table, treatment="t", outcome="y", estimand="att")
    low, high = result.interval
    assert result.estimate == pytest.approx(1, abs=0.05)
    assert low < 1 < high
    assert high - low > 5 * result.standard_error
