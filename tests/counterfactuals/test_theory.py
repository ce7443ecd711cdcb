"""What the thesis proves, in sections 2.4 and 2.5."""

import numpy as np
import pandas as pd
import pytest

import mutatis

N = 3000


def error_against(equations, noise):
    """Distance from transport's counterfactuals to the causal model's, which share the noise."""
    own, other = noise
    table = pd.DataFrame(np.vstack([equations(own, 0), equations(other, 1)])).add_prefix("x")
    model = mutatis.TransportCounterfactuals(group="s", scale="none")
    found = model.fit(table.assign(s=np.repeat([0, 1], N))).counterfactuals(
        table[:N].assign(s=0), 1
    )
    truth = equations(own, 1)
    return np.sqrt(
        ((found[table.columns].to_numpy() - truth) ** 2).mean() / truth.var(axis=0).mean()
    )


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_linear_additive_model_is_recovered(rng):
    mixing = np.linalg.inv(np.eye(3) - np.tril(np.full((3, 3), 0.6), -1))

    def equations(u, s):
        return (u + s * np.array([1.0, -0.5, 0.3])) @ mixing.T

    assert error_against(equations, rng.exponential(size=(2, N, 3))) < 0.06


def test_the_nonlinear_model_of_example_2_4_3_is_recovered(rng):
    def equations(u, s):
        alpha = 1 + s
        return np.column_stack(
            [alpha * u[:, 0] + 2 * s, -alpha * np.log(u[:, 0]) ** 2 * u[:, 1] - s]
        )

    assert error_against(equations, rng.uniform(0.3, 4, (2, N, 2))) < 0.08


def test_the_counterexample_2_4_4_is_not(rng):
    def equations(u, s):
        return np.column_stack([u[:, 0], s * u[:, 0] ** 2 + u[:, 1]])

    assert error_against(equations, rng.normal(size=(2, N, 2))) > 0.2


def test_counterfactual_fairness_implies_parity(rng):
    x = rng.normal(size=400)
    table = pd.DataFrame({"s": np.repeat([0, 1], 400), "x": np.append(x, x + 2)})
    found = mutatis.audit(table, group="s", model=lambda t: t.x - 2 * t.s, threshold=0.3)
    assert found.findings.thesis.fairness_rate == 1
    assert (found.people.flip == 0).all()
    assert found.findings.comparisons[0].gap.value == pytest.approx(0, abs=1e-12)


def test_parity_can_hide_many_flips(rng):
    table = pd.DataFrame({"s": np.repeat([0, 1], N), "x": rng.normal(size=2 * N)})
    table["score"] = table.x * (1 - 2 * table.s)
    found = mutatis.audit(table, group="s", outcome="score", threshold=0)
    assert not found.findings.comparisons[0].gap.evident
    assert (found.people.flip != 0).mean() > 0.95
