import numpy as np
import pytest
from scipy.spatial.distance import cdist

from mutatis.pairwise.boxes import Boxes


@pytest.mark.parametrize(("dimension", "reach"), [(1, 0.1), (2, 0.1), (5, 1.0), (5, np.inf)])
@pytest.mark.parametrize("digits", [0, 9])
def test_neighbours_within_reach_are_the_true_ones(dimension, reach, digits):
    rng = np.random.default_rng(0)
    points = np.unique(rng.normal(size=(1000, dimension)).round(digits), axis=0)
    queries = rng.normal(size=(400, dimension)).round(digits)
    boxes, distances = Boxes(points, size=50), cdist(queries, points)
    found, apart = boxes.nearest(queries, 2, reach)
    true = np.sort(distances)[:, :2]
    near = true <= reach
    assert near.any()
    np.testing.assert_allclose(apart[near], true[near])
    np.testing.assert_allclose(apart, np.take_along_axis(distances, found, 1))
    assert (found[:, 0] != found[:, 1]).all()
    np.testing.assert_array_equal(boxes.nearest(queries[:7], 2, reach)[0], found[:7])
