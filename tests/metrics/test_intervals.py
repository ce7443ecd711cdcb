from functools import partial

import numpy as np
import pytest
from scipy import stats

from mutatis.metrics import distributions, intervals, rates
from mutatis.metrics.distributions import Sample
from mutatis.metrics.intervals import Mean


def rate(count, n):
    return Mean.of(1.0 * (np.arange(n) < count), np.ones(n), is_rate=True)


def amount(values):
    return Mean.of(values, np.ones(len(values)), is_rate=False)


@pytest.mark.parametrize(("count", "n"), [(0, 20), (20, 20), (40, 100), (667, 1390)])
def test_a_rate_has_wilsons_interval(count, n):
    expected = stats.binomtest(count, n).proportion_ci(method="wilson")
    assert rate(count, n).interval() == pytest.approx(tuple(expected))


def test_a_gap_has_the_interval_of_newcombes_example():
    found = intervals.difference(rate(48, 80), rate(56, 70))
    assert found == pytest.approx((0.0524, 0.3339), abs=2e-3)  # ours is a little wider at 56 of 70


@pytest.mark.parametrize("n", [5, 7, 12, 20, 100, 1000])
def test_a_rate_is_covered_whatever_its_value(n):
    counts, truths = np.arange(n + 1)[:, None], np.geomspace(1e-4, 0.5, 400)
    low, high = intervals.rate_limits(counts / n, n)
    coverage = (stats.binom.pmf(counts, n, truths) * (low <= truths) * (truths <= high)).sum(axis=0)
    assert coverage.min() >= 0.92


@pytest.mark.parametrize("truths", [(0.01, 0.02), (0.5, 0.5), (0.3, 0.9), (0.97, 0.99)])
def test_gaps_and_ratios_of_rates_are_covered(truths):
    own, other = [rate(k, 10) for k in range(11)], [rate(k, 30) for k in range(31)]
    chances = np.outer(*map(stats.binom.pmf, (range(11), range(31)), (10, 30), truths))
    for interval, truth in [
        (intervals.difference, truths[1] - truths[0]),
        (rates.ratio_interval, truths[0] / truths[1]),
        (lambda a, b: intervals.stratified_difference([a], [b], np.ones(1)), truths[1] - truths[0]),
    ]:
        limits = np.array([[interval(a, b) for b in other] for a in own])
        assert chances[(limits[..., 0] <= truth) & (truth <= limits[..., 1])].sum() >= 0.92


def test_symmetric_amounts_get_students_and_welchs_intervals():
    a, b = np.linspace(-3, 3, 15), np.linspace(-1, 5, 15)
    student = stats.ttest_1samp(a, 0).confidence_interval()
    welch = stats.ttest_ind(b, a, equal_var=False).confidence_interval()
    assert amount(a).interval() == pytest.approx(tuple(student))
    assert intervals.difference(amount(a), amount(b)) == pytest.approx(tuple(welch))


def test_skewed_amounts_in_a_small_group_are_covered():
    rng, truth = np.random.default_rng(0), np.exp(0.5)
    small, large = ([amount(values) for values in rng.lognormal(size=(1000, n))] for n in (20, 200))
    means = np.array([mean.interval() for mean in small]) - truth
    gaps = np.array(list(map(intervals.difference, small, large)))
    for limits in means, gaps:
        assert 0.92 <= np.mean((limits[:, 0] <= 0) & (limits[:, 1] >= 0)) <= 0.99


def test_the_highest_of_many_equal_rates_is_not_taken_for_a_gap():
    rng, covered = np.random.default_rng(0), []
    for counts in rng.binomial(200, 0.5, (300, 12)):
        own, highest = rate(counts[0], 200), rate(counts.max(), 200)
        low, high = rates.against_highest(own, highest, 11)[1]
        covered.append(low <= 1 <= high)
    assert np.mean(covered) >= 0.92


def test_the_exact_test_is_fishers():
    expected = stats.fisher_exact([[3, 17], [12, 13]]).pvalue
    assert rates.exact_test(rate(3, 20), rate(12, 25)) == pytest.approx(expected)


def test_weights_count_like_repeated_rows_in_medians_and_distances():
    rng = np.random.default_rng(0)
    own, other = (Sample(rng.normal(c, 1, 40).round(1), rng.integers(1, 4, 40)) for c in (0, 1))
    a, b = np.repeat(*own), np.repeat(*other)
    assert distributions.median_gap(own, other).value == pytest.approx(np.median(b) - np.median(a))
    assert distributions.ks_distance(own, other).value == pytest.approx(stats.ks_2samp(a, b)[0])


@pytest.mark.parametrize("shift", [0.0, 1.0])
def test_medians_and_distances_are_covered(shift):
    draw = partial(np.random.default_rng(0).normal, size=40)
    samples = [[Sample(draw(c), np.ones(40)) for c in (0, shift)] for _ in range(400)]
    for measure, truth in [
        (distributions.median_gap, shift),
        (distributions.ks_distance, 2 * stats.norm.cdf(shift / 2) - 1),
    ]:
        limits = np.array([measure(*pair).interval for pair in samples])
        assert np.mean((limits[:, 0] <= truth) & (truth <= limits[:, 1])) >= 0.92
