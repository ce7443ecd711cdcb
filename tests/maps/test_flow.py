import copy

import numpy as np
import pytest

import mutatis
from mutatis import InputError, maps, transport
from mutatis.maps.flow.dynamics import Dynamics
from mutatis.pairwise.hardware import Hardware

QUICK = {"held_out": 0, "sigma": 0.5}


def bend(x):
    return x * [1, 0.3] + [2, 0] + [0, 0.6] * x[:, :1] ** 2


def banana(seed, n):
    x, y = np.random.default_rng(seed).normal(size=(2, n, 2))
    return x, bend(y)


def gap(x, y):
    return transport.sinkhorn_divergence(x, y, epsilon=0.05, tolerance=1e-3)


def misfit(loss, x, y):
    return transport.GaussianMMD(y, bandwidth=0.25).value(x) if loss == "mmd" else gap(x, y)


@pytest.fixture(scope="module")
def flow():
    return maps.FlowMap().fit(*banana(0, 500))


@pytest.mark.parametrize("geodesic", [True, False])
@pytest.mark.parametrize("d", [2, 11])
def test_the_adjoint_is_the_derivative_of_the_discrete_flow(geodesic, d):
    rng, dynamics = np.random.default_rng(0), Dynamics(3, geodesic, Hardware(), np.float64, -60)
    positions, weights = rng.normal(size=(2, 30, d)) / d
    momenta, nudge = rng.normal(size=(2, 1 if geodesic else 3, 10, d)) / d

    def objective(momenta):
        path = dynamics.run(positions, momenta)
        return np.vdot(path.end, weights) + 0.7 * path.energy

    change = (objective(momenta + 1e-6 * nudge) - objective(momenta - 1e-6 * nudge)) / 2e-6
    gradient = dynamics.gradient(dynamics.run(positions, momenta), weights, 0.7)
    assert np.vdot(gradient, nudge) == pytest.approx(change, rel=1e-6)


def test_new_points_land_on_the_target_and_the_diagnostic_agrees(flow):
    x, y = banana(1, 1500)
    linear = maps.GaussianMap().fit(*banana(0, 500))
    assert gap(flow.transform(x), y) < gap(linear.transform(x), y) / 4
    assert flow.diagnostic_.fits
    assert not linear.diagnose(x, y).fits


@pytest.mark.parametrize("time", [0.0, 0.37, 0.8, 1.0])
def test_the_jacobian_is_positive_and_the_inverse_returns(flow, time):
    grid = np.random.default_rng(0).uniform(-4, 4, (2000, 2))
    here, *nudged = (flow.transform(grid + step, time) for step in ([0, 0], [1e-6, 0], [0, 1e-6]))
    assert (np.linalg.det(np.stack(nudged, axis=1) - here[:, None]) > 0).all()
    np.testing.assert_allclose(flow.inverse_transform(here, time), grid, atol=1e-7)


def test_time_runs_without_jumps_from_the_identity(flow):
    x = banana(1, 50)[0]
    path = np.array([flow.transform(x, time) for time in np.linspace(0, 1, 101)])
    strides = np.linalg.norm(np.diff(path, axis=0), axis=2).mean(axis=1)
    np.testing.assert_array_equal(path[0], x)
    assert strides.max() < 2 * strides.mean()


def test_a_violent_fit_takes_more_steps_rather_than_fold():
    x, y = np.random.default_rng(2).normal(size=(2, 200, 1))
    hard = maps.FlowMap(
        **QUICK, steps=1, start="identity", multiscale=False, regularization=1e-8, max_iter=12
    )
    line = np.linspace(-5, 5, 5000)
    assert (np.diff(hard.fit(x, y / 10 + 2 * np.sign(y)).transform(line)) > 0).all()


def test_kinetic_energy_is_conserved_to_second_order():
    drifts = []
    for steps in 8, 32:
        fitted = maps.FlowMap(sigma=1.5, steps=steps, held_out=0, multiscale=False, max_iter=8)
        (energies,) = fitted.fit(*banana(0, 150)).kinetic_energies()
        drifts.append(np.ptp(energies) / energies.mean())
    assert drifts[1] < min(1e-3, drifts[0] / 8)


def test_the_held_out_loss_falls_as_the_sample_grows():
    rng = np.random.default_rng(99)
    new = rng.uniform(-2, 2, (600, 2))  # the theorem is about bounded supports

    def held_out_loss(count):
        x, y = rng.uniform(-2, 2, (2, count, 2))
        return gap(maps.FlowMap(**QUICK).fit(x, bend(y)).transform(new), bend(new))

    small, middle, large = (np.mean([held_out_loss(n) for _ in range(3)]) for n in (25, 120, 600))
    assert small > 2 * middle > 4 * large


@pytest.mark.parametrize("method", ["shooting", "momenta"])
@pytest.mark.parametrize("loss", ["sinkhorn", "entropic", "mmd"])
def test_each_loss_and_method_registers(loss, method):
    x, y = banana(3, 200)
    fitted = maps.FlowMap(**QUICK, loss=loss, method=method, max_iter=15).fit(x, y)
    linear = maps.GaussianMap().fit(x, y)
    assert misfit(loss, fitted.transform(x), y) < misfit(loss, linear.transform(x), y) / 4


def test_the_biased_cost_shrinks_and_the_divergence_does_not():
    x, y = banana(4, 200)
    biased, fair = (
        maps.FlowMap(sigma=2.0, held_out=0, loss=loss, epsilon=2.0).fit(x, y).transform(x)
        for loss in ("entropic", "sinkhorn")
    )
    assert biased.var(axis=0).sum() < 0.6 * y.var(axis=0).sum()
    assert fair.var(axis=0).sum() == pytest.approx(y.var(axis=0).sum(), rel=0.1)


def test_going_from_wide_to_narrow_frees_a_narrow_kernel():
    x, y = banana(5, 150)
    options = {"sigma": 0.1, "start": "identity", "held_out": 0, "max_iter": 8}
    freed, trapped = (maps.FlowMap(**options, multiscale=wide).fit(x, y) for wide in (True, False))
    new_x, new_y = banana(6, 600)
    assert gap(freed.transform(new_x), new_y) < gap(trapped.transform(new_x), new_y) / 5


def test_a_warm_start_goes_on_with_another_loss_method_or_width():
    x, y = banana(7, 150)
    rough = maps.FlowMap(**QUICK, max_iter=1, warm_start=True).fit(x, y)
    for change in {"loss": "mmd"}, {"method": "momenta"}, {"sigma": 0.25}:
        better = copy.deepcopy(rough).set_params(max_iter=15, **change).fit(x, y)
        after, before = (misfit(better.loss, each.transform(x), y) for each in (better, rough))
        assert after < 0.8 * before
    same = copy.deepcopy(rough).set_params(max_iter=0).fit(x, y)
    np.testing.assert_allclose(same.transform(x), rough.transform(x), atol=1e-6)


def test_defaults_follow_the_scale_and_place_of_the_data():
    x, y = banana(8, 150)
    plain = maps.FlowMap().fit(x, y).transform(x)
    far = maps.FlowMap().fit(2.0**20 * x + 2.0**30, 2.0**-10 * y).transform(2.0**20 * x + 2.0**30)
    assert np.sqrt(np.mean((2.0**10 * far - plain) ** 2)) < 0.05


def test_a_wild_target_does_not_spoil_the_rest():
    x, y = banana(10, 200)
    plain, spoilt = (maps.FlowMap(**QUICK).fit(x, t) for t in (y, np.vstack([y, [1e4, 0]])))
    np.testing.assert_allclose(spoilt.transform(x), plain.transform(x))


def test_it_bends_in_eleven_dimensions():
    x, y, new_x, new_y = np.random.default_rng(9).normal(size=(4, 600, 11)) * ([1, 1] + [0.2] * 9)
    for side in y, new_y:
        side[:, 1] = 0.3 * side[:, 1] + 0.6 * side[:, 0] ** 2
    linear, bent = (
        kind.fit(x, y).transform(new_x) for kind in (maps.GaussianMap(), maps.FlowMap())
    )
    loss = transport.SinkhornDivergence(new_y, epsilon=1.0)
    assert loss.value(bent) < loss.value(linear) / 2


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([[1, 2]], [[3, 4]]),
        ([[0, 0], [1, 0]], [[5, 5], [5, 7], [6, 6]]),
        (np.ones((60, 2)), np.ones((60, 2))),
        (np.arange(120).reshape(60, 2) % 3, np.zeros((60, 2))),
        (np.arange(120).reshape(60, 2) * [1, 0], np.arange(120).reshape(60, 2) % 7),
    ],
)
def test_tiny_flat_and_tied_clouds(x, y):
    fitted = maps.FlowMap(max_iter=10).fit(x, y)
    moved = fitted.transform(x)
    np.testing.assert_allclose(moved.mean(axis=0), np.mean(y, axis=0), atol=0.2)
    np.testing.assert_allclose(fitted.inverse_transform(moved), x, atol=1e-4)


@pytest.mark.parametrize(
    "bad",
    [
        {"loss": "l2"},
        {"sigma": 0},
        {"steps": 0.5},
        {"held_out": 1},
        {"bandwidth": 1},
        {"spacing": -1},
    ],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        maps.FlowMap(**bad).fit([0, 1], [1, 2])


def test_a_time_outside_the_flow_is_refused(flow):
    with pytest.raises(InputError, match="from 0 to 1"):
        flow.transform([[0, 0]], 1.5)


def test_a_saved_flow_is_the_same_flow(flow, tmp_path):
    mutatis.save(flow, tmp_path / "flow.mutatis")
    loaded, x = mutatis.load(tmp_path / "flow.mutatis"), banana(1, 20)[0]
    np.testing.assert_array_equal(loaded.transform(x, 0.6), flow.transform(x, 0.6))
    assert loaded.diagnostic_ == flow.diagnostic_


@pytest.mark.parametrize("sigma", [1e-12, 1e12])
def test_a_width_in_another_unit_is_refused(sigma):
    with pytest.raises(InputError, match="own unit"):
        maps.FlowMap(sigma=sigma).fit(*np.random.default_rng(0).normal(size=(2, 40, 2)))
