"""Time every public feature on a plain table and on awkward ones, in Python and as a command.

A cell has the wall time and the peak memory, which includes the interpreter and the table. A
command's time includes starting Python, and reading and writing CSV files.
"""

import argparse
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import tempfile
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import generators
import numpy as np
import pandas as pd
from measure import duration, header, peak_megabytes, row, seconds
from scale import sample_of
from threadpoolctl import threadpool_limits

import mutatis
from mutatis import causal, maps, transport

ROWS = 1000, 30_000, 300_000
TITLES = {
    "plain": "Plain",
    "columns": "200 columns",
    "groups": "50 groups",
    "strata": "5,000 strata",
    "levels": "10,000 levels",
    "minority": "0.1% minority",
    "duplicates": "95% duplicates",
}
SHAPES = tuple(TITLES)
UNGROUPED = "plain", "columns", "levels", "duplicates"
CLOUDS = "plain", "columns", "minority", "duplicates"
ADVISED = 100  # people who get recourse


class Case(NamedTuple):
    table: pd.DataFrame  # ten mixed features unless the shape adds more, "group" and "score"
    threshold: float
    hold: list

    @classmethod
    def of(cls, shape, rows, seed):
        rng = np.random.default_rng(seed)
        few = max(5, rows // 1000) if shape == "minority" else rows // 2
        columns = 200 if shape == "columns" else 10
        table, threshold, *_ = sample_of(generators.Mixed, columns, (few, rows - few), seed)
        if shape == "groups":
            table["group"] += rng.integers(25, size=rows).astype(str)
            table["group"] = table.group.replace({"A0": "A", "B0": "B"})
        elif shape == "strata":
            table["site"] = rng.integers(min(5000, rows // 6), size=rows)
        elif shape == "levels":
            towns = rng.integers(min(10_000, rows // 3), size=rows)
            table["town"] = np.char.add("town ", towns.astype(str))
        elif shape == "duplicates":
            table = table.iloc[rng.choice(rng.permutation(rows)[: rows // 20], rows)]
        table = table.iloc[rng.permutation(rows)].reset_index(drop=True)
        return cls(table, threshold, ["site"] * (shape == "strata"))

    @property
    def roles(self):
        return {"group": "group", "hold": self.hold}

    @property
    def examples(self):
        return self.table.drop(columns="score"), self.table.score >= self.threshold

    @property
    def clouds(self):
        numbers = self.table.drop(columns="score").select_dtypes("number")
        return [numbers[self.table.group == name].to_numpy() for name in "AB"]

    @property
    def parents(self):
        causes = list(self.table.columns.drop(["group", "score"]))
        return {"x0": ["group"], "x1": ["group", "x0"], "score": causes}


def scoring_model(table):
    return table.x0 + table.x1 - table.x2 + (table.x9 == "a")


# Each of these prepares what is not timed, and returns the call that is.


def audit_score(case, **options):
    subject = {"outcome": "score", "threshold": case.threshold, **case.roles, **options}
    return partial(mutatis.audit, case.table, progress=False, **subject)


def audit_decision(case):
    table = case.table.assign(score=case.examples[1])
    return audit_score(case._replace(table=table, threshold=None))


def audit_model(case):
    return audit_score(case, outcome=None, model=scoring_model, threshold=0, ignore="score")


def audit_with_reference(case):
    return audit_score(case, reference="A")


def audit_on_processes(case):
    return mutatis.cluster("local")(audit_score(case))


def save_report(case):
    return partial(audit_score(case)().save, "report")


def counterfactuals(case, kind="Transport"):
    model = getattr(mutatis, f"{kind}Counterfactuals")(ignore="score", **case.roles)
    return lambda: model.fit(case.table).counterfactuals(case.table, "B", keep_unmatched=True)


def new_pairs(case):
    model = mutatis.TransportCounterfactuals(ignore="score", **case.roles).fit(case.table)
    return partial(model.pairs, case.table.assign(x0=case.table.x0 + 0.1), "B")


def fair_fit(case):
    return partial(mutatis.FairClassifier(**case.roles).fit, *case.examples)


def frontier(case):
    return partial(mutatis.frontier, mutatis.FairClassifier(**case.roles), *case.examples)


def quickly_fitted(case):
    """A predictor's size and speed do not depend on how many rows it was fitted on."""
    return fair_fit(case._replace(table=case.table[:30_000]))()


def predict(case):
    return partial(quickly_fitted(case).predict_proba, case.examples[0])


def save_and_load(case):
    model = mutatis.TransportCounterfactuals(ignore="score", **case.roles).fit(case.table)
    return lambda: (mutatis.save(model, "model.mutatis"), mutatis.load("model.mutatis"))


def recourse(case):
    table = case.examples[0]
    options = {"data": table, "fixed": "group", "threshold": 0}
    return partial(mutatis.recourse, scoring_model, table[:ADVISED], **options)


def effect(case):
    roles = {"treatment": "group", "treated": "A", "control": "B", "categorical": case.hold}
    return partial(causal.effect, case.table, outcome="score", trim=0.05, **roles)


def scm(case):
    model = causal.SCM(parents=case.parents)
    return lambda: model.fit(case.table).counterfactuals(case.table, do={"group": "B"})


def point_map(name, axes=None):
    def prepare(case):
        x, y = (cloud[:, :axes] for cloud in case.clouds)
        return lambda: getattr(maps, name)().fit(x, y).transform(x)

    return prepare


def solver(name, **options):
    return lambda case: partial(getattr(transport, name), *case.clouds, progress=False, **options)


class Command:
    """Exit code 2 is a refusal, unless the error is unexpected."""

    def __init__(self, *words):
        self.arguments = [sys.executable, "-m", "mutatis", *words]

    def __call__(self):
        done = subprocess.run(self.arguments, capture_output=True, text=True, check=False)
        if done.returncode:
            refused = done.returncode == 2 and "Unexpected" not in done.stderr
            raise (mutatis.InputError if refused else RuntimeError)(done.stderr.strip())


def on_table(name, *words, out="out"):
    return Command(name, "../table.csv", *words, "--out", out)


def role_words(case):
    return "--group", "group", *(f"--hold={name}" for name in case.hold)


def scored_command(name):
    return lambda case: on_table(
        name, *role_words(case), "--outcome=score", f"--threshold={case.threshold}"
    )


def counterfactuals_command(case):
    words = *role_words(case), "--ignore=score", "--to=B"
    return on_table("counterfactuals", *words, out="out.csv")


def predict_command(case):
    mutatis.save(quickly_fitted(case), "model.mutatis")
    return on_table("predict", "--model=model.mutatis", out="out.csv")


def recourse_command(case):
    mutatis.save(quickly_fitted(case), "model.mutatis")
    case.table[:ADVISED].to_csv("rows.csv", index=False)
    words = "--data=../table.csv", "--model=model.mutatis", "--fixed=group", "--ignore=score"
    return Command("recourse", "rows.csv", *words, "--out=out.csv")


def effect_command(case):
    words = "--treatment=group", "--treated=A", "--control=B", "--outcome=score", "--trim=0.05"
    return on_table("effect", *words, *(f"--categorical={name}" for name in case.hold))


def scm_command(case):
    edges = [f"--edge={a} -> {b}" for b, parents in case.parents.items() for a in parents]
    return on_table("scm", *edges, "--do=group=B")


def register_command(case):
    for name, cloud in zip("xy", case.clouds, strict=True):
        pd.DataFrame(cloud[:, :3], columns=list("abc")).to_csv(f"{name}.csv", index=False)
    return Command("register", "x.csv", "y.csv", "--out=out")


class Feature(NamedTuple):
    prepare: object
    shapes: tuple
    # Without --all, the most rows that the plain table and the awkward ones get.
    plain_rows: int
    awkward_rows: int


SMALL, MEDIUM, LARGE = ROWS
PLAIN = ("plain",)
FEATURES = {
    "python": {
        "audit score": Feature(audit_score, SHAPES, LARGE, LARGE),
        "audit decision": Feature(audit_decision, SHAPES, LARGE, SMALL),
        "audit model": Feature(audit_model, SHAPES, LARGE, SMALL),
        "audit with a reference": Feature(audit_with_reference, ("groups",), 0, LARGE),
        "audit on processes": Feature(audit_on_processes, ("groups", "strata"), 0, MEDIUM),
        "save report": Feature(save_report, ("plain", "columns", "groups"), MEDIUM, SMALL),
        "counterfactuals": Feature(counterfactuals, SHAPES, LARGE, MEDIUM),
        "pairs of new rows": Feature(new_pairs, PLAIN, LARGE, 0),
        "nearest model": Feature(partial(counterfactuals, kind="Nearest"), PLAIN, LARGE, 0),
        "entropic model": Feature(partial(counterfactuals, kind="Entropic"), PLAIN, MEDIUM, 0),
        "fair fit": Feature(fair_fit, SHAPES, LARGE, LARGE),
        "frontier": Feature(frontier, SHAPES, LARGE, SMALL),
        "predict": Feature(predict, UNGROUPED, LARGE, MEDIUM),
        "save and load": Feature(save_and_load, UNGROUPED, LARGE, MEDIUM),
        "recourse": Feature(recourse, UNGROUPED, LARGE, MEDIUM),
        "effect": Feature(effect, SHAPES, LARGE, MEDIUM),
        "scm": Feature(scm, SHAPES, LARGE, MEDIUM),
        **{
            f"{name}Map": Feature(point_map(f"{name}Map"), CLOUDS, LARGE, MEDIUM)
            for name in ("Auto", "Gaussian", "Quantile", "Displacement", "Reference")
        },
        "EntropicMap": Feature(point_map("EntropicMap"), CLOUDS, MEDIUM, SMALL),
        "FlowMap": Feature(point_map("FlowMap", axes=3), PLAIN, MEDIUM, 0),
        "LipschitzMap": Feature(point_map("LipschitzMap"), PLAIN, MEDIUM, 0),
        "solve": Feature(solver("solve"), CLOUDS, MEDIUM, MEDIUM),
        "solve_in_blocks": Feature(solver("solve_in_blocks"), CLOUDS, LARGE, MEDIUM),
        "sinkhorn": Feature(solver("sinkhorn", epsilon=1.0), CLOUDS, MEDIUM, SMALL),
    },
    "command": {
        "audit": Feature(scored_command("audit"), SHAPES, LARGE, SMALL),
        "counterfactuals": Feature(counterfactuals_command, SHAPES, LARGE, SMALL),
        "train": Feature(scored_command("train"), SHAPES, LARGE, SMALL),
        "predict": Feature(predict_command, UNGROUPED, LARGE, 0),
        "recourse": Feature(recourse_command, UNGROUPED, LARGE, 0),
        "effect": Feature(effect_command, SHAPES, LARGE, 0),
        "scm": Feature(scm_command, SHAPES, LARGE, 0),
        "register": Feature(register_command, PLAIN, MEDIUM, 0),
    },
}


def is_usual(feature, shape, rows):
    return rows <= (feature.plain_rows if shape == "plain" else feature.awkward_rows)


def write_case(folder, shape, rows, seed, as_csv):
    folder.mkdir()
    pd.to_pickle(case := Case.of(shape, rows, seed), folder / "case")
    if as_csv:
        case.table.to_csv(folder / "table.csv", index=False)


def run_case(prepare, folder, pipe):
    os.setpgrp()  # so that a command or a worker is stopped along with this process
    os.chdir(tempfile.mkdtemp(dir=folder))
    warnings.simplefilter("ignore")

    def outcome(call):
        try:
            call()
        except mutatis.InputError as error:
            return error
        return None

    try:
        call = prepare(pd.read_pickle(folder / "case"))
        is_command = isinstance(call, Command)
        pipe.send(None)
        taken, refusal = seconds(outcome, call)
    except Exception as error:
        pipe.send(("failed", repr(error)))
        return
    peak = peak_megabytes(resource.RUSAGE_CHILDREN if is_command else resource.RUSAGE_SELF)
    if refusal:
        pipe.send((f"refused in {duration(taken)}", str(refusal)))
    else:
        pipe.send((f"{duration(taken)}, {peak:,.0f} MB", ""))


def forked(target, *arguments):
    process = multiprocessing.get_context("fork").Process(target=target, args=arguments)
    process.start()
    return process


def measured(prepare, folder, cap):
    """A cell, and any error's message. Preparing has a cap of its own."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    process = forked(run_case, prepare, folder, theirs)
    theirs.close()
    try:
        while ours.poll(cap):
            if answer := ours.recv():
                return answer
        return f"over {cap:g} s", ""
    except EOFError:
        process.join()
        return "failed", "The process died."
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.join()


def warm_up():
    """Load the imports and machine code once. OpenMP's threads would not survive a fork."""
    with threadpool_limits(1):
        case = Case.of("plain", 400, 0)
        for prepare in audit_score, fair_fit, solver("sinkhorn", epsilon=1.0), recourse:
            prepare(case)()


def print_table(through, rows, folder, options):
    cases = {
        name: [
            shape
            for shape in options.shapes
            if shape in feature.shapes and (options.all or is_usual(feature, shape, rows))
        ]
        for name, feature in FEATURES[through].items()
        if any(word.lower() in name.lower() for word in options.features)
    }
    if not (shapes := [s for s in options.shapes if any(s in each for each in cases.values())]):
        return
    as_csv, messages = through == "command", []
    for shape in shapes:
        forked(write_case, folder / shape, shape, rows, options.seed, as_csv).join()
    print()
    header(f"{through.capitalize()}, {rows:,} rows", *map(TITLES.get, shapes))
    for name, chosen in cases.items():
        cells = {}
        for shape in chosen:
            cells[shape], why = measured(
                FEATURES[through][name].prepare, folder / shape, options.cap
            )
            messages += [f"{name}, {shape}: {why}"] * bool(why)
        if cells:
            row(name, *(cells.get(shape, "") for shape in shapes))
    print(*messages, sep="\n", file=sys.stderr, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=ROWS)
    parser.add_argument("--features", nargs="+", default=[""], help="words in their names")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--through", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--cap", type=float, default=300, help="seconds for one case")
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--all", action="store_true", help="also the slow cases on large tables")
    options = parser.parse_args()
    warm_up()
    for rows in options.rows:
        for through in options.through:
            with tempfile.TemporaryDirectory() as folder:
                print_table(through, rows, Path(folder), options)


if __name__ == "__main__":
    main()
