"""Fair training against POT with SciPy, and against fairlearn.

python benchmarks/learning.py thesis | aware | unaware | sweep | pairs [rows]

`thesis` and `sweep` are timings; `rows` shrinks Adult for a quick try. Settings were chosen on
other seeds than those that each table uses.
"""

import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import ot
import pandas as pd
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from generators import Case, Interacting, Mixed, Shift, Skew, Spreads
from lightgbm import LGBMClassifier
from measure import duration, header, row, seconds
from problems import DATA
from scipy import optimize, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split

import mutatis
from mutatis.tables.frames import as_frame

sys.path.append(str(Path(__file__).parents[1]))  # benchmarks run as scripts, not as a package
from examples import datasets, experiments

SIZES = (6000, 6000)
TRUTHS = {
    "Shift": Case(Shift, Interacting, sizes=SIZES),
    "Unequal spreads": Case(Spreads, Interacting, sizes=SIZES),
    "Skew": Case(Skew, Interacting, sizes=SIZES),
    "Mixed table": Case(Mixed, sizes=SIZES),
}
MAX_GAP = 0.03  # on the training rows, so as to stay under 0.05 on the others
AWARE_SEEDS = {"Adult": range(10, 13), "COMPAS": range(10, 16)}
AWARE_TRUTH_SEEDS = range(10, 12)
AWARE_STRENGTHS = (4.0, 6.0)
UNAWARE_SEEDS = {"Adult": range(2), "COMPAS": range(4)}
UNAWARE_STRENGTH = 0.25
UNAWARE_GAPS = (0.1, 0.03)
PAIRS_SEEDS = range(2)


class Split(NamedTuple):
    train: pd.DataFrame
    test: pd.DataFrame
    train_labels: np.ndarray
    test_labels: np.ndarray
    true_rows: pd.DataFrame | None = None  # of the held-out people of group A, had they been in B


def real_split(name, seed, rows=None):
    if name == "Adult":
        table = pd.read_csv(DATA / "adult.csv", nrows=rows).drop(columns=["fnlwgt", "education"])
        labels, table = table.pop("income") == ">50K", table.rename(columns={"sex": "group"})
    else:
        table = pd.read_csv(DATA / "compas.csv").query("race in ['African-American', 'Caucasian']")
        counts = ["juv_fel_count", "juv_misd_count", "juv_other_count", "priors_count"]
        labels = table.two_year_recid == 0
        table = table[["sex", "age", "c_charge_degree", *counts]].assign(group=table.race)
    return Split(*train_test_split(table, labels.to_numpy(), test_size=0.33, random_state=seed))


def truth_split(case, seed):
    sample = case.sample(seed)
    chances = special.expit(2 * (sample.table.score - sample.threshold)).to_numpy()
    labels = np.random.default_rng(seed).random(len(chances)) < chances
    table = sample.table.drop(columns="score")
    split = Split(*train_test_split(table, labels, test_size=0.33, random_state=seed))
    moved = sample.true_rows.loc[split.test.index[split.test.group == "A"]]
    return split._replace(true_rows=moved.assign(group="B"))


def ours(split, **settings):
    """Like fairlearn, it is free to change the overall rate."""
    settings = {"group": "group", "learner": "boosted", "keep_rate": False, **settings}
    return mutatis.FairClassifier(**settings).fit(split.train, split.train_labels)


def fairlearn(split, inputs, max_gap):
    """Each row's chance of approval: the same trees, on the same encoded columns."""
    # Its bound is on a group's distance from the overall rate.
    bound = max_gap * split.train.group.value_counts(normalize=True).max()
    model = ExponentiatedGradient(
        LGBMClassifier(verbosity=-1, force_col_wise=True, n_jobs=0),
        DemographicParity(difference_bound=bound),
    )
    points = inputs.encode(as_frame(split.train))
    model.fit(points, split.train_labels, sensitive_features=split.train.group)
    return lambda table: model._pmf_predict(inputs.encode(as_frame(table)))[:, 1]


def scores(split, decide):
    """Accuracy, parity gap and true flips. A randomised rule gets its expected, kindest figures."""
    chances = pd.Series(1.0 * decide(split.test))
    groups = split.test.group.to_numpy()
    figures = [
        np.where(split.test_labels, chances, 1 - chances).mean(),
        np.ptp(chances.groupby(groups).mean()),
    ]
    if split.true_rows is not None:
        figures.append(np.abs(chances[groups == "A"] - decide(split.true_rows)).mean())
    return figures


def mean_row(name, results):
    """`results` has a list of figures for each split and method."""
    means = np.mean(results, axis=0)
    row(name, *(" / ".join(f"{figure:.3f}" for figure in method) for method in means))


def aware(rows=None):
    def compare(split):
        models = [ours(split, use_group=True, max_gap=MAX_GAP, strength=s) for s in AWARE_STRENGTHS]
        rival = fairlearn(split, models[0].predictor_.inputs, MAX_GAP)
        return [scores(split, decide) for decide in (rival, *(each.predict for each in models))]

    print("Accuracy / parity gap / true flips\n")
    header("Table", "fairlearn", *(f"Strength {strength:g}" for strength in AWARE_STRENGTHS))
    for name, seeds in AWARE_SEEDS.items():
        mean_row(name, [compare(real_split(name, seed, rows)) for seed in seeds])
    for name, case in TRUTHS.items():
        mean_row(name, [compare(truth_split(case, seed)) for seed in AWARE_TRUTH_SEEDS])


def unaware(rows=None):
    def compare(split, max_gap):
        model = ours(split, max_gap=max_gap, strength=UNAWARE_STRENGTH)
        rival = fairlearn(split, model.predictor_.inputs, max_gap)
        return [scores(split, rival), scores(split, model.predict)]

    print("Accuracy / parity gap\n")
    header("Table, limit in training", "fairlearn", "mutatis")
    for name, seeds in UNAWARE_SEEDS.items():
        splits = [real_split(name, seed, rows) for seed in seeds]
        for max_gap in UNAWARE_GAPS:
            mean_row(f"{name}, {max_gap}", [compare(split, max_gap) for split in splits])


def pairs(rows=None):
    def compare(split, learner):
        kinds = ("plan", "debiased")
        settings = {"learner": learner, "use_group": True, "strength": 16.0, "keep_rate": True}
        return [scores(split, ours(split, pairs=kind, **settings).predict) for kind in kinds]

    print("Accuracy / parity gap / true flips\n")
    header("Table, learner", "Plan", "Debiased")
    for learner in "linear", "boosted":
        for name, case in TRUTHS.items():
            splits = (truth_split(case, seed) for seed in PAIRS_SEEDS)
            mean_row(f"{name}, {learner}", [compare(split, learner) for split in splits])


def timing_row(name, own, other):
    header("Task", "mutatis", "Rival", "Ratio")
    row(name, duration(own), duration(other), f"{other / own:.1f}")


def pot_plan(table):
    """The two groups' rows (intercept, group, features), and the plan's nonzero entries."""
    design = np.column_stack(
        [np.ones(len(table)), table[datasets.GROUP], datasets.features_of(table)]
    )
    x, y = (design[design[:, 1] == group] for group in (0, 1))
    plan = ot.emd([], [], ot.dist(x[:, 2:], y[:, 2:]), numItermax=2_000_000_000)
    first, second = np.nonzero(plan)
    return design, x[first] - y[second], plan[first, second]


def pot_and_scipy(train, test):
    """The intercept and weights at the last lambda, by L-BFGS with warm starts."""
    (design, gaps, masses), _ = pot_plan(train), pot_plan(test)
    labels, moments = train[datasets.TARGET].to_numpy(float), gaps.T * masses @ gaps

    def risk(theta, weight):
        logits = design @ theta
        value = np.mean(np.logaddexp(0, logits) - labels * logits)
        gradient = design.T @ (special.expit(logits) - labels) / len(labels)
        return value + weight * theta @ moments @ theta, gradient + 2 * weight * moments @ theta

    theta = np.zeros(design.shape[1])
    for weight in experiments.LAMBDAS:
        theta = optimize.minimize(risk, theta, (weight,), "L-BFGS-B", jac=True).x
    return theta


def thesis(rows=None):
    experiment = experiments.EXPERIMENTS["adult"]
    train, test = experiments.parts(experiment, datasets.adult(DATA)[:rows], 0)
    experiments.frontier(experiment, train[:2000], test[:1000])  # loads the compiled kernels
    own = np.median(
        [seconds(lambda: experiments.frontier(experiment, train, test))[0] for _ in range(3)]
    )
    other, _ = seconds(lambda: pot_and_scipy(train, test))
    timing_row("One Adult split: both plans and 11 fits, against POT and SciPy", own, other)


def sweep(rows=None):
    split = real_split("Adult", 0, rows)
    estimator = mutatis.FairClassifier(group="group", learner="boosted", use_group=True)
    held_out = split.test, split.test_labels
    own, found = seconds(
        lambda: mutatis.frontier(estimator, split.train, split.train_labels, held_out=held_out)
    )
    inputs = found.points[0].model.predictor_.inputs
    limits = np.linspace(0.01, 0.16, len(found.fair))
    other, _ = seconds(lambda: [scores(split, fairlearn(split, inputs, gap)) for gap in limits])
    timing_row("A frontier of 11 boosted models on Adult, against fairlearn", own, other)


BENCHMARKS = {each.__name__: each for each in (thesis, aware, unaware, sweep, pairs)}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in BENCHMARKS:
        sys.exit(__doc__)
    warnings.simplefilter("ignore", ConvergenceWarning)  # the tables show what gap was reached
    BENCHMARKS[sys.argv[1]](*map(int, sys.argv[2:]))
