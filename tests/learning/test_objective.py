"""The fit is the minimum of equation 2.7, by oracles that share no code with it."""

import numpy as np
import ot
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import optimize, sparse, special
from sklearn.linear_model import LogisticRegression, Ridge

from mutatis import FairClassifier, FairRegressor, NearestCounterfactuals
from tests.learning.tables import SHIFT, WEIGHTS, classes, gap, shifted

THESIS = {"group": "g", "pairs": "plan", "use_group": True, "ridge": 0.0, "scale": "none"}


def plan_terms(table):
    """The design, and each coupled pair's difference and weight in equation 2.7."""
    design = np.column_stack([table[["a", "b"]], pd.get_dummies(table.g)]).astype(float)
    parts = [design[table.g == name] for name in np.unique(table.g)]
    gaps, weights = [], []
    for k, x in enumerate(parts):
        for y in parts[:k]:
            plan = ot.emd([], [], ot.dist(x[:, :2], y[:, :2]))
            first, second = np.nonzero(plan)
            gaps.append(x[first] - y[second])
            weights.append(plan[first, second] * (len(x) + len(y)) / len(table))
    return design, np.vstack(gaps), np.concatenate(weights)


@pytest.mark.parametrize("shares", [(0.3, 0.7), (0.2, 0.3, 0.5)])
def test_a_regression_is_the_closed_form(shares):
    table, y = shifted(300, shares)
    design, gaps, weights = plan_terms(table)
    moments = design.T @ design / 300 + 0.7 * gaps.T * weights @ gaps
    expected = design @ np.linalg.solve(moments, design.T @ y / 300)
    model = FairRegressor(raw_lambda=0.7, **THESIS).fit(table, y)
    assert model.predict(table) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("count", [2, 3])
def test_a_classifier_is_the_minimum_that_scipy_finds(count):
    table, amounts = shifted(300)
    y = classes(amounts, count)
    design, gaps, weights = plan_terms(table)

    def risk(flat):
        theta = flat.reshape(-1, count)
        moves = gaps @ (theta - theta.mean(axis=1, keepdims=True))
        logs = special.log_softmax(design @ theta, axis=1)[np.arange(300), y]
        return -logs.mean() + 0.05 * weights @ (2 * (moves**2).sum(axis=1))

    best = optimize.minimize(risk, np.zeros(4 * count), tol=1e-9).x.reshape(-1, count)
    model = FairClassifier(raw_lambda=0.05, keep_rate=False, **THESIS).fit(table, y)
    assert model.predict_proba(table) == pytest.approx(special.softmax(design @ best, 1), abs=1e-4)


@pytest.mark.parametrize("tolerance", [0.0, 0.3])
def test_the_hinge_is_the_minimum_of_its_quadratic_programme(tolerance):
    table, y = shifted(60)
    design, gaps, weights = plan_terms(table)
    slack = np.eye(len(gaps))
    limits = optimize.LinearConstraint(np.block([[gaps, -slack], [-gaps, -slack]]), ub=tolerance)
    best = optimize.minimize(
        lambda v: np.mean((design @ v[:4] - y) ** 2) + 0.5 * weights @ v[4:],
        np.zeros(4 + len(gaps)),
        method="SLSQP",
        bounds=[(None, None)] * 4 + [(0, None)] * len(gaps),
        constraints=limits,
        tol=1e-10,
    ).x[:4]
    model = FairRegressor(raw_lambda=0.5, penalty="hinge", tolerance=tolerance, **THESIS)
    assert model.fit(table, y).predict(table) == pytest.approx(design @ best, abs=0.01)


def test_with_no_penalty_the_learners_are_the_usual_ones():
    table, amounts = shifted(500)
    y, points = classes(amounts), table[["a", "b"]].to_numpy()
    points = (points - points.mean(axis=0)) / points.std(axis=0)
    free = {"group": "g", "strength": 0.0}
    twins = [
        (FairRegressor(ridge=30.0, **free), Ridge(30.0), amounts),
        (FairClassifier(ridge=10.0, **free), LogisticRegression(C=0.1, tol=1e-10), y),
        (FairRegressor(learner="boosted", **free), LGBMRegressor(verbosity=-1, n_jobs=1), amounts),
        (FairClassifier(learner="boosted", **free), LGBMClassifier(verbosity=-1, n_jobs=1), y),
    ]
    for own, other, targets in twins:
        method = "predict_proba" if targets is y else "predict"
        expected = getattr(other.fit(points, targets), method)(points)
        assert getattr(own.fit(table, targets), method)(table) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("shares", "unit", "penalty"),
    [
        ((0.5, 0.5), 1, "squared"),
        ((0.9, 0.1), 1000, "squared"),
        ((0.25,) * 4, 0.01, "squared"),
        ((0.7, 0.3), 1000, "hinge"),
    ],
)
def test_strength_4_leaves_a_fifth_of_a_shift(shares, unit, penalty):
    table, y = shifted(2000, shares)
    model = FairRegressor(group="g", use_group=True, penalty=penalty).fit(table, unit * y)
    assert gap(model.predict(table), table) / gap(unit * y, table) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("learner", ["linear", "kernel", "boosted"])
def test_strength_means_the_same_for_classes(count, learner):
    table, amounts = shifted(2000)
    y = classes(amounts / 2, count)

    def logit_gap(strength):
        model = FairClassifier(group="g", use_group=True, learner=learner, strength=strength)
        logs = np.log(model.fit(table, y).predict_proba(table))
        return gap(logs[:, -1] - logs[:, 0], table)

    assert logit_gap(4.0) / logit_gap(0.0) == pytest.approx(0.2, abs=0.1)


@pytest.mark.parametrize("penalty", ["squared", "hinge"])
@pytest.mark.parametrize("learner", ["kernel", "boosted"])
def test_a_curved_target_is_learnt_and_made_fair(learner, penalty):
    table, _ = shifted(3000)
    within = table.a - (table.g == "Q")
    y = np.cos(2 * within) + (table.g == "Q")
    settings = {"learner": learner, "penalty": penalty, "strength": 20.0}
    model = FairRegressor(group="g", use_group=True, **settings).fit(table, y)
    expected = np.cos(2 * within) + 0.6
    assert np.abs(model.predict(table) - expected).mean() < 0.2  # unpenalised, it is 0.48


def test_the_fit_converges_as_the_sample_grows():
    """Theorem 2.6.1. The true map is the shift, so the true risk has a closed form."""
    moments = np.eye(2) + 0.24 * np.outer(SHIFT, SHIFT)
    stiff = moments + np.outer(SHIFT, SHIFT)
    best = np.linalg.solve(stiff, moments @ WEIGHTS)

    def excess_risk(rows, seed):
        model = FairRegressor(raw_lambda=1.0, **THESIS | {"use_group": False})
        model.fit(*shifted(rows, seed=seed))
        at = model.predict(pd.DataFrame([[0, 0], [1, 0], [0, 1]], columns=["a", "b"]))
        theta = at[1:] - at[0]
        bias = at[0] + 0.6 * SHIFT @ (theta - WEIGHTS)
        return (theta - best) @ stiff @ (theta - best) + bias**2

    risks = [np.mean([excess_risk(rows, seed) for seed in range(4)]) for rows in (50, 400, 3200)]
    assert risks[0] > 3 * risks[1] > 9 * risks[2]
    assert risks[2] < 0.002


def test_changing_only_the_group_removes_only_its_direct_effect():
    table, y = shifted(500)
    y = y + 2 * (table.g == "Q")
    settings = THESIS | {"counterfactuals": "ceteris-paribus", "strength": 1e8}
    expected = Ridge(0.0).fit(table[["a", "b"]], y).predict(table[["a", "b"]])
    assert FairRegressor(**settings).fit(table, y).predict(table) == pytest.approx(expected, 1e-4)


def test_any_counterfactual_model_gives_its_own_pairs():
    table, y = shifted(200)
    nearest = NearestCounterfactuals(group="g", radius=0.5)
    design = np.column_stack([np.ones(200), table[["a", "b"]]])
    moments = design.T @ design
    for target in "PQ":
        own = table.g != target
        pairs = nearest.fit(table).pairs(table[own], target)
        gaps = design[own][pairs.row] - design[pairs.counterpart_row]
        moments += 3 * gaps.T @ sparse.diags_array(pairs.weight) @ gaps
    model = FairRegressor(counterfactuals=nearest, raw_lambda=3.0, ridge=0.0).fit(table, y)
    assert model.predict(table) == pytest.approx(design @ np.linalg.solve(moments, design.T @ y))


def test_a_weight_of_two_is_a_repeated_row():
    table, y = shifted(200)
    weights = np.arange(200) % 3
    rows = np.repeat(np.arange(200), weights)
    weighted = FairRegressor(weights="w", **THESIS).fit(table.assign(w=weights), y)
    repeated = FairRegressor(**THESIS).fit(table.iloc[rows], y[rows])
    assert weighted.predict(table) == pytest.approx(repeated.predict(table))
