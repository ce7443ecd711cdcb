"""The estimator as a user meets it."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import mutatis
from benchmarks import true_maps
from examples import lipschitz as example
from mutatis import InputError, progress
from mutatis.maps import GaussianMap, LipschitzMap
from mutatis.maps.lipschitz.recipes import Recipe

SMALL = true_maps.problem("exponential", 2, 1500)


@pytest.fixture(scope="module")
def fitted():
    return LipschitzMap().fit(SMALL.x, SMALL.y)


def test_the_thesiss_hardest_map_is_within_half_a_percent():
    problem = true_maps.problem("signed square", 3, seed=7)
    fitted = LipschitzMap().fit(problem.x, problem.y)
    assert problem.error(fitted.transform) < 0.5
    assert fitted.guide_ == "plan" and fitted.diagnostic_.fits


def test_in_eight_dimensions_it_halves_the_linear_maps_error():
    problem = true_maps.problem("ridges", 8, 1500)
    fitted, linear = (kind().fit(problem.x, problem.y) for kind in (LipschitzMap, GaussianMap))
    assert problem.error(fitted.transform) < problem.error(linear.transform) / 2
    assert fitted.guide_ == "potential"


def test_the_optimal_map_is_found_between_slanted_clouds():
    """Whitening each cloud apart would also carry one onto the other, but by another map."""
    x, other, new = np.random.default_rng(0).uniform(-1, 1, (3, 2000, 2)) @ [[1, 0.8], [0, 0.6]]

    def truth(points):
        return np.exp(points / 2) * [4, 1]

    problem = true_maps.Problem(x, truth(other), new, truth(new))
    assert problem.error(LipschitzMap().fit(problem.x, problem.y).transform) < 1


@pytest.mark.parametrize(("before", "after"), [(1e-9, 1e-9), (1e-3, 1e12)])
def test_any_scale_gives_the_same_map(fitted, before, after):
    scaled = LipschitzMap().fit(before * (SMALL.x + 50), after * (SMALL.y - 9))
    error = SMALL.error(lambda new: scaled.transform(before * (new + 50)) / after + 9)
    assert error == pytest.approx(SMALL.error(fitted.transform), abs=0.1) and error < 1


def test_either_direction(fitted):
    back = true_maps.Problem(SMALL.y, SMALL.x, SMALL.truth, SMALL.new)
    assert back.error(fitted.inverse_transform) < 1
    assert back.error(LipschitzMap().fit(back.x, back.y).transform) < 1
    alone, together = (fitted.inverse_transform(back.new[:count]) for count in (1, 50))
    np.testing.assert_allclose(alone, together[:1], atol=1e-8)
    np.testing.assert_allclose(fitted.transform(together), back.new[:50], atol=1e-6)


def test_the_stated_bound_holds_in_the_users_units():
    rng = np.random.default_rng(0)
    for recipe in "auto", "plain":
        fitted = LipschitzMap(recipe, steps=5).fit(SMALL.x / 10, SMALL.y)
        a, b = rng.normal(size=(2, 2000, 2)) / 10
        rises = np.linalg.norm(fitted.transform(a) - fitted.transform(b), axis=1)
        assert 0 < (rises / np.linalg.norm(a - b, axis=1)).max() <= fitted.bound_
    assert fitted.bound_ == pytest.approx(2 * np.sqrt(2))


@pytest.mark.parametrize("d", [2, 6])
def test_a_target_in_pieces_is_reported(d):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 700, d))
    y[:, 0] += rng.choice([-7, 7], 700)
    diagnostic = LipschitzMap(steps=2).fit(x, y).diagnostic_
    assert not diagnostic.fits and "separate pieces" in str(diagnostic)


def test_without_a_guide_the_critic_improves_on_the_start():
    x, y = np.random.default_rng(0).normal(size=(2, 3000, 1))
    fitted = LipschitzMap(["gaussian", "bound", "schedule", "stop"], steps=80).fit(x, np.exp(y))
    problem = true_maps.Problem(x, np.exp(y), x, np.exp(x))
    assert fitted.guide_ is None and fitted.n_adversarial_steps_ > 0
    assert problem.error(fitted.transform) < problem.error(
        GaussianMap().fit(x, np.exp(y)).transform
    )


def test_the_schedule_rises_to_the_penalty():
    assert Recipe.read(["schedule"], None, 100, 3).penalties() == pytest.approx([10, 10**1.5, 100])
    assert Recipe.read("plain", None, 100, 3).penalties() == [100] * 3


@pytest.mark.parametrize("d", [2, 8])
def test_an_affine_truth_gets_the_gaussian_map(d):
    x, y, new = np.random.default_rng(1).normal(size=(3, 600, d))
    ours, linear = (kind().fit(x, 2 * y + 1).transform(new) for kind in (LipschitzMap, GaussianMap))
    np.testing.assert_allclose(ours, linear, atol=1e-6)


def test_weights_shape_the_target():
    x = y = np.linspace(0, 1, 1500)
    fitted, ranks = LipschitzMap().fit(x, y, y_weights=y), np.linspace(0.05, 0.95, 19)
    np.testing.assert_allclose(fitted.transform(ranks), np.sqrt(ranks), atol=0.04)


@pytest.mark.parametrize(
    ("n", "m", "d"), [(1, 1, 2), (2, 2, 3), (2, 500, 3), (20, 30, 8), (49, 49, 2)]
)
def test_few_points_get_a_tame_affine_map(n, m, d):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(n, d)), rng.normal(3, size=(m, d))
    fitted = LipschitzMap().fit(x, y)
    assert fitted.diagnostic_ is None and fitted.bound_ < 3
    np.testing.assert_allclose(fitted.transform(x).mean(axis=0), y.mean(axis=0))


AWKWARD = {
    "ties": lambda x, y: (x.round(), np.exp(y).round()),
    "constant in both": lambda x, y: (x * [1, 0] + 0.1, np.exp(y) * [1, 0] + 0.7),
    "constant in the source": lambda x, y: (x * [1, 0] + 0.1, y),
    "constant in the target": lambda x, y: (x, y * [1, 0] + 0.1),
    "all constant": lambda x, y: (0 * x + 0.1, 0 * y + 0.7),
    "copied": lambda x, y: (x[:, [0, 0]], np.exp(y[:, [0, 0]])),
}


@pytest.mark.parametrize("spoil", AWKWARD.values(), ids=AWKWARD)
def test_awkward_columns_stay_near_the_target(spoil):
    x, y = spoil(*np.random.default_rng(0).normal(size=(2, 200, 2)))
    fitted = LipschitzMap(steps=0).fit(x, y)
    assert (np.abs(fitted.transform(x).mean(0) - y.mean(0)) < 0.25 * y.std(0) + 1e-3).all()
    assert np.abs(fitted.transform(x + 0.01) - fitted.transform(x)).max() < 1


def test_the_seed_alone_decides_and_torch_is_left_as_it_was(fitted):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    with torch.inference_mode(), torch.autocast("cpu"):
        again = clone(fitted).fit(SMALL.x, SMALL.y)
    assert torch.equal(state, torch.get_rng_state()) and torch.get_num_threads() == threads
    np.testing.assert_array_equal(again.transform(SMALL.new), fitted.transform(SMALL.new))
    other = LipschitzMap(random_state=1).fit(SMALL.x, SMALL.y)
    assert not np.array_equal(other.transform(SMALL.new), fitted.transform(SMALL.new))


def test_progress_is_shown_unless_refused(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "LOG_SECONDS", 0)
    for wanted in True, False:
        LipschitzMap("plain", steps=1, progress=wanted).fit(SMALL.x, SMALL.y)
        assert ("against the critic, step 1" in capsys.readouterr().err) == wanted


def test_an_interrupted_fit_leaves_no_map(fitted):
    def interrupt(_):
        raise KeyboardInterrupt

    copy = pickle.loads(pickle.dumps(fitted))
    with pytest.raises(KeyboardInterrupt):
        copy.fit(SMALL.y, SMALL.x, callback=interrupt)
    with pytest.raises(NotFittedError):
        copy.transform(SMALL.new)
    with pytest.raises(NotFittedError):
        _ = copy.bound_


WITHOUT_TORCH = """
import sys

class Absent:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent())
import mutatis
from mutatis.maps import LipschitzMap

opened = mutatis.load(sys.argv[1])
print(opened.transform([[0.3, -0.2]]).tolist(), opened.diagnostic_)
try:
    LipschitzMap().fit([0, 1], [2, 3])
except ImportError as error:
    print(error)
"""


def test_a_saved_map_works_without_torch_and_fit_says_what_to_install(fitted, tmp_path):
    mutatis.save(fitted, path := tmp_path / "map.mutatis")
    said = subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH, path], text=True)
    assert f"{fitted.transform([[0.3, -0.2]]).tolist()} {fitted.diagnostic_}" in said
    assert "mutatis[neural]" in said


@pytest.mark.parametrize(
    "setting",
    [
        {"recipe": "best"},
        {"recipe": ["plan", "magic"]},
        {"lipschitz": 0},
        {"penalty": np.nan},
        {"steps": 1.5},
        {"device": "cuda:99"},
        {"device": "abacus"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        LipschitzMap(**setting).fit(SMALL.x, SMALL.y)


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(InputError, match="2,001 columns"):
        LipschitzMap().fit(*np.zeros((2, 3, 2001)))
    with pytest.raises(InputError, match="Rescale"):
        LipschitzMap("plain").fit(1e20 * SMALL.x, SMALL.y)


def test_the_example_draws_the_three_figures(tmp_path, capsys):
    example.main(["--out", str(tmp_path), "--points", "100", "--steps", "10"])
    assert sorted(path.name for path in tmp_path.iterdir()) == [f"figure-3.{k}.png" for k in "123"]
    assert capsys.readouterr().out.count("Error of") == 4
