"""Equation 2.7 on seeds 0, 1 and 2, against figures computed with POT, SciPy and scikit-learn."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from examples import datasets, experiments, reproduce
from examples.datasets import GROUP, TARGET
from examples.experiments import EXPERIMENTS

LAMBDAS = [0.01, 0.1, 1, 10]
# Rows: the constant, then lambda = 0, 0.01, 0.1, 1 and 10. Columns: `reproduce.metrics`.
MEANS = {
    "law": [
        (0.8470, 0.0000, 1.000),
        (0.7392, 0.9909, 0.000),
        (0.7415, 0.9754, 0.000),
        (0.7695, 0.7027, 0.999),
        (0.8051, 0.1619, 1.000),
        (0.8151, 0.0626, 1.000),
    ],
    "compas": [
        (0.5289, 0.0000, 1.000),
        (0.8938, 0.1333, 0.650),
        (0.8934, 0.1213, 0.653),
        (0.8874, 0.1079, 0.667),
        (0.8028, 0.0546, 0.744),
        (0.5300, 0.0016, 0.997),
    ],
    "compas-without-event": [
        (0.5289, 0.0000, 1.000),
        (0.6785, 0.2384, 0.737),
        (0.6726, 0.1759, 0.791),
        (0.6683, 0.0676, 0.848),
        (0.6552, 0.0300, 0.861),
        (0.5292, 0.0005, 0.999),
    ],
    "crimes": [
        (0.0531, 0.0000, 1.000),
        (0.0194, 0.7885, 0.029),
        (0.0194, 0.7553, 0.037),
        (0.0223, 0.5487, 0.201),
        (0.0326, 0.2035, 0.800),
        (0.0445, 0.1231, 0.999),
    ],
}
# A row for each seed, from lambda = 0.
OBJECTIVES = {
    "law": [
        (0.7566, 0.7655, 0.7957, 0.8173, 0.8298),
        (0.7609, 0.7703, 0.8020, 0.8239, 0.8370),
        (0.7623, 0.7710, 0.8001, 0.8206, 0.8334),
    ],
    "compas": [
        (0.2921, 0.3338, 0.4690, 0.6270, 0.6812),
        (0.2966, 0.3374, 0.4712, 0.6292, 0.6821),
        (0.2963, 0.3379, 0.4732, 0.6306, 0.6824),
    ],
}
EPSILONS = {"law": [0.521940, 0.519586, 0.521401], "crimes": [0.1176, 0.1188, 0.1172]}


@cache
def sweep(folder, name, seed):
    experiment = EXPERIMENTS[name]
    train, test = experiments.parts(experiment, experiment.read(folder), seed)
    return experiments.frontier(experiment, train, test, LAMBDAS), train, test


def tolerances(name):
    return (0.0002, 0.005, 0.005) if EXPERIMENTS[name].is_regression else (0.005, 0.01, 0.05)


@pytest.mark.parametrize(
    ("name", "sizes", "features"),
    [
        ("adult", [16_192, 32_650], 36),
        ("compas", [3_696, 2_454], 6),
        ("law", [1_282, 18_285], 2),
        ("crimes", [244, 1_750], 97),
    ],
)
def test_the_tables(data_dir, name, sizes, features):
    table = EXPERIMENTS[name].read(data_dir)
    assert np.bincount(table[GROUP]).tolist() == sizes
    assert datasets.features_of(table).shape[1] == features


@pytest.mark.parametrize("name", MEANS)
def test_the_held_out_figures(data_dir, name):
    sweeps = [sweep(data_dir, name, seed)[0] for seed in range(3)]
    metrics = list(reproduce.metrics(EXPERIMENTS[name]))
    means = np.mean([one.table().query("kind != 'zafar'")[metrics] for one in sweeps], axis=0)
    for found, known, within in zip(
        means.T, np.array(MEANS[name]).T, tolerances(name), strict=True
    ):
        assert found == pytest.approx(known, abs=within)
    assert [one.epsilon for one in sweeps] == pytest.approx(EPSILONS.get(name, [0] * 3), abs=6e-5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", OBJECTIVES)
def test_the_training_objective(data_dir, name, seed):
    frontier, train, _ = sweep(data_dir, name, seed)
    models = [point.model for point in (frontier.baseline("unpenalised"), *frontier.fair)]
    scorers = [getattr(model, "decision_function", model.predict) for model in models]
    f, y = np.array([score(experiments.inputs(train)) for score in scorers]), train[TARGET].values
    losses = (f - y) ** 2 if name == "law" else np.logaddexp(0, f) - y * f
    penalties = np.array([0, *LAMBDAS]) * experiments.transport_losses(scorers, train)
    objectives = losses.mean(axis=1) + penalties
    assert objectives == pytest.approx(OBJECTIVES[name][seed], abs=tolerances(name)[0])


def test_the_weights_on_law_and_the_causal_loss(data_dir):
    frontier, _, test = sweep(data_dir, "law", 0)
    probes = pd.DataFrame(np.eye(4, 3, -1), columns=[GROUP, "LSAT", "UGPA"])[
        ["LSAT", "UGPA", GROUP]
    ]
    free, fair = (p.model.predict(probes) for p in (frontier.points[1], frontier.fair[2]))
    weights = free[1:] - free[0]
    assert [free[0], *weights] == pytest.approx([-2.3564, 0.6774, 0.0306, 0.2285], abs=1e-4)
    assert [fair[0], *fair[1:] - fair[0]] == pytest.approx([-1.4, -0.263, 0.029, 0.218], abs=1e-3)

    check = pd.DataFrame(experiments.causal_check(frontier, test))
    shift = test.groupby(GROUP)[["LSAT", "UGPA"]].mean().diff().iloc[1]
    assert check.causal_loss[1] == pytest.approx((weights @ [1, *shift]) ** 2)
    assert check.causal_loss.tolist() == pytest.approx(check.transport_loss.tolist(), abs=0.005)
    assert check.spread.iloc[[1, -1]].tolist() == pytest.approx([0.35, 0.145], abs=0.02)


def test_the_baselines_on_adult(data_dir):
    adult = EXPERIMENTS["adult"]
    train, test = experiments.parts(adult, adult.read(data_dir), 0)
    frontier = experiments.frontier(adult, train, test, [])
    constant, free = frontier.points[:2]
    assert constant.performance.value == pytest.approx(0.7648, abs=1e-4)
    assert free.performance.value == pytest.approx(0.8507, abs=0.005)
    assert free.parity_gap.value == pytest.approx(0.1966, abs=0.01)
    assert free.fairness_rate == pytest.approx(0.772, abs=0.05)


def test_the_command(data_dir, tmp_path):
    reproduce.main([str(data_dir), "--only", "law", "--splits", "1", "--out", str(tmp_path)])
    assert {p.name for p in tmp_path.iterdir()} == {"law.csv", "figure-2.6.png", "figure-2.8.png"}
    fair = pd.read_csv(tmp_path / "law.csv").query("kind == 'fair'")
    assert fair.raw_lambda.tolist() == pytest.approx(10 ** np.arange(-4, 1.1, 0.5))
    assert fair.mean_squared_error.iloc[-1] == pytest.approx(0.8218, abs=2e-4)
