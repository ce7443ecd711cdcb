"""Models written by hand, against the thesis's examples and closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mutatis import InputError
from mutatis.causal.structural import SCM, Equation

NORMAL, UNIFORM = stats.norm(), stats.uniform()
COIN = Equation(noise=stats.bernoulli(0.5))


def with_coin(function, noise):
    return SCM(equations={"s": COIN, "x": Equation(function, noise)})


def chances(model, x, draws=1000):
    found = model.counterfactual_distribution(pd.DataFrame({"s": [0], "x": [x]}), {"s": 1}, draws)
    return dict(zip(found.worlds.x, found.weight, strict=True))


def test_the_structural_effect_of_section_1_4_3_is_alpha_plus_beta():
    model = SCM(
        equations={
            "y": Equation(lambda x, s, noise: x + 0.5 * s + noise, NORMAL),
            "x": Equation(lambda s, noise, alpha=2: alpha * s + noise, NORMAL),
            "s": COIN,
        }
    )
    women = model.sample(200, {"s": 0})
    assert (model.counterfactuals(women, {"s": 1}).y - women.y).to_numpy() == pytest.approx(2.5)
    direct = model.counterfactuals(women, {"s": 1, "x": women.x})
    assert (direct.y - women.y).to_numpy() == pytest.approx(0.5)


def test_intervening_is_not_conditioning_in_example_1_3_2():
    model = SCM(
        equations={
            "a": Equation(noise=NORMAL),
            "b": Equation(lambda a, noise: a + noise, NORMAL),
            "c": Equation(lambda a, b, noise: a + b + noise, NORMAL),
        }
    )
    assert model.sample(40_000).var().tolist() == pytest.approx([1, 2, 6], rel=0.03)
    assert model.sample(40_000, {"b": 0}).var().tolist() == pytest.approx([1, 0, 2], rel=0.03)


def test_noise_that_is_not_additive_is_inverted_in_example_2_4_3():
    def second(s, x, noise):
        return -(1 + s) * np.log((x - 3 * s) / (1 + s)) ** 2 * noise - s

    first = Equation(lambda s, noise: (1 + s) * noise + 3 * s, stats.expon())
    model = SCM(equations={"s": COIN, "x": first, "y": Equation(second, NORMAL)})
    rows = model.sample(200, {"s": 0})
    moved = model.counterfactuals(rows, {"s": 1})[["x", "y"]].to_numpy()
    assert moved == pytest.approx(2 * rows[["x", "y"]].to_numpy() + [3, -1], rel=1e-6)
    assert len(model.counterfactual_distribution(rows, {"s": 1}).row) == 200


def test_a_threshold_gives_a_distribution():
    model = with_coin(lambda s, noise: noise < 0.2 + 0.3 * s, UNIFORM)
    assert chances(model, True) == {True: 1}
    assert chances(model, False) == pytest.approx({True: 3 / 8, False: 5 / 8}, abs=0.002)


def test_a_count_keeps_its_quantile():
    model = with_coin(lambda s, noise: stats.poisson.ppf(noise, 1 + s), UNIFORM)
    edges = np.minimum(stats.poisson.cdf([-1, 0, 1], 2) / stats.poisson.pmf(0, 1), 1)
    assert chances(model, 0, 200) == pytest.approx(dict(enumerate(np.diff(edges))), abs=0.006)


def test_noise_that_is_listed_or_not_monotone():
    listed = with_coin(lambda s, noise: noise % (2 + s), {0: 0.1, 1: 0.2, 2: 0.3, 3: 0.4})
    assert chances(listed, 0) == pytest.approx({0: 0.25, 2: 0.75}, abs=0.002)
    text = with_coin(lambda s, noise: np.where(abs(noise) > 1 + s, "far", "near"), NORMAL)
    far = stats.norm.sf(2) / stats.norm.sf(1)
    assert chances(text, "far", 200) == pytest.approx({"far": far, "near": 1 - far}, abs=0.01)
    assert text.counterfactuals(pd.DataFrame({"s": [0], "x": "far"}), {"s": 1}).x[0] == "near"


def test_equations_mix_with_fitted_mechanisms_and_are_checked(convert):
    def pay(rise):
        return Equation(lambda a, noise: rise * (a == "M") + noise, NORMAL, parents=["the sex"])

    equations = {"the sex": Equation(noise={"F": 0.4, "M": 0.6}), "pay": pay(1.0)}
    table = SCM(equations=equations | {"tax": Equation(lambda pay: 0.3 * pay)}).sample(1000)
    model = SCM({"tax": "pay"}, {"pay": pay(1.0)}).fit(convert(table))
    moved = model.counterfactuals(convert(table), {"the sex": "M"})
    expected = table.tax + 0.3 * (table["the sex"] == "F")
    assert np.array(moved["tax"]) == pytest.approx(expected.to_numpy())
    assert SCM(equations=equations).check(table).failures == []
    wrong = SCM(equations=equations | {"pay": pay(2.0)}).check(table)
    assert {each.about for each in wrong.failures} == {"noise", "mechanism"}


@pytest.mark.parametrize(
    ("function", "x", "message"),
    [
        (lambda s, noise: s + noise**2, 1.5, "both rises and falls"),
        (lambda s, noise: (1 + s) * np.exp(noise), -1.0, "-1.0 in 'x', which no noise gives"),
        (lambda s, noise: noise if s else 0, 1.5, "use np.where"),
        (lambda z, noise: z + noise, 1.5, "no mechanism for 'z'"),
        (lambda s, noise: s / 2 + noise, 1, "Convert it to floats"),
        (lambda s: s, 1, "both an argument `noise`"),
    ],
)
def test_a_bad_equation_or_row_is_named(function, x, message):
    with pytest.raises(InputError, match=message):
        chances(with_coin(function, NORMAL), x)
