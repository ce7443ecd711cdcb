"""Quick versions of benchmarks/truth.py."""

import numpy as np
import pytest

from benchmarks import generators as g
from benchmarks.scoring import accuracy, audit, by_rank, from_a_to_b, row_error


def scored(sample, with_model=False):
    result = audit(sample, with_model)
    return result, accuracy(sample, from_a_to_b(result).counterfactual_outcome.to_numpy())


@pytest.mark.parametrize(
    "case",
    [
        g.Case(g.Shift, d=30),
        g.Case(g.Skew),
        g.Case(g.Correlated),
        g.Case(g.Spreads, g.Interacting),
        g.Case(g.Difference, g.OtherWeights),
    ],
    ids=lambda case: f"{case.difference.__name__}-{case.scorer.__name__}",
)
def test_flips_and_rows_are_right_where_the_raw_plan_is_not(case):
    sample = case.sample(0)
    result, found = scored(sample)
    table = sample.table
    assert found.precision >= 0.9
    assert found.recall >= 0.85
    partners = table.iloc[from_a_to_b(result).counterpart_row]
    assert found.error < accuracy(sample, partners.score.to_numpy()).error / 3
    rows = result.model.counterfactuals(table[table.group == "A"], to="B")
    assert row_error(sample, rows) < row_error(sample, partners) / 2


def test_a_boosted_model_is_best_asked_directly():
    sample = g.Case(g.Shift, g.Boosted).sample(0)
    (_, from_scores), (_, asked) = scored(sample), scored(sample, with_model=True)
    assert min(from_scores.precision, from_scores.recall) >= 0.75
    assert asked.precision >= 0.9
    assert asked.recall >= 0.85


def test_random_truth_is_within_reach_of_the_oracle():
    sample = g.Case(g.Mixed).sample(0)
    found, oracle = scored(sample)[1], accuracy(sample, by_rank(sample, sample.oracle_scores))
    assert found.precision > oracle.precision - 0.05
    assert found.recall > oracle.recall - 0.05


@pytest.mark.parametrize("d", [2, 30])
def test_few_are_flagged_when_groups_do_not_differ(d):
    results = [audit(g.Case(g.Difference, d=d).sample(seed)) for seed in range(3)]
    assert np.mean([(result.people.flip != 0).mean() for result in results]) < 0.03
    assert not any(result.findings.comparisons[0].subgroups for result in results)


def test_net_flips_equal_the_gap_in_every_stratum():
    sample = g.Case(g.Spreads, sizes=(600, 900, 500), strata=True).sample(0)
    table, people = sample.table, audit(sample).people
    rates = (table.score >= sample.threshold).groupby([table.site, table.group]).mean()
    people["site"] = table.site.to_numpy()[people.row]
    for (site, group, versus), flips in people.groupby(["site", "group", "versus"]).flip:
        gap = rates[site, versus] - rates[site, group]
        assert flips.mean() == pytest.approx(gap, abs=1 / len(flips))


@pytest.mark.parametrize("with_model", [False, True])
def test_a_bonus_for_a_few_is_direct_and_its_subgroup_is_found(with_model):
    result, found = scored(g.Case(g.Difference, g.BonusForFew, d=4).sample(1), with_model)
    comparison = result.findings.comparisons[0]
    assert found.recall > 0.85
    assert comparison.subgroups[0].rule.count("x1 > 1.") == 1
    assert comparison.attribution.direct > 0.04
    assert sum(map(abs, comparison.attribution.features.values())) < 0.03
