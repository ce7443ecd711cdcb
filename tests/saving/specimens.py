"""A small file of each kind, from made-up data, and the answers it gave on the day it was saved.

`python -m tests.saving.specimens` adds the files that the current format version lacks. It never
replaces one: they stand for the files that users hold.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import mutatis
from mutatis import causal, maps
from mutatis.demo import loan_table
from mutatis.saving.archive import VERSION

POINTS = [[0.0, 0.0], [1.5, -0.5], [-1.0, 2.0]]
ROWS = pd.DataFrame(
    {
        "sex": ["Female", "Female", "Female"],
        "region": ["North", "East", "West"],
        "income": [25_000, 41_000, 60_000],
        "debt_ratio": [0.1, 0.3, 0.5],
    }
)


def answers(fitted):
    if isinstance(fitted, maps.PointMap):
        return np.append(fitted.transform(POINTS), fitted.inverse_transform(POINTS)).tolist()
    if isinstance(fitted, causal.SCM):
        moved = fitted.counterfactuals(ROWS.assign(age=[25, 40, 60]), {"sex": "Male"})
        return [*moved.age, *moved.income, *moved.debt_ratio, *map(len, moved.region)]
    if isinstance(fitted, mutatis.CounterfactualModel):
        pairs = fitted.pairs(ROWS, "Male")
        return np.bincount(pairs.row, pairs.weight * pairs.worlds.income).tolist()
    return getattr(fitted, "predict_proba", fitted.predict)(ROWS).ravel().tolist()


def fitted_objects():
    x, y = np.random.default_rng(0).normal(size=(2, 300, 2))
    y[:, 1] = y[:, 1] / 2 + y[:, 0] ** 2
    for name in set(maps.__all__) - {"PointMap"}:
        yield name, getattr(maps, name)().fit(x, y)
    table = loan_table(80)
    X, score = table[ROWS.columns], table.score
    for name in mutatis.__all__:
        if name.endswith("Counterfactuals"):
            graph = {"parents": {"income": ["sex"]}} if name.startswith("Structural") else {}
            yield name, getattr(mutatis, name)(group="sex", **graph).fit(X)
    parents = causal.parse_graph(["sex -> region, age, income -> debt_ratio"])
    mechanisms = {"age": "ordinal", "income": causal.Quantile(), "debt_ratio": causal.Additive()}
    yield "SCM", causal.SCM(parents, mechanisms=mechanisms).fit(table)
    learners = {"linear": None, "kernel": {"n_components": 5}, "boosted": {"n_estimators": 3}}
    for learner, params in learners.items():
        options = {"group": "sex", "learner": learner, "learner_params": params}
        yield f"FairClassifier-{learner}", mutatis.FairClassifier(**options).fit(X, score >= 600)
    narrowed = mutatis.FairClassifier(group="sex", strength=0.0, max_gap=0.05)
    yield "FairClassifier-max-gap", narrowed.fit(X, score >= 600)
    yield "FairRegressor", mutatis.FairRegressor(group="sex", use_group=True).fit(X, score)


if __name__ == "__main__":
    folder = Path(__file__).parent / f"version_{VERSION}"
    record = folder / "answers.json"
    known = json.loads(record.read_text()) if record.exists() else {}
    for name, fitted in fitted_objects():
        if name not in known:
            mutatis.save(fitted, folder / f"{name}.mutatis")
            known[name] = answers(fitted)
    record.write_text(json.dumps(known, indent=1, sort_keys=True) + "\n")
