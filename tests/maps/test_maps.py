import numpy as np
import ot
import pytest
from scipy.stats import energy_distance

from mutatis import InputError, maps
from mutatis.maps.clouds import Cloud
from mutatis.maps.discrepancy import sliced_energies

ALL = [getattr(maps, name) for name in maps.__all__ if name != "PointMap"]


def normal(seed, d=4, n=1500):
    return np.random.default_rng(seed).normal(size=(3, n, d))


def bend(x):
    """The gradient of a convex function that acts on one half-space."""
    direction = np.ones(x.shape[1]) / np.sqrt(x.shape[1])
    return x + np.clip(x @ direction, 0, None)[:, None] * direction * 1.5


def test_the_gaussian_map_is_pots():
    x, y, new = normal(0)
    y = y @ np.random.default_rng(0).normal(size=(4, 4)) + 3
    expected = ot.da.LinearTransport(reg=0).fit(Xs=x, Xt=y).transform(new)
    np.testing.assert_allclose(maps.GaussianMap().fit(x, y).transform(new), expected, atol=1e-5)


def test_the_gaussian_map_copes_with_constant_copied_and_huge_columns():
    x, y, _ = normal(1)
    x, y = (np.column_stack([side * [1, 1e6, 1, 1], side[:, 0], np.ones(1500)]) for side in (x, y))
    moved = maps.GaussianMap().fit(x, 2 * y).transform(x)
    np.testing.assert_allclose(moved.std(axis=0), 2 * y.std(axis=0), rtol=1e-3, atol=1e-6)
    np.testing.assert_allclose(moved[:, 0], moved[:, 4], atol=1e-3)


@pytest.mark.parametrize("kind", ALL)
def test_inverse_batch_and_weights(kind):
    x, y, new = normal(2, d=2)
    fitted = kind().fit(x, bend(y))
    moved = fitted.transform(new)
    if kind is not maps.EntropicMap:  # its inverse is the map of the other direction
        np.testing.assert_allclose(fitted.inverse_transform(moved), new, atol=1e-3)
    np.testing.assert_allclose(fitted.transform(new[[7]]), moved[[7]], atol=1e-12)
    padded = kind().fit(np.vstack([x, 50 + x]), bend(y), x_weights=np.repeat([1, 0], 1500))
    np.testing.assert_allclose(padded.transform(new), moved, atol=1e-9)
    with pytest.raises(InputError, match="fitted on 2"):
        fitted.transform(np.zeros((1, 3)))


@pytest.mark.parametrize(
    ("truth", "names"),
    [
        (lambda x: x, {"identity"}),
        (lambda x: x + 1, {"shift"}),
        (lambda x: x * [0.5, 2, 0.6, 1.6] + 1, {"scale"}),
        (lambda x: np.exp(x / 2), {"axiswise", "quantile"}),
        (lambda x: x @ (np.eye(4) + 0.4), {"gaussian"}),
    ],
)
def test_the_simplest_true_map_is_chosen(truth, names):
    x, y, new = normal(3)
    fitted = maps.AutoMap().fit(x, truth(y))
    assert fitted.name_ in names
    assert np.sqrt(np.mean((fitted.transform(new) - truth(new)) ** 2)) < 0.12


@pytest.mark.parametrize("d", [2, 8])
def test_a_displacement_improves_on_every_plain_map(d):
    x, y, new = normal(4, d, 3000)
    fitted = [kind().fit(x, bend(y)) for kind in (maps.AutoMap, maps.GaussianMap, maps.QuantileMap)]
    auto, *plain = (np.mean((each.transform(new) - bend(new)) ** 2) for each in fitted)
    assert fitted[0].name_.endswith("displacement")
    assert auto < 0.7 * min(plain)


@pytest.mark.parametrize("reference", ["spherical", "gaussian"])
def test_reference_maps_commute_where_optimal_ones_do_not(reference):
    rng = np.random.default_rng(5)
    a, b, c = (side @ rng.normal(size=(4, 4)) for side in normal(5))

    def detour(make):
        through_b = make().fit(b, c).transform(make().fit(a, b).transform(a))
        return np.abs(through_b - make().fit(a, c).transform(a)).max()

    assert detour(lambda: maps.ReferenceMap(reference)) < 1e-8
    assert detour(maps.GaussianMap) > 0.1


def test_sliced_energy_is_scipys():
    x, y, weights = normal(6, d=2, n=200)
    a, b = Cloud(x, np.abs(weights[:, 0])), Cloud(y + 0.3, np.ones(200))
    expected = [energy_distance(x[:, k], y[:, k] + 0.3, a.weights) ** 2 for k in range(2)]
    np.testing.assert_allclose(sliced_energies(a, b, np.eye(2)), expected)


@pytest.mark.parametrize("kind", [maps.GaussianMap, maps.ScaleMap])
@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_affine_maps_join_clouds_of_very_different_sizes(kind, factor):
    x, y, _ = normal(7)
    expected = kind().fit(x, y).transform(x)
    np.testing.assert_allclose(kind().fit(x, factor * y).transform(x) / factor, expected, atol=1e-4)
