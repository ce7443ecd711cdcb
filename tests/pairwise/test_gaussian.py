import numpy as np
import pytest
from scipy.special import logsumexp

from mutatis.pairwise import gaussian
from mutatis.pairwise.cells import spatial_order
from mutatis.pairwise.gaussian.formulas import SLOPE
from mutatis.pairwise.hardware import Hardware

CASES = [(2, np.float32, 2e-4), (2, np.float64, 1e-11), (11, np.float64, 1e-11)]


def clouds(d, scale, n=333, m=608):
    rng = np.random.default_rng(d)
    x, y = (rng.normal(size=(3, count, d)) for count in (n, m))
    x[0] = x[0][spatial_order(x[0])[0]]
    x[0] *= scale / d
    y[0] *= scale / d
    return x, y, rng


def naive(x, y):
    r = x[0][:, None] - y[0]
    k = 2.0 ** -(r**2).sum(axis=2, keepdims=True)
    push = x[2][:, None] - y[2]
    stretch, aligned = (push * r).sum(axis=2, keepdims=True), (x[1] @ y[1].T)[:, :, None]
    terms = {
        "offset": [k * r],
        "field": [k * y[1]],
        "field_and_pull": [k * y[1], k * aligned * r],
        "curvature": [k * stretch * y[1], k * aligned * (push - SLOPE * stretch * r)],
    }
    return {name: [t.sum(axis=1) for t in (k[..., 0], *parts)] for name, parts in terms.items()}


@pytest.mark.parametrize(("d", "dtype", "error"), CASES)
@pytest.mark.parametrize("scale", [1, 12])
def test_every_formula_is_its_naive_twin(d, dtype, error, scale, on):
    x, y, _ = clouds(d, scale)
    rows, columns = gaussian.pack(*x, dtype=dtype), gaussian.pack(*y, dtype=dtype).as_columns()
    for name, expected in naive(x, y).items():
        for found, wanted in zip(gaussian.sums(name, rows, columns, on), expected, strict=True):
            np.testing.assert_allclose(found, wanted, atol=error * (1 + np.abs(wanted).max()))


@pytest.mark.parametrize(("d", "dtype", "error"), CASES)
def test_normalising_survives_sloping_levels_and_wild_guesses(d, dtype, error, on):
    (x, *_), (y, *_), rng = clouds(d, 12)
    levels, masses = 15 * y[:, 0] + rng.normal(size=len(y)), rng.uniform(size=len(x))
    exponents = (levels - ((x[:, None] - y) ** 2).sum(axis=2)) * np.log(2)
    expected = logsumexp(exponents, axis=1)
    columns = gaussian.pack(y, levels=levels, dtype=dtype).as_columns()
    for guess in -500.0, 0.0, 500.0, -expected / np.log(2):
        rows = gaussian.pack(x, levels=guess, dtype=dtype)
        logs, totals = gaussian.normalise(rows, columns, on, masses)
        np.testing.assert_allclose(logs * np.log(2), expected, atol=5 * error)
        shares = np.exp(exponents - expected[:, None])
        np.testing.assert_allclose(totals, masses @ shares, atol=10 * error)


def test_threads_change_no_bit_and_neighbouring_rows_only_rounding():
    (x, *_), (y, p, _), _ = clouds(2, 12, 2000, 3000)
    columns = gaussian.pack(y, p, dtype=np.float64).as_columns()

    def run(points, threads):
        rows = gaussian.pack(points, dtype=np.float64)
        field = gaussian.sums("field", rows, columns, Hardware(threads))[1]
        return field, gaussian.normalise(rows, columns, Hardware(threads), np.ones(len(points)))[1]

    for one, several in zip(run(x, 1), run(x, 3), strict=True):
        np.testing.assert_array_equal(one, several)
    np.testing.assert_allclose(run(x[[77]], 1)[0], run(x, 1)[0][[77]], rtol=1e-14)


def test_draws_follow_the_kernels(on):
    (x, *_), (y, *_), rng = clouds(2, 3, 20, 32)
    rows, columns = (gaussian.pack(points, dtype=np.float64) for points in (x, y))
    drawn = gaussian.draw(rows, columns.as_columns(), on, rng.uniform(size=20), 500)
    kernels = 2.0 ** -((x[:, None] - y) ** 2).sum(axis=2)
    counts = np.array([np.bincount(row, minlength=32) for row in drawn])
    assert np.abs(counts - 500 * kernels / kernels.sum(axis=1, keepdims=True)).max() <= 1
