"""Recourse beside DiCE on Adult and German, and beside the exact optimum of a linear model.

Usage: python benchmarks/recourse.py [--peer-python PYTHON] [--cache FILE] [--people 200]

PYTHON is an interpreter that has dice-ml. Without it, and without a cache, only mutatis runs.
DiCE's methods each stop after --peer-seconds, and are compared on the people that they reached.
"""

import argparse
import contextlib
import io
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import duration, header, in_new_process, peak_megabytes, row, seconds
from scipy import optimize
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

DATA = Path(__file__).parents[2] / "shared" / "data"
METHODS = "random", "genetic", "kdtree"
CASES = [(name, kind) for name in ("adult", "german") for kind in ("logistic", "boosted")]
TABLES = {
    "adult": {
        "target": ("income", ">50K"),
        "dropped": ["fnlwgt", "education"],
        "fixed": ["age", "marital_status", "relationship", "race", "sex", "native_country"],
        "ranges": {"hours_per_week": [10, 60], "capital_gain": [0, 20_000]},
    },
    "german": {
        "target": ("credit_risk", "good"),
        "dropped": [],
        "fixed": ["age", "personal_status_sex", "sex", "foreign_worker", "people_liable"],
        "ranges": {"duration_months": [6, 60]},
    },
}


class Case:
    """Both interpreters build the same model, and take the same refused people."""

    def __init__(self, name, kind, people):
        spec = TABLES[name]
        self.fixed, self.ranges = spec["fixed"], spec["ranges"]
        self.table = pd.read_csv(DATA / f"{name}.csv").drop(columns=spec["dropped"]).dropna()
        self.truth = (self.table.pop(spec["target"][0]) == spec["target"][1]).astype(int)
        self.numbers = list(self.table.select_dtypes("number"))
        self.levels = [column for column in self.table if column not in self.numbers]
        self.free = [column for column in self.table if column not in self.fixed]
        encoder = make_column_transformer(
            (StandardScaler(), self.numbers),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), self.levels),
        )
        learner = (
            LogisticRegression(max_iter=1000)
            if kind == "logistic"
            else HistGradientBoostingClassifier(early_stopping=False, random_state=0)
        )
        self.model = make_pipeline(encoder, learner).fit(self.table, self.truth)
        refused = self.table[self.model.predict(self.table) == 0]
        self.rows = refused.sample(frac=1, random_state=0)[:people].reset_index(drop=True)

    def ours(self, count=None, model=None):
        import mutatis

        return mutatis.recourse(
            model or self.model,
            self.rows[:count],
            data=self.table,
            fixed=self.fixed,
            ranges=self.ranges,
            favorable=1,
        )

    def marks(self, answers):
        """For each person: whether the answer is valid, its distance, and its changes.

        The distance is the same for both libraries and is neither's own: a number's move over
        its plain standard deviation, and 1 for another level.
        """
        rows, given = self.rows[: len(answers)], answers["found"].to_numpy(bool)
        answers = answers[rows.columns].astype(rows.dtypes)
        changed = answers != rows
        broken = changed[self.fixed].any(axis=1)
        for name, (low, high) in self.ranges.items():
            broken |= changed[name] & ~answers[name].between(low, high)
        broken |= self.model.predict(answers) != 1
        moves = (answers[self.numbers] - rows[self.numbers]).abs() / self.table[self.numbers].std()
        return pd.DataFrame(
            {
                "found": given & ~broken,
                "broken": given & broken,
                "distance": moves.sum(axis=1) + changed[self.levels].sum(axis=1),
                "changes": changed.sum(axis=1),
            }
        )


def run_ours(name, kind, people):
    case = Case(name, kind, people)
    case.ours(2)  # imports and compiled kernels, as DiCE's set-up is not timed either
    taken, answers = seconds(case.ours)
    return {"seconds": taken, "megabytes": peak_megabytes(), **case.marks(answers).to_dict("list")}


def run_peer(name, kind, method, people, limit):
    """One person a call, as DiCE's own loop does, so that a failure costs only that person."""
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    case = Case(name, kind, people)
    as_objects = dict.fromkeys(case.levels, object)
    table = case.table.astype(as_objects).assign(truth=case.truth)
    data = dice_ml.Data(dataframe=table, continuous_features=case.numbers, outcome_name="truth")
    dice = dice_ml.Dice(data, dice_ml.Model(model=case.model, backend="sklearn"), method=method)
    options = {"features_to_vary": case.free, "permitted_range": case.ranges, "desired_class": 1}
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 (DiCE draws from the global generators)
    answers, started = [], time.perf_counter()
    while len(answers) < len(case.rows) and time.perf_counter() - started < limit:
        person, found = case.rows.iloc[[len(answers)]].astype(as_objects), None
        with (
            contextlib.suppress(UserConfigValidationException, TimeoutError),
            contextlib.redirect_stdout(io.StringIO()),
            alarm(limit),
        ):
            example = dice.generate_counterfactuals(person, 1, **options).cf_examples_list[0]
            found = example.final_cfs_df_sparse
            found = example.final_cfs_df if found is None else found
        has_one = found is not None and len(found) > 0
        answers.append((found[:1] if has_one else person).assign(found=has_one))
    taken = time.perf_counter() - started
    marks = case.marks(pd.concat(answers, ignore_index=True))
    return {"seconds": taken, "megabytes": peak_megabytes(), **marks.to_dict("list")}


@contextlib.contextmanager
def alarm(limit):
    """The genetic method can search without end for one person."""
    import signal

    def ring(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, limit)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def peer_result(arguments, name, kind, method):
    # The random method finds the most, so it gets the most time.
    limit = arguments.peer_seconds * (4 if method == "random" else 1)
    job = json.dumps([name, kind, method, arguments.people, limit])
    path = arguments.cache
    cache = json.loads(path.read_text()) if path and path.exists() else {}
    if job not in cache and arguments.peer_python:
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder) / "result.json"
            command = [arguments.peer_python, __file__, "--peer-job", job, "--cache", out]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"DiCE failed on {job}:\n{done.stderr[-2000:]}")
            cache[job] = json.loads(out.read_text())
        if path:
            path.write_text(json.dumps(cache))
    return cache.get(job)


def beside_dice(arguments):
    header(
        *["Table, model", "Method", "People", "Time a person", "Times ours", "Found (ours)"],
        *["Distance (ours)", "Changes (ours)", "Invalid", "Peak MB"],
    )
    for name, kind in CASES:
        ours = in_new_process(run_ours, name, kind, arguments.people)
        results = {f"DiCE {m}": peer_result(arguments, name, kind, m) for m in METHODS}
        for method, result in ({"mutatis": ours} | results).items():
            if result:
                row(f"{name}, {kind}", method, *compared(pd.DataFrame(result), pd.DataFrame(ours)))


def compared(theirs, ours):
    """Distances and changes are means over the people for whom both found a valid answer."""
    pace, our_pace = (result["seconds"][0] / len(result) for result in (theirs, ours))
    ours = ours[: len(theirs)]
    both = theirs["found"] & ours["found"]

    def pair(column, rows, style):
        if not rows.any():
            return "n/a"
        figures = [format(result[column][rows].mean(), style) for result in (theirs, ours)]
        return figures[0] if pace == our_pace else "{} ({})".format(*figures)

    return (
        *[len(theirs), duration(pace), f"{pace / our_pace:.1f}", pair("found", both | True, ".0%")],
        *[pair("distance", both, ".2f"), pair("changes", both, ".2f"), theirs["broken"].sum()],
        f"{theirs['megabytes'][0]:.0f}",
    )


def optimum(case, person, scales):
    """The least cost that lifts the logit above 0, by integer programming.

    Each value that a column may take is a 0/1 variable, or a number's steps up and down are
    whole variables where it has many values.
    """
    columns, costs, sizes, moved = [], [], [], []
    for name in case.free:
        own, seen = person[name].iloc[0], case.table[name].unique()
        if name in case.levels or (len(seen) <= 20 and name not in case.ranges):
            options = [(value, 0, 1) for value in seen if value != own]
        else:
            low, high = case.ranges.get(name, (seen.min(), seen.max()))
            steps = [(own + 1, low - own, high - own), (own - 1, own - high, own - low)]
            options = [step for step in steps if step[2] > 0]
        for value, fewest, most in options:
            columns.append(name)
            costs.append(1 if name in case.levels else abs(value - own) / scales[name])
            sizes.append((max(fewest, 1), most))
            moved.append(person.assign(**{name: value}))
    logits = case.model.decision_function(pd.concat([person, *moved]))
    gains, (fewest, most) = logits[1:] - logits[0], np.transpose(sizes)
    alone = [np.array(columns) == name for name in case.free]
    alone = [cells for cells in alone if (most[cells] == 1).all()]
    return optimize.milp(
        costs,
        integrality=np.where(most == 1, 1, 3),  # 3: nothing, or a whole number within the bounds
        bounds=optimize.Bounds(np.where(most == 1, 0, fewest), most),
        constraints=[(1e6 * gains, -1e6 * logits[0]), (np.array(alone, float), 0, 1)],
        options={"mip_rel_gap": 1e-6},
    ).fun


def beside_the_optimum(people):
    from mutatis.tables.codes import NumberCode

    header("Table", "The search sees", "People", "Mean excess", "Worst excess", "Within 1%")
    for name in TABLES:
        case = Case(name, "logistic", people)
        scales = {
            column: NumberCode.fit(cells.to_numpy(float), np.ones(len(cells)), "robust").unit
            for column, cells in case.table[case.numbers].items()
        }
        least = [optimum(case, case.rows.iloc[[k]], scales) for k in range(len(case.rows))]
        least = np.array(least, float)
        for sees, model in ("probabilities", case.model), ("decisions", case.model.predict):
            costs = case.ours(model=model)["cost"].fillna(np.inf).to_numpy()
            excess = (costs / least - 1)[~np.isnan(least)]
            figures = f"{excess.mean():z.3%}", f"{excess.max():z.3%}", (excess <= 0.01).sum()
            row(name, sees, len(excess), *figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=200)
    parser.add_argument("--peer-python")
    parser.add_argument("--peer-seconds", type=float, default=6, help="4 times that for random")
    parser.add_argument("--cache", type=Path, help="a JSON file that keeps DiCE's results")
    parser.add_argument("--only", choices=["dice", "optimum"])
    parser.add_argument("--peer-job", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer_job:
        arguments.cache.write_text(json.dumps(run_peer(*json.loads(arguments.peer_job))))
        sys.exit()
    if arguments.only != "optimum":
        beside_dice(arguments)
        print()
    if arguments.only != "dice":
        beside_the_optimum(arguments.people)
