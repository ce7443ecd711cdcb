import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import energy_distance, ortho_group

from mutatis import InputError, maps
from mutatis.maps.clouds import Cloud
from mutatis.maps.diagnostic import compare


def cloud(points):
    return Cloud(points, np.ones(len(points)))


def pieces(rng, n, d):
    points = rng.normal(size=(n, d))
    points[:, 0] += rng.choice([-6, 6], n)
    return points


SAMPLERS = {
    "normal": lambda rng: rng.normal(size=(150, 5)),
    "square": lambda rng: rng.random((150, 2)),
    "heavy tails": lambda rng: rng.lognormal(size=(150, 2)),
    "lattice": lambda rng: rng.integers(3, size=(150, 2)).astype(float),
    "pieces": lambda rng: pieces(rng, 150, 3),
}


def test_the_distance_is_scipys_in_one_dimension():
    rng = np.random.default_rng(0)
    moved, target = (Cloud(rng.normal(m, size=(80, 1)), rng.random(80)) for m in (0, 1))
    expected = energy_distance(
        moved.points[:, 0], target.points[:, 0], moved.weights, target.weights
    )
    spread = np.sqrt(target.covariance().item())
    assert compare(moved, target).distance == pytest.approx(expected**2 / spread)


def test_the_baseline_is_the_mean_distance_between_two_samples():
    def distance(a, b):
        return 2 * cdist(a, b).mean() - cdist(a, a).mean() - cdist(b, b).mean()

    rng = np.random.default_rng(1)
    expected = np.mean([distance(*rng.normal(size=(2, 100, 3))) for _ in range(300)])
    found = compare(*map(cloud, rng.normal(size=(2, 100, 3))))
    assert found.baseline == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("draw", SAMPLERS.values(), ids=SAMPLERS)
def test_two_samples_of_one_distribution_fit(draw):
    rng = np.random.default_rng(2)
    found = [compare(cloud(draw(rng)), cloud(draw(rng))) for _ in range(50)]
    assert sum(not one.fits for one in found) <= 3
    assert np.mean([one.ratio for one in found]) == pytest.approx(1, abs=0.3)


def test_many_points_in_many_dimensions_show_no_gap_by_chance():
    rng = np.random.default_rng(3)
    for _ in range(4):
        seen = tuple(map(cloud, rng.normal(size=(2, 10_000, 40))))
        assert not compare(*(c.take(np.arange(100)) for c in seen), seen=seen).too_many_strays


@pytest.mark.parametrize("spoil", [lambda x: x + 0.3, lambda x: 0.7 * x], ids=["shift", "shrink"])
def test_a_wrong_map_does_not_fit(spoil):
    moved, target = np.random.default_rng(4).normal(size=(2, 600, 3))
    found = compare(cloud(spoil(moved)), cloud(target))
    assert not found.fits and found.ratio > 2
    assert "does not fit" in str(found)


@pytest.mark.parametrize("d", [1, 2, 10])
def test_a_thin_trail_between_pieces_is_found_in_any_direction(d):
    rng = np.random.default_rng(5)
    moved, target = pieces(rng, 1000, d), pieces(rng, 1000, d)
    moved[:20, 0] = np.linspace(-1.5, 1.5, 20)
    turn = ortho_group.rvs(d, random_state=0) if d > 1 else np.eye(1)
    found = compare(cloud(moved @ turn), cloud(target @ turn))
    assert found.p_value > 0.01 and not found.fits
    assert "separate pieces" in str(found)


def test_seen_points_show_a_trail_that_few_held_out_points_miss():
    rng = np.random.default_rng(6)
    moved, target = pieces(rng, 3000, 2), pieces(rng, 3000, 2)
    moved[-15:, 0] = 0
    held_out = cloud(moved[:200]), cloud(target[:200])
    assert compare(*held_out).fits
    assert not compare(*held_out, seen=(cloud(moved), cloud(target))).fits


def test_a_few_points_far_from_every_target_are_found():
    moved, target = np.random.default_rng(7).random((2, 1000, 2))
    moved[:10] = 1.5
    assert compare(cloud(moved), cloud(target)).too_many_strays


def test_units_and_constant_columns_change_nothing():
    moved, target = np.random.default_rng(8).normal(size=(2, 200, 2))
    other = (
        np.column_stack([side * [1e6, 1e-2] + 5, np.full(200, 0.1)]) for side in (moved, target)
    )
    assert compare(*map(cloud, other))[:2] == pytest.approx(
        compare(cloud(moved), cloud(target))[:2]
    )
    assert compare(cloud(np.full((30, 2), 0.1 + 0.2)), cloud(np.full((70, 2), 0.3))).fits


def test_weights_count():
    rng = np.random.default_rng(9)
    wide, target = rng.uniform(0, 2, (800, 1)), cloud(rng.random((400, 1)))
    assert not compare(cloud(wide), target).fits
    assert compare(Cloud(wide, np.where(wide[:, 0] < 1, 1, 1e-9)), target).fits


def test_any_map_can_be_diagnosed_on_enough_points():
    x, y, new_x, new_y = np.random.default_rng(10).normal(size=(4, 500, 2))
    fitted = maps.GaussianMap().fit(x, np.exp(y))
    assert not fitted.diagnose(new_x, np.exp(new_y)).fits
    with pytest.raises(InputError, match="at least 10 points"):
        fitted.diagnose(new_x[:9], new_y)
