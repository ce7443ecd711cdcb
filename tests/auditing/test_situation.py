import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from mutatis.auditing.run import run_audit
from mutatis.auditing.setup import Subject, prepare
from mutatis.counterfactuals.methods import counterfactual_model
from mutatis.tables.frames import as_frame


def audit(table, **roles):
    """The findings, and the arrays about people. The outcome `y` is favorable from zero."""
    model = counterfactual_model("transport", {"group": "g", **roles})
    evidence = prepare(as_frame(table), Subject("y", None, None, 0.0, False, None, None), model)
    return run_audit(model, evidence, None, None, {}, lambda _: None)


def people_table(sizes, penalty=0.0):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(sum(sizes), 2)), columns=["u", "v"])
    table["g"] = np.repeat(["a", "b"], sizes)
    return table.assign(y=table.u + table.v - penalty * (table.g == "a"))


def test_each_person_gets_what_a_plain_search_and_fishers_test_give():
    table = people_table((200, 200), penalty=1.5)
    findings, people = audit(table, scale="none")
    points, refused = table[["u", "v"]].to_numpy(), (table.y < 0).to_numpy()
    own, other = (
        refused[side][cdist(queries, points[side]).argsort()[:, :30]].sum(axis=1)
        for queries, side in [
            (points[:200], slice(200)),
            (people.row_values[:200], slice(200, 400)),
        ]
    )
    tests = people.situation
    assert tests.difference[:200] == pytest.approx((own - other) / 30)
    exact = [stats.fisher_exact([[a, 30 - a], [b, 30 - b]])[1] for a, b in np.c_[own, other]]
    adjusted = stats.false_discovery_control(exact)
    assert tests.adjusted_p_value[:200] == pytest.approx(adjusted)
    assert (
        findings.comparisons[0].situation.disadvantaged
        == ((adjusted <= 0.05) & refused[:200]).sum()
        > 50
    )
    assert findings.comparisons[1].situation.advantaged > 50


@pytest.mark.parametrize("sizes", [(500, 500), (80, 2000)])
def test_nobody_is_flagged_where_nothing_differs(sizes):
    tests = audit(people_table(sizes))[1].situation
    assert (tests.finding == 0).all()
    unanimous = (tests.own_refusal_rate == 1) & (tests.other_refusal_rate == 1)
    assert unanimous.any()
    assert (tests.low[unanimous] < -0.1).all()


def test_equal_rows_agree_and_row_order_changes_nothing():
    table = people_table((200, 300), penalty=1.0).round(0)
    order = np.random.default_rng(1).permutation(len(table))
    first, second = (audit(t)[1].situation.difference for t in (table, table.iloc[order]))
    np.testing.assert_array_equal(first[order], second)
    assert table.assign(d=first).groupby(list(table)).d.nunique().max() == 1


def test_neighbours_come_from_the_same_stratum():
    counts = {"ax": (50, 100), "bx": (20, 200), "ay": (0, 70), "by": (0, 70), "az": (5, 9)}
    rows = [(*key, -1 if k < no else 1) for key, (no, n) in counts.items() for k in range(n)]
    table = pd.DataFrame(rows, columns=["g", "h", "y"])
    gaps = table.assign(d=audit(table, hold="h")[1].situation.difference).groupby(["g", "h"]).d
    assert gaps.max().tolist() == pytest.approx([0.4, 0, np.nan, -0.4, 0], nan_ok=True)


def test_similar_files_are_the_nearest_real_rows_with_the_other_decision():
    table = people_table((150, 150), penalty=1.0)
    findings, people = audit(table, scale="none")
    points, files = table[["u", "v"]].to_numpy(), people.similar_files
    g, favoured = table.g.to_numpy(), (table.y >= 0).to_numpy()
    apart = np.where((g[:, None] != g) & ~favoured[:, None] & favoured, cdist(points, points), 9)
    expected = np.argsort(apart.min(axis=1))[: (apart.min(axis=1) <= 0.5).sum()]
    assert files.refused_row.tolist() == expected.tolist()
    assert files.favoured_row.tolist() == apart[expected].argmin(axis=1).tolist()
    assert files.distance == pytest.approx(apart[expected].min(axis=1))
    assert sum(c.refused_with_similar_file for c in findings.comparisons) == len(expected) > 20
