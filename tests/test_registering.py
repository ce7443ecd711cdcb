"""How the files of `mutatis register` become two clouds with the same axes."""

from pathlib import Path

import pandas as pd
import pytest

from mutatis import InputError
from mutatis.registering import Points, aligned


def points(*names):
    table = pd.DataFrame([range(len(names))], columns=names)
    return Points.of_table(Path("points.csv"), table, [], None)


def test_axes_that_differ_only_in_case_stay_apart():
    assert aligned(points("x", "X"), points("X", "x")).axes == ["x", "X"]
    with pytest.raises(InputError, match="has the coordinates"):
        aligned(points("x", "X"), points("x", "y"))


@pytest.mark.parametrize(
    ("weights", "words"),
    [([1, -2], "weight -2 in data row 2"), ([0, 0], "not all zero"), (["a", "b"], "--weights")],
)
def test_a_bad_weight_is_placed_in_its_file(weights, words):
    table = pd.DataFrame({"x": [0.0, 1.0], "mass": weights})
    with pytest.raises(InputError, match=f"'mass' of 'a.csv'.*{words}"):
        Points.of_table(Path("a.csv"), table, [], "mass")
