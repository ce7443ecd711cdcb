"""Accuracy on known truth. Usage: python benchmarks/truth.py SET [SEEDS [WORD in a case's name]].

SET is "development", "held-out" or "none" (no difference between the groups).
"""

import sys

import generators
import numpy as np
import ot
import pandas as pd
from measure import header, row
from scoring import accuracy, audit, by_rank, from_a_to_b, row_error
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold

from mutatis import transport

FIRST_SEED = 100  # development used the seeds below it
BLOCK = 1000


def sides(sample):
    table = sample.table
    cells = table[sample.true_rows.columns]
    numbers = cells.select_dtypes("number")
    levels = cells.drop(columns=numbers.columns)
    points = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    if levels.shape[1]:
        points = points.join(pd.get_dummies(levels) / np.sqrt(2))
    points, scores = points.to_numpy(float), table.score.to_numpy()
    return [(points[table.group == name], scores[table.group == name]) for name in "AB"]


def twin_regression(sample, rng):
    """The rival debiasing: regress partner's score minus twin's score on the person, then rank."""
    (x, own), (y, theirs) = sides(sample)
    size = min(len(x) // 2, len(y), BLOCK)
    totals, visits = np.zeros(len(x)), np.zeros(len(x))
    for _ in range(4 * len(x) // size):
        block, twins = rng.permutation(len(x))[: 2 * size].reshape(2, size)
        others = rng.permutation(len(y))[:size]
        totals[block] += size * transport.solve(x[block], y[others]).matrix @ theirs[others]
        totals[block] -= size * transport.solve(x[block], x[twins]).matrix @ own[twins]
        visits[block] += 1
    terms, changes, fitted = np.column_stack([x, own]), totals / np.maximum(visits, 1), own.copy()
    for train, test in KFold(3, shuffle=True, random_state=0).split(terms):
        train = train[visits[train] > 0]
        ridge = RidgeCV(np.logspace(0, 6, 13)).fit(terms[train], changes[train])
        trees = HistGradientBoostingRegressor(
            learning_rate=0.05, max_depth=2, early_stopping=True, random_state=0
        ).fit(terms[train], changes[train] - ridge.predict(terms[train]))
        fitted[test] += ridge.predict(terms[test]) + trees.predict(terms[test])
    return by_rank(sample, fitted)


def pot_rows(sample):
    """POT's EMDTransport, on standardised number columns, from at most 5,000 rows a group."""
    table, columns = sample.table, sample.true_rows.select_dtypes("number").columns
    centre, unit = table[columns].mean(), table[columns].std()
    x, y = (((table[columns] - centre) / unit).fillna(0)[table.group == name] for name in "AB")
    fitted = ot.da.EMDTransport(max_iter=2_000_000_000).fit(Xs=x.values[:5000], Xt=y.values[:5000])
    return pd.DataFrame(fitted.transform(x.values), columns=columns) * unit + centre


def one_run(case, seed):
    sample = case.sample(seed)
    result = audit(sample)
    people, table = from_a_to_b(result), sample.table
    raw = result.model.coupling("A", "B")
    raw_scores = raw @ table.score[table.group == "B"].to_numpy() / raw.sum(axis=1)
    estimates = (
        people.counterfactual_outcome.to_numpy(),
        from_a_to_b(audit(sample, with_model=True)).counterfactual_outcome.to_numpy(),
        raw_scores,
        twin_regression(sample, np.random.default_rng(seed)),
        by_rank(sample, sample.oracle_scores),
    )
    sure = np.where(people.row_agrees.to_numpy(bool, na_value=False), estimates[0], people.outcome)
    rows = result.model.counterfactuals(table[table.group == "A"], to="B")
    errors = row_error(sample, rows), row_error(sample, pot_rows(sample))
    return [accuracy(sample, scores) for scores in (*estimates, sure)], errors


def compare(cases, seeds):
    methods = "From scores", "With the model", "Raw plan", "Twin regression"
    header("Case", *methods, "Oracle", "Row agrees", "Rows", "Rows, POT")
    for name, case in cases.items():
        runs = [one_run(case, seed) for seed in seeds]
        accuracies, errors = (np.mean(part, axis=0) for part in zip(*runs, strict=True))
        cells = [f"{error:.2f}, {p:.2f} / {r:.2f}" for error, p, r, _ in accuracies]
        row(name, *cells[:5], cells[5].partition(", ")[2], *(f"{error:.2f}" for error in errors))


def shuffled_adult(seeds):
    """Tables of 4,000 Adult rows with a boosted model's scores, and sex dealt out at random."""
    from problems import DATA
    from sklearn.ensemble import HistGradientBoostingClassifier

    table = pd.read_csv(DATA / "adult.csv").drop(columns="fnlwgt")
    features = table.drop(columns=["income", "sex"])
    features = features.astype(dict.fromkeys(features.select_dtypes(exclude="number"), "category"))
    model = HistGradientBoostingClassifier(random_state=0).fit(features, table.income)
    scored = features.assign(score=model.predict_proba(features)[:, 1])
    for seed in seeds:
        part = scored.sample(4000, random_state=seed).assign(group=np.repeat(["A", "B"], 2000))
        yield generators.Sample(part, 0.5, None, None, None, None)


def false_alarms(cases, seeds):
    header("Case", "Flagged", "Flagged by the raw plan", "No evidence of a gap", "No subgroup")
    for name, case in cases.items():
        runs = []
        for sample in map(case.sample, seeds) if case else shuffled_adult(seeds):
            result = audit(sample)
            first = result.findings.comparisons[0]
            raw = sum(flips.share for flips in first.raw_flip_sets.values() if flips)
            runs.append(
                [(result.people.flip != 0).mean(), raw, not first.gap.evident, not first.subgroups]
            )
        row(name, *(f"{share:.1%}" for share in np.mean(runs, axis=0)))


def main(which, seeds="3", word=""):
    cases = {
        "none": generators.NO_DIFFERENCE | {"Adult, sex shuffled": None},
        "development": generators.DEVELOPMENT,
        "held-out": generators.HELD_OUT,
    }[which]
    run = false_alarms if which == "none" else compare
    run(
        {name: case for name, case in cases.items() if word in name},
        range(FIRST_SEED, FIRST_SEED + int(seeds)),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
