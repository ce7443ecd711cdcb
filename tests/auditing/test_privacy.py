import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import mutatis
from mutatis.auditing import privacy


def audit(table, **options):
    return mutatis.audit(table, **{"group": "g", "outcome": "y", "progress": False, **options})


def people(**sizes):
    """Names are two letters: a value of `g` and one of `h`."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame([tuple(k) for k, n in sizes.items() for _ in range(n)], columns=["g", "h"])
    x = rng.normal(size=len(table))
    return table.assign(x=x, y=x + rng.normal(size=len(table)))


@pytest.mark.parametrize("threshold", [0, None])
@pytest.mark.parametrize("sizes", [{"ax": 60, "cx": 3}, {"ax": 60, "bx": 60, "cx": 3}])
def test_the_outcomes_of_a_tiny_group_change_no_figure(sizes, threshold):
    table, found = people(**sizes), []
    for outcome in -0.7, 0.7:
        table.loc[table.g == "c", "y"] = outcome
        found.append(audit(table, threshold=threshold).findings)
    first, second = found
    assert (first.groups["c"].n, first.groups["c"].mean) == (3, None)
    assert (first.groups, first.rate_tables) == (second.groups, second.rate_tables)
    for a, b in zip(first.comparisons, second.comparisons, strict=True):
        if "c" in (a.group, a.versus):
            assert a == b
            assert a.suppressed["gap"] == privacy.TINY_SIDE
    if threshold is not None:
        assert first.thesis.fairness_rate == second.thesis.fairness_rate


def test_a_columns_table_does_not_give_away_a_tiny_intersection():
    table = people(ax=40, ay=40, bx=40, by=2, cx=40, cy=40)
    by_g, by_h, both = audit(table, group=["g", "h"], threshold=0).findings.rate_tables[:3]
    hidden = [name for t in (by_g, by_h, both) for name, row in t.rows.items() if not row.rate]
    assert hidden == ["b", "y", "b / y"]
    assert by_g.rows["b"].reason == privacy.BY_SUBTRACTION


def test_no_sum_of_shown_rows_isolates_under_five_people():
    rng, grid = np.random.default_rng(0), np.arange(9).reshape(3, 3)
    tables = [dict(enumerate(rows.tolist())) for rows in (grid, grid.T, grid.reshape(9, 1))]
    for sizes in rng.choice([1, 2, 3, 4, 50], (100, 9)):
        hidden = privacy.private_rows(tables, sizes)
        shown = [np.zeros(9)] + [
            np.isin(range(9), codes)
            for table, private in zip(tables, hidden, strict=True)
            for name, codes in table.items()
            if name not in private
        ]
        rank = np.linalg.matrix_rank(shown)
        for cells in (c for k in range(1, 5) for c in combinations(range(9), k)):
            if sizes[list(cells)].sum() < 5:
                assert np.linalg.matrix_rank(np.delete(shown, cells, axis=1)) == rank


@pytest.mark.parametrize(("alone", "shown"), [(2, False), (5, True)])
def test_the_held_gap_does_not_give_away_those_with_no_counterpart(alone, shown):
    found = audit(people(ax=60, bx=60, ay=alone), hold="h", threshold=0).findings
    for comparison in found.comparisons:
        assert comparison.gap is not None
        for name in "held_gap", "net_flips", "would_gain", "attribution":
            assert (getattr(comparison, name) is not None) == shown
            assert (name in comparison.suppressed) != shown


@pytest.mark.parametrize("few", [0.0, np.nan])
def test_error_rates_do_not_give_away_the_few_with_one_truth(few):
    table = people(ax=60, bx=60)
    table["t"] = np.where(table.g == "a", table.x > 0, 1.0)
    table.loc[118:, "t"] = few
    truth = audit(table, threshold=0, truth="t").findings.truth
    assert (truth.groups["b"].accuracy, truth.groups["b"].reason) == (None, privacy.TINY_CELL)
    assert truth.groups["a"].accuracy.of == 60
    assert truth.accuracy_gap is None


def test_a_flip_set_of_one_does_not_show_that_persons_features():
    table = people(ax=60, bx=60).assign(y=1.0)
    table.loc[0, "y"] = -1.0
    comparison = audit(table, threshold=0).findings.comparisons[0]
    assert comparison.raw_flip_sets["would_gain"].differences == {}
    assert comparison.suppressed["raw_flip_sets"] == privacy.TINY_FLIP_SET


def test_a_rare_level_is_never_named():
    table = people(ax=100, bx=100).assign(job=np.resize(["clerk", "nurse"], 200))
    table.loc[:2, "job"] = "astronaut"
    text = json.dumps(audit(table, threshold=0).to_dict())
    assert "clerk" in text
    assert "astronaut" not in text


def test_nobodys_amount_is_shown_as_a_median_or_an_edge():
    table = people(ax=61, bx=61)
    table["y"] = np.exp(table.y) * ((table.g == "b") | (table.x > 1))
    result = audit(table)
    text = json.dumps(result.to_dict())
    assert not [amount for amount in table.y if amount and str(amount)[:10] in text]
    comparison = result.findings.comparisons[0]
    assert comparison.median_gap.value == pytest.approx(table.y[61:].median(), rel=0.01)
    assert not (np.array(comparison.outcome_view.counts) % 5).any()
    assert not (np.array(comparison.overlap_view.own) % 5).any()
