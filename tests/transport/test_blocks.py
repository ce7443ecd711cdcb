import numpy as np
import ot
import pytest
from scipy.spatial.distance import cdist

from mutatis.errors import InputError
from mutatis.transport import solve_in_blocks


def clouds(n=500, m=700, d=3):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, d)), rng.normal(1, 2, (m, d)), rng.random(n), rng.random(m)


def optimum(x, y, a, b):
    return ot.emd2(a / a.sum(), b / b.sum(), cdist(x, y, "sqeuclidean"))


@pytest.mark.parametrize("shape", [(500, 700, 3), (3, 2000, 2), (300, 300, 20)])
@pytest.mark.parametrize("trouble", ["none", "ties", "zero weights", "one heavy point"])
def test_the_plan_has_both_marginals_and_its_stated_cost(shape, trouble):
    x, y, a, b = clouds(*shape)
    if trouble == "ties":
        x, y = x.round(), np.zeros_like(y)
    elif trouble == "zero weights":
        b[::3] = 0
    elif trouble == "one heavy point":
        a[0] = 1e6
    plan = solve_in_blocks(x, y, a, b, block_size=40)
    assert plan.blocks > 1
    np.testing.assert_allclose(plan.matrix.sum(axis=1), a / a.sum(), atol=1e-15)
    np.testing.assert_allclose(plan.matrix.sum(axis=0), b / b.sum(), atol=1e-15)
    assert plan.cost == pytest.approx((plan.matrix.toarray() * cdist(x, y, "sqeuclidean")).sum())
    assert plan.cost >= optimum(x, y, a, b) * (1 - 1e-9)


def test_one_block_is_optimal_and_several_are_near():
    problem = clouds()
    whole, cut = solve_in_blocks(*problem), solve_in_blocks(*problem, block_size=100)
    assert whole.blocks == 1
    assert whole.cost == pytest.approx(optimum(*problem))
    assert whole.cost < cut.cost < 1.05 * whole.cost


def test_a_shifted_cloud_is_matched_point_by_point():
    x = clouds()[0]
    plan = solve_in_blocks(x, x + 5, block_size=20)
    np.testing.assert_allclose(plan.matrix.toarray(), np.eye(len(x)) / len(x))


@pytest.mark.parametrize("sizes", [(500, 700), (400, 400)])
def test_the_order_of_rows_and_sides_and_the_threads_change_nothing(sizes):
    x, y, a, b = clouds(*sizes)
    plan = solve_in_blocks(x, y, a, b, block_size=50, n_jobs=1).matrix.toarray()
    swapped = solve_in_blocks(y, x, b, a, block_size=50, n_jobs=3).matrix.toarray()
    np.testing.assert_array_equal(swapped.T, plan)
    backwards = solve_in_blocks(x[::-1], y[::-1], a[::-1], b[::-1], block_size=50).matrix.toarray()
    np.testing.assert_allclose(backwards[::-1, ::-1], plan, atol=1e-15)


@pytest.mark.parametrize("size", [0, 7, 100.5, None])
def test_a_bad_block_size_is_refused(size):
    with pytest.raises(InputError, match="block_size"):
        solve_in_blocks(*clouds(), block_size=size)
