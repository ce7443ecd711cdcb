"""How often each method's 95% interval holds the true effect, and what a million rows cost.

Run `python benchmarks/effects.py coverage [repeats] [study]...` or
`python benchmarks/effects.py matching [rows]`. Each prints Markdown tables.
"""

import sys
from collections import defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from measure import duration, header, in_new_process, peak_megabytes, row, seconds
from scipy.special import expit

from mutatis import InputError, causal
from mutatis.causal.effects import methods
from mutatis.causal.effects.estimates import Settings, interval
from mutatis.causal.effects.reading import read_study
from mutatis.tables.frames import as_frame
from mutatis.tables.roles import Roles

ROWS = 1000
ESTIMANDS = "ate", "att"
VARIANTS = {name: (name, {}) for name in methods.METHODS} | {
    "nearest, caliper 0.2": ("nearest", {"caliper": 0.2})
}


class World(NamedTuple):
    covariates: dict
    chance: np.ndarray
    without: np.ndarray
    with_it: np.ndarray


def normals(rng, n, count=4):
    x = rng.normal(size=(count, n))
    return x, {f"x{k}": cells for k, cells in enumerate(x)}


def randomised(rng, n):
    """A coin decides, and outcomes are lognormal."""
    x, table = normals(rng, n)
    earned = np.exp(0.5 * x[0] + rng.normal(0, 0.8, n))
    return World(table, np.full(n, 0.3), earned, 1.3 * earned)


def linear(rng, n, selection=1.0):
    x, table = normals(rng, n)
    without = x[0] + x[1] + 0.5 * x[3] + rng.normal(size=n)
    chance = expit(selection * (0.6 * x[0] + 0.4 * x[1] - 0.4 * x[2]) - 0.4)
    return World(table, chance, without, without + 1)


def weak_overlap(rng, n):
    """A fifth of the chances are outside 0.05 to 0.95."""
    return linear(rng, n, selection=2.75)


def heterogeneous(rng, n):
    x, table = normals(rng, n)
    without = x[0] - x[2] + rng.normal(size=n) * (1 + 0.5 * np.abs(x[1]))
    gain = 1 + 2 * x[0] + x[3] + rng.normal(size=n)
    return World(table, expit(0.7 * x[0] - 0.5 * x[1] - 0.8), without, without + gain)


def nonlinear(rng, n):
    x, table = normals(rng, n)
    chance = expit(np.cos(1.5 * x[0]) + 0.8 * np.tanh(x[1] * x[2]) + 0.7 * (x[3] > 0.5) - 0.8)
    without = np.exp(-(x[0] ** 2)) * 2 + x[1] * x[2] + (x[3] > 0.5) + rng.normal(size=n)
    return World(table, chance, without, without + 1 + np.sin(x[0]))


def kang_schafer(rng, n):
    """Both models are linear in four normals, of which only transforms are seen."""
    z = rng.normal(size=(4, n))
    table = {
        "x0": np.exp(z[0] / 2),
        "x1": z[1] / (1 + np.exp(z[0])) + 10,
        "x2": (z[0] * z[2] / 25 + 0.6) ** 3,
        "x3": (z[1] + z[3] + 20) ** 2,
    }
    without = 210 + 27.4 * z[0] + 13.7 * z[1:].sum(axis=0) + rng.normal(size=n)
    return World(table, expit(np.array([-1, 0.5, -0.25, -0.1]) @ z), without, without + 10)


def friedman(rng, n):
    """A smooth surface with little noise, part of which also decides the treatment."""
    x = rng.random((6, n))
    wave = np.sin(np.pi * x[0] * x[1])
    without = 10 * wave + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4] + 0.3 * rng.normal(size=n)
    table = {f"x{k}": cells for k, cells in enumerate(x)}
    return World(table, expit(2 * wave + x[3] - 1.6), without, without + 1)


def mixed(rng, n):
    """Text, a skewed number with gaps that matter, and a yes or no outcome."""
    region, age, gap = rng.integers(0, 5, n), rng.integers(18, 70, n), rng.random(n) < 0.15
    income = np.where(gap, np.nan, rng.lognormal(10, 0.5, n))
    wealth = np.nan_to_num(np.log(income) - 10)
    table = {"region": np.array(list("NESWC"))[region], "age": age, "income": income}
    risk = 0.3 * region - 0.03 * (age - 40) + wealth + 0.8 * gap - 2
    luck = rng.random(n)
    chance = expit(0.5 * (region % 2) - 0.02 * (age - 40) + 0.8 * wealth + 0.7 * gap - 1)
    return World(table, chance, 1.0 * (luck < expit(risk)), 1.0 * (luck < expit(risk + 0.6)))


def discrete(rng, n):
    """Thirty cells, so that exact matching applies."""
    site, grade, senior = rng.integers(0, 5, n), rng.integers(0, 3, n), rng.random(n) < 0.4
    table = {"site": np.array(list("ABCDE"))[site], "grade": grade, "senior": senior}
    without = np.sqrt(site) + grade * senior + rng.gamma(2, 1, n)
    chance = expit(0.25 * site + 0.3 * grade + 0.5 * senior - 1.3)
    return World(table, chance, without, without + grade)


STUDIES = {
    "randomised": (randomised, ROWS),
    "linear": (linear, ROWS),
    "small": (linear, 150),
    "heterogeneous": (heterogeneous, ROWS),
    "mixed": (mixed, ROWS),
    "discrete": (discrete, ROWS),
    "weak-overlap": (weak_overlap, ROWS),
    "nonlinear": (nonlinear, ROWS),
    "kang-schafer": (kang_schafer, ROWS),
    "friedman": (friedman, ROWS),
}


def observed(generator, rng, n):
    world = generator(rng, n)
    treated = rng.random(n) < world.chance
    outcome = np.where(treated, world.with_it, world.without)
    return pd.DataFrame({**world.covariates, "t": treated * 1, "y": outcome})


def true_effects(generator):
    world = generator(np.random.default_rng(0), 2_000_000)
    gains = world.with_it - world.without
    return {"ate": gains.mean(), "att": np.average(gains, weights=world.chance)}


def trials(generator, n, repeats):
    """For each method and estimand, the trials that were not refused: held, width and warned."""
    truth, found = true_effects(generator), defaultdict(list)
    for repeat in range(repeats):
        frame = as_frame(observed(generator, np.random.default_rng([1, repeat]), n))
        # One study for all methods, as `causal.effect` would fit the same models for each.
        study = read_study(frame, Roles(group="t", compare=["0", "1"]), "y", None, None).study
        for (name, (method, options)), estimand in product(VARIANTS.items(), ESTIMANDS):
            try:
                estimate, notes = methods.run(study, method, Settings(estimand, **options))
            except InputError:
                continue
            low, high = interval(study, estimate, 0.95)
            found[name, estimand].append((low <= truth[estimand] <= high, high - low, bool(notes)))
    return {key: np.array(values, float) for key, values in found.items()}


def coverage(repeats=150, *names):
    repeats = int(repeats)
    results = {name: trials(*STUDIES[name], repeats) for name in names or STUDIES}
    summaries = {
        "Coverage, %": lambda found: f"{100 * found[:, 0].mean():.0f}",
        "Median width": lambda found: f"{np.median(found[:, 1]):.2g}",
        "With a caution, %": lambda found: f"{100 * found[:, 2].mean():.0f}",
        "Refused, %": lambda found: f"{100 - 100 * len(found) / repeats:.0f}",
    }
    for title, summary in summaries.items():
        header(f"{title} (ate / att)", *results)
        for variant in VARIANTS:
            pairs = [[found.get((variant, e)) for e in ESTIMANDS] for found in results.values()]
            row(variant, *(shown(pair, summary) for pair in pairs))
        print()


def shown(pair, summary):
    return "refused" if any(found is None for found in pair) else " / ".join(map(summary, pair))


def match(method, n):
    table = observed(heterogeneous, np.random.default_rng(1), n)
    causal.effect(table.head(500), treatment="t", outcome="y", method=method)  # loads the libraries
    taken, result = seconds(causal.effect, table, treatment="t", outcome="y", method=method)
    pairs = result.groups["treated"].n * result.groups["control"].n
    return taken, peak_megabytes(), pairs * 8e-6, result.estimate, result.interval


def matching(n=1_000_000):
    header("Method", "Rows", "Time", "Peak memory", "Of an n x m array", "Effect (truly 1)")
    for method in "nearest", "kernel", "doubly-robust":
        taken, peak, dense, value, (low, high) = in_new_process(match, method, int(n))
        cells = f"{int(n):,}", duration(taken), f"{peak:,.0f} MB", f"1 / {dense / peak:,.0f}"
        row(method, *cells, f"{value:.3f} ({low:.3f} to {high:.3f})")


if __name__ == "__main__":
    {"coverage": coverage, "matching": matching}[sys.argv[1]](*sys.argv[2:])
