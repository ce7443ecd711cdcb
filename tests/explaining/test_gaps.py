import json

import numpy as np
import pandas as pd
import pytest

from mutatis import InputError, recourse_gap


def uneven(t):
    """Women need 10 more."""
    return np.asarray(t["pay"]) - 10 * (np.asarray(t["sex"]) == "F")


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    sex = random.choice(["F", "M", None], 400, p=[0.4, 0.55, 0.05])
    return pd.DataFrame({"sex": sex, "pay": random.integers(0, 101, 400)})


@pytest.mark.parametrize("n_answers", [1, 2])
def test_the_gap_is_that_of_the_closed_form(convert, table, n_answers):
    options = {"group": "sex", "fixed": [], "threshold": 60, "n_answers": n_answers}
    gap = recourse_gap(uneven, convert(table), reference="M", **options)
    shortfall = (60 - pd.Series(uneven(table))) / table["pay"].std(ddof=0)
    costs = shortfall[shortfall > 0].groupby(table["sex"])
    women, expected = gap.groups["F"], costs.mean()["F"] - costs.mean()["M"]
    assert (women.n, women.refused) == ((table["sex"] == "F").sum(), costs.size()["F"])
    assert women.cost.value == pytest.approx(costs.mean()["F"])
    assert women.cost_gap.value == pytest.approx(expected)
    low, high = women.cost_gap.interval
    assert low < expected < high
    assert (high - low) / 2 == pytest.approx(1.96 * np.hypot(*costs.sem()), rel=0.1)
    assert gap.unknown == table["sex"].isna().sum()
    assert f"cost {expected:+.3f}" in str(gap)


def test_a_group_without_recourse_shows_in_the_share_found(table):
    gap = recourse_gap(uneven, table, group="sex", fixed=[], threshold=95, reference="M")
    women = json.loads(json.dumps(gap.to_dict(), allow_nan=False))["groups"]["F"]
    assert women["found"]["value"] == 0
    assert women["found_gap"]["interval"][1] < -0.9
    assert women["cost"] == women["cost_gap"] == {"value": None, "interval": None}
    assert gap.people["sex"].equals(table["sex"])


def test_one_group_is_refused(table):
    with pytest.raises(InputError, match="number of groups"):
        recourse_gap(uneven, table.assign(sex="F"), group="sex", fixed=[], threshold=60)
