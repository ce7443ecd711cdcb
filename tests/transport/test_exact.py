import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from mutatis import transport
from mutatis.errors import InputError, SolverError
from mutatis.transport import rounds


def shares(weights, count):
    weights = np.ones(count) if weights is None else np.asarray(weights, float)
    return weights / weights.sum()


def assert_optimal(plan, costs, x_weights=None, y_weights=None):
    a, b = shares(x_weights, costs.shape[0]), shares(y_weights, costs.shape[1])
    scale = np.abs(costs).max() or 1.0
    lifted = (costs - costs.min()) / scale
    best = (ot.emd(a, b, lifted, numItermax=2_000_000_000) * costs).sum()
    assert plan.cost == pytest.approx(best, rel=1e-9, abs=1e-13 * scale)
    assert plan.cost == pytest.approx(plan.matrix.multiply(costs).sum(), abs=1e-12 * scale)
    np.testing.assert_allclose(plan.matrix.sum(axis=1), a, atol=1e-15)
    np.testing.assert_allclose(plan.matrix.sum(axis=0), b, atol=1e-15)
    assert plan.matrix.nnz < sum(costs.shape)
    assert 0 <= plan.gap < 1e-11


CLOUDS = {
    "gaussian": lambda rng, shape: rng.normal(rng.normal(), 1, shape),
    "heavy tails": lambda rng, shape: rng.standard_t(1.5, shape),
    "lattice": lambda rng, shape: rng.integers(0, 4, shape) / 3,
    "mostly zero": lambda rng, shape: rng.exponential(size=shape) * (rng.random(shape) < 0.1),
    "clusters": lambda rng, shape: (
        rng.normal(size=shape) + 1000 * rng.integers(0, 3, (shape[0], 1))
    ),
    "uneven columns": lambda rng, shape: (
        rng.normal(size=shape) * 10.0 ** np.arange(shape[1]) ** 0.7
    ),
    "all equal": lambda rng, shape: np.ones(shape),
}
WEIGHTS = {
    "none": lambda rng, count: None,
    "counts": lambda rng, count: rng.integers(1, 50, count),
    "real": lambda rng, count: rng.lognormal(0, 3, count),
    "some zero": lambda rng, count: np.append(1, rng.random(count - 1).round(0)),
}
sizes = st.integers(1, 40) | st.integers(140, 500)


@settings(max_examples=250, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32),
    n=sizes,
    m=sizes,
    d=st.sampled_from([1, 2, 3, 7, 21]),
    cloud=st.sampled_from(list(CLOUDS)),
    weights=st.sampled_from(list(WEIGHTS)),
    scale=st.sampled_from([1.0, 1e-60, 1e60]),
)
def test_agrees_with_pot(seed, n, m, d, cloud, weights, scale):
    rng = np.random.default_rng(seed)
    x, y = (CLOUDS[cloud](rng, (count, d)) * scale for count in (n, m))
    a, b = (WEIGHTS[weights](rng, count) for count in (n, m))
    assert_optimal(transport.solve(x, y, a, b), cdist(x, y, "sqeuclidean"), a, b)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 2**32),
    n=sizes,
    m=sizes,
    levels=st.sampled_from([1, 3, 10**9]),
    weights=st.sampled_from(list(WEIGHTS)),
)
def test_any_cost_matrix_agrees_with_pot(seed, n, m, levels, weights):
    rng = np.random.default_rng(seed)
    costs = rng.integers(0, levels, (n, m)) - levels / 3
    a, b = (WEIGHTS[weights](rng, count) for count in (n, m))
    assert_optimal(transport.solve_matrix(costs, a, b), costs, a, b)


@pytest.mark.parametrize(("n", "m"), [(5, 960), (1, 1000), (2, 30_000), (1500, 1100)])
def test_lopsided_and_deeper_problems(n, m):
    rng = np.random.default_rng(n)
    x, y = rng.normal(size=(n, 4)), rng.normal(size=(m, 4))
    assert_optimal(transport.solve(x, y), cdist(x, y, "sqeuclidean"))


@pytest.mark.parametrize("noise", [0, 1e-15, 1e-9])
def test_a_cloud_and_its_shuffled_copy(noise):
    rng = np.random.default_rng(0)
    x, order = rng.normal(size=(900, 3)), rng.permutation(900)
    plan = transport.solve(x[order] + noise * rng.normal(size=x.shape), x)
    np.testing.assert_array_equal(plan.matrix.indices, order)


def test_over_two_billion_pairs_match_a_known_map():
    x = np.random.default_rng(0).random((50_000, 2))
    plan = transport.solve(x, x + x**3)  # the gradient of a convex function
    np.testing.assert_array_equal(plan.matrix.indices, np.arange(len(x)))


def test_many_equal_points_stay_sparse():
    plan = transport.solve(np.zeros((50_000, 2)), np.ones((40_000, 2)))
    assert plan.cost == pytest.approx(2)
    assert plan.matrix.nnz < 90_000


@pytest.mark.parametrize("count", [60, 700])
@pytest.mark.parametrize("distance", [1e4, 1e7, 1e10, 1e13, 1e40])
def test_an_outlier_spoils_nobody_else(count, distance):
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(2, count, 3))
    x[0] = distance
    try:
        partners = transport.solve(x, y).matrix.indices
    except SolverError as error:
        assert distance > 1e10
        assert "outlier" in str(error)
        return
    assert partners[0] == y.sum(axis=1).argmax()
    others = np.delete(np.arange(count), partners[0])
    expected = linear_sum_assignment(cdist(x[1:], y[others], "sqeuclidean"))[1]
    np.testing.assert_array_equal(partners[1:], others[expected])


@pytest.mark.parametrize("count", [60, 700])
def test_a_huge_shift_changes_no_partner(count):
    x, y = np.random.default_rng(2).integers(0, 2**20, (2, count, 3)) / 2**20
    expected = linear_sum_assignment(cdist(x, y, "sqeuclidean"))[1]
    np.testing.assert_array_equal(transport.solve(x, y + 2**30).matrix.indices, expected)
    np.testing.assert_array_equal(transport.solve(x - 2**30, y - 2**30).matrix.indices, expected)


def test_far_clusters_are_each_matched_exactly():
    x, y = np.random.default_rng(3).normal(size=(2, 2, 400, 5))
    offsets = np.array([0, 1e6])[:, None, None]
    plan = transport.solve(np.concatenate(x + offsets), np.concatenate(y + offsets))
    expected = [
        linear_sum_assignment(cdist(x[k], y[k], "sqeuclidean"))[1] + 400 * k for k in (0, 1)
    ]
    np.testing.assert_array_equal(plan.matrix.indices, np.concatenate(expected))


def test_forbidden_pairs_as_huge_costs():
    rng = np.random.default_rng(4)
    costs, forbidden = rng.random((300, 300)), rng.random((300, 300)) < 0.6
    expected = linear_sum_assignment(np.where(forbidden, np.inf, costs))[1]
    plan = transport.solve_matrix(np.where(forbidden, 1e18, costs))
    np.testing.assert_array_equal(plan.matrix.indices, expected)


def test_untidy_weights_give_the_clean_plan():
    rng = np.random.default_rng(5)
    x, y, weights = rng.normal(size=(300, 2)), rng.normal(size=(200, 2)), rng.random(300)
    weights[:20] = 0
    clean = transport.solve(x, y, weights).matrix
    single = transport.solve(x, y, weights.astype(np.float32), np.full(200, 0.005, np.float32))
    assert abs(single.matrix - clean).max() < 1e-7
    weights[:10] = 1e-300
    assert abs(transport.solve(x, y, weights).matrix - clean).max() == 0


def test_threads_change_nothing_even_with_ties():
    x, y = np.random.default_rng(6).integers(0, 3, (2, 3000, 9))
    one, *others = (transport.solve(x, y, n_jobs=jobs).matrix for jobs in (1, 2, 5))
    assert all((one != other).nnz == 0 for other in others)


def test_inputs_are_left_alone():
    x = np.asfortranarray(np.random.default_rng(7).normal(size=(200, 3)), np.float32)
    x.flags.writeable = False
    assert transport.solve(x, x[::-1]).cost == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x_weights": [1, 1]}, "`x_weights` has shape"),
        ({"y_weights": [1, -1]}, "`y_weights` is negative"),
        ({"y_weights": [1, np.nan]}, "`y_weights` has 1 NaN"),
        ({"x_weights": [0, 0, 0]}, "`x_weights` is all zero"),
        ({"x": [[0, np.inf]]}, "`x` has 1 NaN or infinite"),
        ({"y": [[0, 1e200]]}, "`y` has values over"),
        ({"y": [["a", "b"]]}, "`y` must be an array of real numbers"),
        ({"y": [[1j, 0]]}, "`y` must be an array of real numbers"),
        ({"y": np.empty((0, 2))}, "`y` has shape"),
        ({"y": [[1, 2, 3]]}, "`x` has 2 columns and `y` has 3"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        transport.solve(**{"x": np.zeros((3, 2)), "y": np.ones((2, 2))} | arguments)


def test_an_unfinished_solve_raises(monkeypatch):
    monkeypatch.setattr(rounds, "MOST_ROUNDS", 1)
    rng = np.random.default_rng(8)
    with pytest.raises(SolverError, match="returns none"):
        transport.solve(rng.lognormal(size=(2000, 8)), rng.normal(size=(1500, 8)))
