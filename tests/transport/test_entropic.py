import tracemalloc
from functools import partial

import numpy as np
import ot
import pytest
from scipy.spatial.distance import cdist
from scipy.special import rel_entr

from mutatis import InputError, SolverError, transport


def problem(seed=0, n=40, m=55, d=2):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(0.2, 1, n), rng.uniform(0.2, 1, m)
    return rng.normal(size=(n, d)), rng.normal(1, 1.5, (m, d)), a / a.sum(), b / b.sum()


def kl(p, q):
    return (rel_entr(p, q) - p + q).sum()


def pots(x, y, a, b, epsilon):
    costs = ot.dist(x, y)
    plan = ot.sinkhorn(a, b, costs, epsilon, "sinkhorn_log", numItermax=50_000, stopThr=1e-11)
    return plan, (plan * costs).sum() + epsilon * kl(plan, np.outer(a, b))


@pytest.mark.parametrize(("epsilon", "d"), [(0.3, 2), (5.0, 2), (4.0, 11)])
def test_the_plan_cost_and_potentials_are_pots(epsilon, d):
    x, y, a, b = problem(d=d)
    expected, cost = pots(x, y, a, b, epsilon)
    plan = transport.sinkhorn(x, y, a, b, epsilon=epsilon, tolerance=1e-9)
    np.testing.assert_allclose(plan.dense(), expected, atol=1e-8)
    np.testing.assert_allclose(plan.barycentres(x), expected @ y / a[:, None], atol=1e-6)
    f, g = plan.potentials
    rebuilt = np.outer(a, b) * np.exp((f[:, None] + g - ot.dist(x, y)) / epsilon)
    np.testing.assert_allclose(rebuilt, expected, atol=1e-8)
    assert transport.sinkhorn(x, y, a, b, epsilon=epsilon).cost == pytest.approx(cost, rel=1e-7)


def test_the_divergence_is_pots():
    x, y, a, b = problem(1)
    expected = pots(x, y, a, b, 1)[1] - (pots(x, x, a, a, 1)[1] + pots(y, y, b, b, 1)[1]) / 2
    assert transport.sinkhorn_divergence(x, y, a, b, epsilon=1) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("d", [2, 11])
def test_single_precision_on_coarsened_points_meets_its_tolerance(d):
    x, y, a, b = problem(2, 1500, 1700, d)
    plan = transport.sinkhorn(x, y, a, b, epsilon=0.05 * d)
    dense = plan.dense()
    assert np.abs(dense.sum(axis=0) - b).sum() + np.abs(dense.sum(axis=1) - a).sum() < 2e-4
    exact = transport.sinkhorn(x, y, a, b, epsilon=0.05 * d, tolerance=1e-8)
    assert plan.cost == pytest.approx(exact.cost, rel=1e-6)


def test_the_unbalanced_plan_is_pots():
    x, y, a, b = problem(3)
    costs, b = ot.dist(x, y), 2 * b
    expected = ot.sinkhorn_unbalanced(a, b, costs, 0.5, 2.0, reg_type="kl", stopThr=1e-13)
    plan = transport.sinkhorn(x, y, a, b, epsilon=0.5, marginal_penalty=2.0, tolerance=1e-10)
    np.testing.assert_allclose(plan.dense(), expected, atol=1e-8)
    slack = kl(expected.sum(axis=1), a) + kl(expected.sum(axis=0), b)
    primal = (expected * costs).sum() + 0.5 * kl(expected, np.outer(a, b)) + 2 * slack
    assert plan.cost == pytest.approx(primal, rel=1e-8)


def test_unbalanced_clouds_too_far_apart_move_nothing():
    x, y, a, b = problem(3)
    plan = transport.sinkhorn(x, y + 100, a, b, epsilon=0.01, marginal_penalty=0.1)
    assert plan.cost == pytest.approx(2 * 0.1 + 0.01)


def test_the_mmd_is_its_definition():
    x, y, a, b = problem(4)
    points, signed = np.vstack([x, y]), np.append(a, -b)
    expected = signed @ np.exp(-cdist(points, points, "sqeuclidean") / (2 * 0.7**2)) @ signed
    assert transport.GaussianMMD(y, b, bandwidth=0.7).value(x, a) == pytest.approx(expected, 1e-10)


@pytest.mark.parametrize(
    "kind",
    [
        partial(transport.SinkhornDivergence, epsilon=0.4, tolerance=1e-10),
        partial(transport.SinkhornDivergence, epsilon=0.4, tolerance=1e-10, marginal_penalty=1.5),
        partial(transport.EntropicCost, epsilon=0.4, tolerance=1e-10),
        partial(transport.GaussianMMD, bandwidth=0.7),
    ],
)
@pytest.mark.parametrize("d", [2, 11])
def test_gradients_are_finite_differences(kind, d):
    x, y, a, b = problem(5, d=d)
    x, y, a[3] = x / d, y / d, 0
    loss, nudge = kind(y, b), 1e-5 * np.random.default_rng(0).normal(size=x.shape)
    change = (loss.value(x + nudge, a) - loss.value(x - nudge, a)) / 2
    assert np.vdot(loss(x, a)[1], nudge) == pytest.approx(change, rel=1e-5)


def test_a_warm_start_saves_sweeps_and_a_useless_one_does_no_harm():
    x, y, a, b = problem(6, 300, 300)
    first = transport.sinkhorn(x, y, a, b, epsilon=0.05)
    for other, gain in (x + 1e-3 * x**2, 1.5), (x * [30, 0.1], 0):
        cold, warm = (
            transport.sinkhorn(other, y, a, b, epsilon=0.05, start=s) for s in (None, first)
        )
        assert warm.cost == pytest.approx(cold.cost, rel=1e-6)
        assert warm.sweeps * gain < cold.sweeps


@pytest.mark.parametrize("shape", ["plain", "clusters", "outlier"])
def test_a_small_epsilon_comes_within_its_bound_of_the_exact_cost(shape):
    x, y, *_ = problem(7, 200, 200)
    if shape == "clusters":
        x[:100] += 40
        y[:101] += 40
    x[0] += 1e4 * (shape == "outlier")
    excess = transport.sinkhorn(x, y, epsilon=0.01).cost - transport.solve(x, y).cost
    assert 0 < excess <= 0.01 * np.log(200)


def test_an_unconverged_value_is_never_returned():
    x, y, *_ = problem(8)
    with pytest.raises(SolverError, match="did not converge"):
        transport.sinkhorn_divergence(x, y, epsilon=0.01, max_sweeps=5)
    with pytest.raises(SolverError, match="rounding"):
        transport.sinkhorn_divergence(1e8 * x, 1e8 * y, epsilon=1e-3)


def test_unscaled_incomes_with_a_tiny_epsilon_are_right_or_refused():
    x, y = np.random.default_rng(9).lognormal(10, 1, (2, 60, 2))
    try:
        value = transport.sinkhorn_divergence(x, y, epsilon=1e-3, max_sweeps=2000)
    except SolverError as error:
        assert "transport.solve" in str(error)
    else:
        assert value == pytest.approx(transport.solve(x, y).cost, rel=1e-6)


def test_points_without_weight_count_for_nothing():
    x, y, a, b = problem(10)
    padded = np.vstack([x, x + 1e3]), y, np.append(a, 0 * a), b
    expected = transport.sinkhorn_divergence(x, y, a, b, epsilon=0.1)
    assert transport.sinkhorn_divergence(*padded, epsilon=0.1) == pytest.approx(expected, rel=1e-9)


def test_close_clouds_in_high_dimension_and_a_point_against_itself():
    x, nudge = np.random.default_rng(11).normal(size=(2, 400, 160))
    value = transport.sinkhorn_divergence(x, x + 1e-3 * nudge, epsilon=0.01)
    assert value == pytest.approx(1e-6 * (nudge**2).sum(axis=1).mean(), rel=1e-3)
    assert transport.sinkhorn_divergence([[1, 2]], [[1, 2]], epsilon=0.01) == 0


def test_memory_is_linear():
    x, y, *_ = problem(12, 12_000, 12_000)
    loss = transport.SinkhornDivergence(y, epsilon=0.1, tolerance=1e-2, n_jobs=2)
    loss(x[:1500])
    tracemalloc.start()
    loss(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * len(x)


@pytest.mark.parametrize(
    "bad", [{"epsilon": 0}, {"epsilon": np.nan}, {"tolerance": -1}, {"marginal_penalty": "1"}]
)
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        transport.sinkhorn([0, 1], [0, 1], **{"epsilon": 1.0} | bad)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda x, y: transport.sinkhorn(x, y, epsilon=1e20), "drown the cost"),
        (lambda x, y: transport.sinkhorn(x, y, epsilon=1).barycentres(x * 1e40), "so far"),
        (lambda x, y: transport.sinkhorn(x, y, epsilon=1).draw(x, 2.5), "count"),
        (lambda x, y: transport.sinkhorn(x, y, epsilon=1, max_sweeps=None), "max_sweeps"),
        (lambda x, y: transport.sinkhorn(x, y, epsilon=1, start=transport.solve(x, y)), "start"),
        (lambda x, y: transport.GaussianMMD(y, bandwidth=1e-8)(x), "bandwidth"),
    ],
)
def test_what_rounding_would_drown_is_refused_and_so_are_odd_arguments(call, cause):
    with pytest.raises(InputError, match=cause):
        call(*np.random.default_rng(0).normal(size=(2, 40, 10)))
