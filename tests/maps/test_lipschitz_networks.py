"""The thesis's estimator: its networks, its projections and algorithm 1."""

import numpy as np
import ot
import pytest
import torch

from benchmarks import true_maps
from mutatis.maps import LipschitzMap
from mutatis.maps.clouds import Cloud
from mutatis.maps.lipschitz import training as training_module
from mutatis.maps.lipschitz.guides import Guide
from mutatis.maps.lipschitz.inversion import invert
from mutatis.maps.lipschitz.networks import Generator, Network, group_sort
from mutatis.maps.lipschitz.potential import _initial
from mutatis.maps.lipschitz.training import Learner, Training
from mutatis.maps.lipschitz.workbench import Workbench

SLACK = 1 + 1e-4  # networks train in single precision


@pytest.fixture
def bench():
    bench = Workbench("cpu", np.random.default_rng(0), lambda detail: None)
    with bench.training():
        yield bench


def wild_network(rng, d=3):
    zero = Network.initial(d, d, 1.0, rng)
    return Network(*([rng.normal(size=array.shape) for array in arrays] for arrays in zero))


def steepest(function, d, order):
    """The largest finite difference, over near and far pairs."""
    rng = np.random.default_rng(1)
    points = rng.normal(size=(300, d))
    moves = rng.normal(size=(300, d)) * np.geomspace(1e-4, 3, 300)[:, None]
    rises = np.linalg.norm(function(points + moves) - function(points), order, axis=1)
    return (rises / np.linalg.norm(moves, axis=1)).max()


def assert_bounded(learner):
    network = learner.arrays()
    first, *others = network.weights
    assert np.linalg.norm(first, axis=1).max() <= SLACK
    assert max(np.linalg.norm(weights, np.inf) for weights in others) <= SLACK
    assert (
        max(np.abs(offsets).max() for offsets in network.offsets) <= learner.largest_offset * SLACK
    )
    assert steepest(network, first.shape[1], np.inf) <= SLACK


def test_group_sort_orders_each_pair():
    units = np.random.default_rng(0).normal(size=(80, 5))
    expected = -np.sort(-units.reshape(2, 40, 5), axis=0).reshape(80, 5)
    np.testing.assert_allclose(group_sort(units, np), expected, atol=1e-15)


def test_three_layers_of_80_give_the_same_in_numpy_and_torch(bench):
    learner, points = Learner(wild_network(bench.rng), 10, bench), bench.rng.normal(size=(9, 3))
    assert [w.shape for w in learner.arrays().weights] == [(80, 3), (80, 80), (80, 80), (3, 80)]
    on_device = Generator(learner.network, 3.0, True)(bench.tensor(points), torch)
    expected = Generator(learner.arrays(), 3.0, True)(points)
    np.testing.assert_allclose(bench.array(on_device), expected, atol=1e-5)


def test_the_projection_is_the_nearest_point_of_the_ball(bench):
    before = wild_network(bench.rng)
    before.weights[1][0] /= 1000
    after = Learner(before, 0.5, bench).arrays()
    outside = before.weights[1][1:]
    expected = np.sign(outside) * ot.utils.proj_simplex(np.abs(outside).T).T
    np.testing.assert_allclose(after.weights[1][1:], expected, atol=1e-5)
    np.testing.assert_allclose(after.weights[1][0], before.weights[1][0], rtol=1e-6)
    np.testing.assert_allclose(after.offsets[0], before.offsets[0].clip(-0.5, 0.5), rtol=1e-6)


def test_the_generator_is_scaled_and_projected_on_the_ball(bench):
    network = Learner(wild_network(bench.rng), 0.1, bench).arrays()
    points = bench.rng.normal(size=(200, 3)) * np.geomspace(0.01, 1000, 200)[:, None]
    scaled = 4 * network(points)
    lengths = np.linalg.norm(scaled, axis=1, keepdims=True)
    assert lengths.min() < 4 < lengths.max()
    expected = np.where(lengths > 4, 4 * scaled / lengths, scaled)
    np.testing.assert_allclose(Generator(network, 4.0, False)(points), expected)


@pytest.mark.parametrize("rate", [1e-3, 10.0], ids=["usual steps", "huge steps"])
def test_the_bound_holds_after_every_step(bench, monkeypatch, rate):
    for name, value in ("_ADAM_RATE", rate), ("_IMITATION_RATE", rate), ("_FIRST_CRITIC_STEPS", 5):
        monkeypatch.setattr(training_module, name, value)
    checked, step = [], Learner.step

    def checked_step(learner, loss):
        step(learner, loss)
        assert_bounded(learner)
        checked.append(learner)

    monkeypatch.setattr(Learner, "step", checked_step)
    x, y = (Cloud(scale * bench.rng.normal(size=(200, 3)), np.ones(200)) for scale in (1, 20))
    training = Training(x, y, bench, lipschitz=2.0, displaces=False)
    for stage in (
        training.imitate(Guide("steep", x, 20 * x.points), 10),
        training.compete([30] * 10),
    ):
        for _ in stage:
            assert steepest(training.snapshot(), 3, 2) <= 2 * np.sqrt(3) * SLACK
    assert checked.count(training.learner) == 20 and checked.count(training.critic) == 50


@pytest.mark.parametrize(("penalty", "expected"), [(0.5, 0.25), (30, 1.0)])
def test_algorithm_1_trades_the_cost_against_the_critic(penalty, expected):
    """For a unit shift, s^2 + lambda |1 - s| is least at s = min(lambda / 2, 1)."""
    x, y = np.random.default_rng(0).uniform(-0.8, -0.2, (2, 1000, 1))
    shifts = []
    LipschitzMap("plain", penalty=penalty, steps=70).fit(
        x, y + 1, callback=lambda fitted: shifts.append((fitted.transform(x) - x).mean())
    )
    assert len(shifts) == 70
    assert np.mean(shifts[-30:]) == pytest.approx(expected, abs=0.1)


def test_the_potentials_gradient_is_autograds(bench):
    potential, points = _initial(4, bench)[0], bench.parameter(bench.rng.normal(size=(20, 4)))
    potential = potential._replace(root=potential.root + bench.tensor(bench.rng.random((4, 4))))
    (expected,) = torch.autograd.grad(potential.value(points, torch).sum(), points)
    torch.testing.assert_close(potential.frozen().gradient(points.detach()), expected)


def test_inversion_crosses_flats_and_cliffs():
    def function(points):
        return 0.05 * points + np.tanh(30 * points)

    points = np.random.default_rng(0).normal(size=(500, 2))
    assert np.quantile(np.abs(invert(function, function(points)) - points), 0.95) < 1e-3


@pytest.mark.parametrize("make", (true_maps.THESIS | true_maps.NONLINEAR).values())
def test_the_true_maps_are_gradients_of_convex_functions(make):
    rng = np.random.default_rng(0)
    true_map, steps = make(5, rng), 1e-5 * np.eye(5)
    for point in rng.normal(size=(20, 5)):
        jacobian = (true_map(point + steps) - true_map(point - steps)) / 2e-5
        np.testing.assert_allclose(jacobian, jacobian.T, atol=1e-6)
        assert np.linalg.eigvalsh(jacobian)[0] > 0
