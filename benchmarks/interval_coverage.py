"""How often each 95% interval of an audit holds the truth, and how wide it is.

Run `python benchmarks/interval_coverage.py [repeats]`. It prints a Markdown table, and fails if
any case covers less than 92% by more than the simulation's own error.
"""

import sys
from functools import partial
from itertools import product

import numpy as np
from scipy import special, stats

from mutatis.metrics import distributions, intervals, rates
from mutatis.metrics.distributions import Sample

FLOOR = 0.92
SIZES = [(5, 5), (5, 200), (10, 200), (30, 30), (30, 1000), (300, 300)]
RATES = [(0.005, 0.005), (0.02, 0.1), (0.5, 0.5), (0.3, 0.6), (0.9, 0.995)]
SHAPES = {
    "normal": stats.norm(),
    "exponential": stats.expon(),
    "lognormal 0.5": stats.lognorm(0.5),
    "lognormal 1": stats.lognorm(1),
    "lognormal 2": stats.lognorm(2),
    "counts": stats.poisson(3),
}
MEANS = {name: shape.mean() for name, shape in SHAPES.items()}
MEDIANS = {name: shape.median() for name, shape in SHAPES.items()}
USUAL = [name for name in SHAPES if name != "lognormal 2"]
WEIGHTS = ["equal", "uneven"]
STRETCH = 1.3  # of the second group's amounts


def draw_weights(rng, n, kind):
    return np.ones(n) if kind == "equal" else rng.lognormal(0, 0.6, n)


def draw_rate(rng, n, rate, weights="equal"):
    if weights == "by outcome":  # the favoured are sampled a third as often, and weigh triple
        events = 1.0 * (rng.random(n) < rate / (3 - 2 * rate))
        return intervals.Mean.of(events, 1 + 2 * events, is_rate=True)
    events = 1.0 * (rng.random(n) < rate)
    return intervals.Mean.of(events, draw_weights(rng, n, weights), is_rate=True)


def draw_rates(rng, sizes, truths, weights="equal"):
    return [draw_rate(rng, n, rate, weights) for n, rate in zip(sizes, truths, strict=True)]


def draw_amounts(rng, sizes, shape, weights):
    return [
        Sample(factor * SHAPES[shape].rvs(n, random_state=rng), draw_weights(rng, n, weights))
        for n, factor in zip(sizes, (1.0, STRETCH), strict=True)
    ]


def amount_means(rng, *case):
    return [intervals.Mean.of(*sample, is_rate=False) for sample in draw_amounts(rng, *case)]


# Each trial returns an estimate, its interval and the truth; or None where an audit shows none.


def rate(rng, n, truth, weights):
    mean = draw_rate(rng, n, truth, weights)
    return mean.value, mean.interval(), truth


def rate_gap(rng, sizes, truths, weights):
    own, other = draw_rates(rng, sizes, truths, weights)
    return other.value - own.value, intervals.difference(own, other), truths[1] - truths[0]


def against_highest(rng, groups, n, truths, weights, *, ratio):
    truths = np.linspace(*truths, groups)
    means = draw_rates(rng, [n] * groups, truths, weights)
    top = int(np.argmax([mean.value for mean in means]))
    if not means[top].value:
        return None
    own = rng.choice(np.delete(np.arange(groups), top))
    relation = np.divide if ratio else np.subtract
    interval = rates.against_highest(means[own], means[top], groups - 1)[ratio]
    return relation(means[own].value, means[top].value), interval, relation(*truths[[own, top]])


def largest_gap(rng, groups, n, truths, families):
    spread = np.linspace(*truths, groups)
    found = rates.largest_gap(*(draw_rates(rng, [n] * groups, spread) for _ in range(families)))
    return found.value, found.interval, np.ptp(spread)


def held_rate_gap(rng, strata, sizes, truths, weights):
    own, other = zip(*(draw_rates(rng, sizes, truths, weights) for _ in range(strata)), strict=True)
    return held(own, other, truths[1] - truths[0])


def held_mean_gap(rng, strata, sizes, shape, weights):
    own, other = zip(
        *(amount_means(rng, sizes, shape, weights) for _ in range(strata)), strict=True
    )
    return held(own, other, (STRETCH - 1) * MEANS[shape])


def held(own, other, truth):
    shares = np.linspace(1, 3, len(own))
    shares /= shares.sum()
    gap = intervals.stratified_gap(own, other, shares)
    return gap, intervals.stratified_difference(own, other, shares), truth


def mean_amount(rng, n, shape, weights):
    mean = amount_means(rng, (n, 2), shape, weights)[0]
    return mean.value, mean.interval(), MEANS[shape]


def mean_gap(rng, sizes, shape, weights):
    own, other = amount_means(rng, sizes, shape, weights)
    truth = (STRETCH - 1) * MEANS[shape]
    return other.value - own.value, intervals.difference(own, other), truth


def median_gap(rng, sizes, shape, weights):
    found = distributions.median_gap(*draw_amounts(rng, sizes, shape, weights))
    return found.value, found.interval, (STRETCH - 1) * MEDIANS[shape]


def ks_distance(rng, sizes, shift, weights):
    own, other = (
        Sample(rng.normal(centre, 1, n), draw_weights(rng, n, weights))
        for n, centre in zip(sizes, (0, shift), strict=True)
    )
    found = distributions.ks_distance(own, other)
    return found.value, found.interval, 2 * special.ndtr(shift / 2) - 1


HIGHEST = [[2, 12], [30, 300], RATES, WEIGHTS]
TRIALS = {
    "Rate": (
        rate,
        [[5, 20, 100, 1000], [0.002, 0.0085, 0.05, 0.5, 0.98], WEIGHTS],
    ),
    "Gap in rates": (rate_gap, [SIZES, RATES, WEIGHTS]),
    "Rate, weights set by the outcome": (rate, [[100, 1000], [0.2, 0.5, 0.9], ["by outcome"]]),
    "Gap to the highest rate": (partial(against_highest, ratio=False), HIGHEST),
    "Impact ratio": (partial(against_highest, ratio=True), HIGHEST),
    "Largest gap in error rates": (largest_gap, [[2, 4], [10, 300], RATES, [1, 2]]),
    "Held gap in rates": (held_rate_gap, [[2, 12], [(5, 5), (10, 200)], RATES, WEIGHTS]),
    "Mean amount": (mean_amount, [[5, 10, 30, 100, 1000], USUAL, WEIGHTS]),
    "Gap in means": (mean_gap, [SIZES, USUAL, WEIGHTS]),
    "Held gap in means": (held_mean_gap, [[6], [(5, 5), (10, 200)], USUAL, WEIGHTS]),
    "Gap in medians": (median_gap, [SIZES, USUAL, WEIGHTS]),
    "Kolmogorov-Smirnov distance": (ks_distance, [SIZES, [0, 0.3, 1, 3], WEIGHTS]),
}
# Known failures, measured so that the docs can state them.
LIMITS = {
    "Limit: rate, the heavier outcome seldom sampled": (rate, [[100], [0.05], ["by outcome"]]),
    "Limit: mean amount, lognormal 2": (mean_amount, [[10, 30, 300], ["lognormal 2"], ["equal"]]),
}


def simulate(trial, case, repeats):
    """The coverage, and the median width over the span of the middle 95% of the estimates."""
    rng = np.random.default_rng(0)
    found = [result for _ in range(repeats) if (result := trial(rng, *case))]
    estimates, limits, truths = (np.array(part) for part in zip(*found, strict=True))
    covered = (limits[:, 0] <= truths + 1e-12) & (truths - 1e-12 <= limits[:, 1])
    needed = np.ptp(np.quantile(estimates - truths, [0.025, 0.975]))
    return covered.mean(), np.median(np.ptp(limits, axis=1)) / needed if needed else np.nan


def main(repeats=2000):
    print("| Interval | Cases | Lowest coverage | Median coverage | Median width |")
    print("|---|---|---|---|---|")
    failures = []
    for name, (trial, axes) in (TRIALS | LIMITS).items():
        cases = list(product(*axes))
        coverage, width = np.array([simulate(trial, case, repeats) for case in cases]).T
        print(
            f"| {name} | {len(cases)} | {coverage.min():.1%} | {np.median(coverage):.1%} "
            f"| {np.nanmedian(width):.2f} |",
            flush=True,
        )
        short = coverage < FLOOR - 2 * np.sqrt(FLOOR * (1 - FLOOR) / repeats)
        if name in TRIALS:
            failures += [f"{name} {cases[k]}: {coverage[k]:.1%}" for k in np.flatnonzero(short)]
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
