import numpy as np
import ot
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.base import clone

from mutatis import FairClassifier, FairRegressor, InputError, frontier
from mutatis.metrics.intervals import Mean
from mutatis.metrics.rates import largest_gap
from tests.learning.tables import SHIFT, classes, gap, shifted

(TRAIN, TRAIN_AMOUNTS), (TEST, TEST_AMOUNTS) = shifted(1500), shifted(1000, seed=1)
TRAIN_CLASSES, TEST_CLASSES = classes(TRAIN_AMOUNTS), classes(TEST_AMOUNTS, seed=1)


@pytest.fixture(scope="module")
def sweep():
    model, held_out = FairClassifier(group="g"), (TEST, TEST_CLASSES)
    return frontier(model, TRAIN, TRAIN_CLASSES, held_out=held_out, fairness_rate=True)


def test_each_figure_is_that_of_the_model_on_the_held_out_rows(sweep):
    first = (TEST.g == "P").to_numpy()
    points = TEST[["a", "b"]].to_numpy() / TEST[["a", "b"]].to_numpy().std(axis=0)
    plan = ot.emd([], [], ot.dist(points[first], points[~first]))
    moved = TEST[["a", "b"]] + np.where(first[:, None], SHIFT, -SHIFT)
    for point in sweep.points:
        decided = point.model.predict(TEST)
        assert point.performance.value == pytest.approx((decided == TEST_CLASSES).mean())
        assert point.group_means["P"].value == pytest.approx(decided[first].mean())
        assert point.parity_gap.value == pytest.approx(gap(decided, TEST))
        true_flips = (point.model.predict(moved) != decided).mean()
        assert point.flips == pytest.approx(true_flips, abs=0.05)
        unlike = plan * (decided[first][:, None] != decided[~first])
        chances = np.append(unlike.sum(1) / plan.sum(1), unlike.sum(0) / plan.sum(0))
        assert point.fairness_rate == pytest.approx((chances <= 0.1 + 1e-9).mean())


@pytest.mark.parametrize("learner", ["linear", "boosted"])
def test_a_point_is_the_model_that_fit_gives(learner):
    model = FairRegressor(group="g", learner=learner)
    found = frontier(model, TRAIN, TRAIN_AMOUNTS, strengths=[8, 1], held_out=(TEST, TEST_AMOUNTS))
    point = found.fair[-1]
    predicted = clone(point.model).fit(TRAIN, TRAIN_AMOUNTS).predict(TEST)
    assert point.strength == 8 and point.model.predict(TEST) == pytest.approx(predicted)
    sides = (predicted[TEST.g == name] for name in "PQ")
    assert point.ks_distance == pytest.approx(stats.ks_2samp(*sides).statistic)
    assert found.baseline("constant").model.predict(TEST) == pytest.approx(TRAIN_AMOUNTS.mean())


def test_zafar_is_the_best_fit_with_no_covariance():
    model = FairClassifier(group="g", ridge=0.0, keep_rate=False)
    found = frontier(model, TRAIN, TRAIN_CLASSES, strengths=[], held_out=(TEST, TEST_CLASSES))
    design, group = np.column_stack([np.ones(1500), TRAIN[["a", "b"]]]), 1.0 * (TRAIN.g == "Q")
    best = optimize.minimize(
        lambda theta: np.mean(np.logaddexp(0, design @ theta) - TRAIN_CLASSES * (design @ theta)),
        np.zeros(3),
        constraints=optimize.LinearConstraint((group - group.mean()) @ design / 1500, 0, 0),
        tol=1e-14,
    ).x
    logits = found.baseline("zafar").model.decision_function(TRAIN)
    assert logits == pytest.approx(design @ best, abs=1e-4)


def test_the_fairest_model_within_a_loss(sweep):
    table = sweep.table().query("kind in ['fair', 'unpenalised']")
    allowed = table[table.accuracy >= table.accuracy.iloc[0] - 0.02]
    assert 1 < len(allowed) < len(table)
    assert sweep.fairest(0.02).flips == allowed.flips.min()
    assert sweep.fairest(0.02, by="parity_gap").parity_gap.value == allowed.parity_gap.min()


def test_a_constant_model_is_never_the_fairest():
    model = FairClassifier(group="g", counterfactuals="nearest")
    found = frontier(model, TRAIN, TRAIN_CLASSES, strengths=[1, 1e9])
    assert found.fair[-1].is_constant and found.fair[-1].flips == 0
    assert not found.fairest(1.0).is_constant


@pytest.mark.parametrize("rates", [(0.3, 0.3), (0.1, 0.3), (0.2, 0.2, 0.2, 0.2), (0.1, 0.3, 0.3)])
def test_the_interval_of_the_gap_covers_it(rates):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        means = [Mean.of(1.0 * (rng.random(80) < p), np.ones(80), is_rate=True) for p in rates]
        low, high = largest_gap(means).interval
        covered += low <= np.ptp(rates) <= high
    assert covered / 400 >= 0.93


def test_it_asks_which_class_is_favorable():
    y, model = np.array(["approved", "refused"])[TRAIN_CLASSES], FairClassifier(group="g")
    with pytest.raises(InputError, match="Name one of the classes: 'approved', 'refused'"):
        frontier(model, TRAIN, y)
    found = frontier(model, TRAIN, y, strengths=[1], held_out=(TRAIN, y), favorable="approved")
    approved = found.fair[0].model.predict(TRAIN[TRAIN.g == "P"]) == "approved"
    assert found.fair[0].group_means["P"].value == pytest.approx(approved.mean())


def test_the_reference_figures_of_the_law_school_table(data_dir):
    law = pd.read_csv(data_dir / "law.csv").query("race in ['Black', 'White']")
    model = FairRegressor(group="race", use_group=True, pairs="plan", ridge=0.0, scale="none")
    found = frontier(model, law[["race", "LSAT", "UGPA"]], law.ZFYA, raw_lambdas=[1], flips=False)
    assert found.epsilon == pytest.approx(0.521940, abs=1e-6)
    assert found.fair[0].performance.value == pytest.approx(0.8131, abs=2e-4)
    assert found.fair[0].ks_distance == pytest.approx(0.1361, abs=5e-3)


@pytest.mark.parametrize("seed", range(6))
def test_a_small_group_is_on_both_sides_of_the_split(seed):
    table = TRAIN[:300].assign(g=["rare"] * 2 + ["a", "b"] * 149)
    model = FairClassifier(group="g", use_group=True, random_state=seed)
    found = frontier(model, table, np.resize([0, 1, 1], 300), strengths=[], flips=False)
    assert set(found.points[0].group_means) == {"a", "b", "rare"}
    assert len(found.baseline("unpenalised").model.predict(table[:2])) == 2
