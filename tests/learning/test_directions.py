import numpy as np
import pandas as pd
import pytest

from mutatis import FairRegressor, InputError
from mutatis.learning import fair_directions


def table_of(*moves, rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    parts = [move(rng.normal(size=(rows, 6))) for move in (lambda x: x, *moves)]
    table = pd.DataFrame(np.vstack(parts), columns=list("abcdef"))
    return table.assign(g=np.repeat(np.arange(len(parts)), rows))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("moves", "left", "is_just_parity"),
    [
        ([lambda x: x], 6, True),
        ([lambda x: x + 0.5], 5, True),
        ([lambda x: x * [2, 1, 1, 1, 1, 1]], 5, False),
        ([lambda x: x * [2, 0.5, 1, 1, 1, 1] + [0, 0, 1, 1, 0, 0]], 3, False),
        ([lambda x: 2 * x], 0, False),
        ([lambda x: x + 0.5, lambda x: x - np.eye(6)[0]], 4, True),
    ],
)
def test_the_directions_left_are_those_of_the_true_map(moves, left, is_just_parity, seed):
    found = fair_directions(FairRegressor(group="g"), table_of(*moves, seed=seed))
    assert (found.total, found.left, found.is_just_parity) == (6, left, is_just_parity)


def test_the_group_as_an_input_buys_back_a_shift():
    found = fair_directions(FairRegressor(group="g", use_group=True), table_of(lambda x: x + 1))
    assert (found.total, found.left, found.is_just_parity) == (7, 6, True)


def test_the_share_that_is_a_shift():
    # Each person moves by x + 1 in one column: a mean square of 2, half of it the shift.
    table = table_of(lambda x: x + (x + 1) * np.eye(6)[0])
    found = fair_directions(FairRegressor(group="g"), table)
    assert found.shift_share == pytest.approx(0.5, abs=0.1)


def test_too_few_rows_are_refused():
    with pytest.raises(InputError, match="A group has 10 rows"):
        fair_directions(FairRegressor(group="g"), table_of(lambda x: x, rows=10))
