import numpy as np
import pytest
from scipy.spatial.distance import cdist

from mutatis.pairwise import duplicates
from mutatis.pairwise.cells import spatial_order
from mutatis.pairwise.costs import CostMatrix, SquaredDistances, Wanted
from mutatis.pairwise.duplicates import distinct_rows, lots
from mutatis.pairwise.neighbours import nearest


@pytest.mark.parametrize("d", [1, 2, 9, 40])
@pytest.mark.parametrize("apart", [0, 1e6])
@pytest.mark.parametrize("stored", [False, True])
def test_a_sweep_finds_what_the_full_matrix_shows(d, apart, stored, on):
    rng = np.random.default_rng(d)
    x, y = (rng.normal(size=(n, d)) + apart * rng.integers(0, 2, (n, 1)) for n in (333, 517))
    x, y = (side[spatial_order(side)[0]] / (1 + apart) for side in (x, y))
    u, v = (rng.normal(size=len(side)) / (1 + apart) ** 2 for side in (x, y))
    matrix = cdist(x, y, "sqeuclidean")
    costs = CostMatrix(matrix) if stored else SquaredDistances(x, y)
    rows, columns = costs.cheapest(Wanted.best(u, 4), Wanted.best(v, 3), on)
    reduced = matrix - u[:, None] - v
    np.testing.assert_array_equal(rows.partners, np.argsort(reduced, axis=1)[:, :4])
    np.testing.assert_array_equal(columns.partners, np.argsort(reduced.T, axis=1)[:, :3])


def test_a_violation_too_small_for_single_precision_is_found(on):
    x = np.random.default_rng(0).random((300, 20))
    y = x[::-1] + 0.5
    u = cdist(x, y, "sqeuclidean").min(axis=1) - 1e-11
    u[17] += 2e-11
    wanted = Wanted.best(u, 1)._replace(limit=0.0)
    rows, _ = SquaredDistances(x, y).cheapest(wanted, Wanted.nothing(np.zeros(300)), on)
    assert np.flatnonzero(rows.partners[:, 0] >= 0).tolist() == [17]


def test_neighbours_are_exact_and_ties_do_not_depend_on_the_batch(on):
    rng = np.random.default_rng(1)
    queries, points = rng.integers(0, 4, (2, 400, 5)) * 1e9
    found, distances = nearest(queries, points, 3, on)
    np.testing.assert_allclose(distances, np.sort(cdist(queries, points), axis=1)[:, :3])
    for row in range(0, 400, 40):
        np.testing.assert_array_equal(nearest(queries[[row]], points, 3)[0][0], found[row])


def test_equal_rows_are_found_and_draw_equal_uniform_lots():
    points = np.random.default_rng(2).integers(-9, 10, (20_000, 3)) * 1.0
    kept, labels = distinct_rows(points * np.where(points == 0, -1, 1))
    assert len(kept) == len(np.unique(points, axis=0))
    np.testing.assert_array_equal(points[kept][labels], points)
    drawn = lots(points, 0)
    np.testing.assert_array_equal(drawn, drawn[kept][labels])
    np.testing.assert_allclose(
        np.quantile(drawn[kept], [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.02
    )
    assert abs(np.corrcoef(drawn[kept], lots(points[kept], 1))[0, 1]) < 0.05


@pytest.mark.parametrize("collide", [False, True])
def test_the_first_of_equal_rows_is_kept_even_if_hashes_collide(collide, monkeypatch):
    if collide:
        monkeypatch.setattr(duplicates, "_hashes", lambda rows, _: np.zeros(len(rows), np.uint64))
    points = np.random.default_rng(3).choice([0.0, -0.0, 1.0, np.nan, -np.nan], (500, 3))
    kept, labels = distinct_rows(points)
    assert len(kept) == 27
    np.testing.assert_array_equal(points[kept][labels], points)
    np.testing.assert_array_equal(kept, np.unique(labels, return_index=True)[1])
