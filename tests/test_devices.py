"""Whatever runs on a device agrees with the CPU's kernels, which have oracles of their own."""

import numpy as np
import ot
import pandas as pd
import pytest

import mutatis
from mutatis import maps, transport
from mutatis.cli import main
from mutatis.pairwise.gaussian import kernels


def clouds(d, n=500, m=430):
    rng = np.random.default_rng(d)
    return rng.normal(size=(n, d)), rng.uniform(-1, 2, (m, d))


@pytest.fixture
def without_kernels(monkeypatch):
    """Call it to make any Gaussian sweep on the CPU fail."""
    return lambda: [monkeypatch.delattr(kernels, n) for n in ("summer", "normaliser", "drawer")]


@pytest.mark.parametrize("case", ["plain", "wide", "lattice", "outlier", "far apart"])
def test_the_exact_plan_is_the_same_to_the_bit(case, device):
    x, y = clouds(30 if case == "wide" else 3)
    if case == "lattice":
        x, y = (3 * x).round(), (3 * y).round()
    x[0] += 1e8 * (case == "outlier")
    y += 1e6 * (case == "far apart")
    plan, expected = transport.solve(x, y, device=device), transport.solve(x, y)
    assert (plan.matrix != expected.matrix).nnz == 0
    assert plan.gap == expected.gap < 1e-9
    assert plan.cost == pytest.approx(ot.emd2([], [], ot.dist(x, y)), rel=1e-8)


@pytest.mark.parametrize("d", [2, 30])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (transport.SinkhornDivergence, {"epsilon": 0.3, "tolerance": 1e-8}),
        (transport.EntropicCost, {"epsilon": 1, "tolerance": 1e-8, "marginal_penalty": 20}),
        (transport.GaussianMMD, {"bandwidth": 2}),
    ],
)
def test_losses_and_gradients(kind, settings, d, device, without_kernels):
    x, y = clouds(d)
    value, gradient = kind(y, **settings)(x)
    without_kernels()
    found = kind(y, **settings, device=device)(x)
    assert found[0] == pytest.approx(value, rel=1e-7)
    np.testing.assert_allclose(found[1], gradient, atol=1e-5 * np.abs(gradient).max())


def test_a_large_plan_starts_from_a_sample_of_its_columns(device):
    x, y = clouds(12, 300, 1500)
    plan, expected = (transport.sinkhorn(x, y, epsilon=1, device=d) for d in (device, "cpu"))
    assert plan.cost == pytest.approx(expected.cost, rel=1e-5)
    assert (plan.draw(x, 4) == expected.draw(x, 4)).mean() > 0.95


def test_a_flow_fits_there_and_its_file_opens_anywhere(device, without_kernels, tmp_path):
    x, y = clouds(2, 200, 200)
    settings = {"sigma": 1.0, "held_out": 0, "max_iter": 3}
    expected = maps.FlowMap(**settings).fit(x, y).transform(x)
    without_kernels()
    flow = maps.FlowMap(**settings, device=device).fit(x, y)
    np.testing.assert_allclose(flow.transform(x), expected, atol=0.02)
    np.testing.assert_allclose(flow.inverse_transform(flow.transform(x)), x, atol=1e-8)
    np.testing.assert_allclose(
        flow.transform([x[0], [1e9, 0], [1e9, 1]])[:1], flow.transform(x[:1])
    )
    mutatis.save(flow, tmp_path / "flow.mutatis")
    assert mutatis.load(tmp_path / "flow.mutatis").device == "cpu"


def test_an_audit_is_the_same(loans, device):
    roles = {"group": "sex", "outcome": "score", "threshold": 600, "id": "applicant"}
    found, expected = (mutatis.audit(loans, **roles, device=d) for d in (device, "cpu"))
    assert found.to_dict() == expected.to_dict()
    pd.testing.assert_frame_equal(found.people, expected.people)


def test_a_device_that_is_not_there_is_named(loans, tmp_path, capsys):
    with pytest.raises(mutatis.InputError, match="'cuda:99'"):
        transport.solve([0, 1], [2, 3], device="cuda:99")
    loans.to_csv(file := tmp_path / "loans.csv", index=False)
    options = "--group sex --outcome score --device cuda:99 --out"
    assert main(["audit", str(file), *options.split(), str(tmp_path / "out")]) == 2
    assert "'cuda:99'" in capsys.readouterr().err
