"""Large tables. Usage: python benchmarks/scale.py [size [ROWS...] | blocks [ROWS]].

size     an audit and a fair fit of 30 mixed columns: time, peak memory and accuracy (the default)
blocks   plans in blocks against the optimum and against known truth, with ROWS in each group
"""

import sys
import tempfile
import time
from pathlib import Path

import generators
import numpy as np
import pandas as pd
from measure import duration, header, in_new_process, peak_megabytes, row, seconds
from scoring import accuracy, audit, from_a_to_b

import mutatis
from mutatis import transport

SEED = 100
BLOCK_CASES = {
    "Unequal spreads, d = 2": (generators.Spreads, 2),
    "Other correlations, d = 2": (generators.OtherCorrelations, 2),
    "Correlated columns, d = 10": (generators.Correlated, 10),
    "Mixed table, d = 30": (generators.Mixed, 30),
}


def sample_of(kind, columns, sizes, seed=SEED):
    """As `generators.Case` gives, less the many draws for its oracle, which take too much room."""
    rng = np.random.default_rng([seed, columns])
    difference = kind(columns, rng)
    scorer = generators.Scorer(difference, rng)
    own, other = (
        difference.draw(sizes[0], rng),
        difference.move(difference.draw(sizes[1], rng), rng),
    )
    x, names = np.vstack([own, other]), np.repeat(["A", "B"], sizes)
    table = difference.table(x).assign(group=names, score=scorer(x, names == "B"))
    truth = scorer(difference.move(own, rng), True)
    return generators.Sample(table, float(table.score.median()), None, None, truth, None)


def mixed_sample(rows):
    return sample_of(generators.Mixed, 30, (2 * rows // 5, rows - 2 * rows // 5))


def write_sample(path, rows):
    pd.to_pickle(mixed_sample(rows), path)


def fair_fit(sample):
    table = sample.table
    model = mutatis.FairClassifier(group="group")
    return model.fit(table.drop(columns="score"), table.score >= sample.threshold)


def one_job(job, path):
    job(mixed_sample(1000))  # imports and machine code
    sample, started = pd.read_pickle(path), time.process_time()
    taken, result = seconds(job, sample)
    processor, peak, notes = time.process_time() - started, peak_megabytes(), ["", ""]
    if job is audit:
        found = accuracy(sample, from_a_to_b(result).counterfactual_outcome.to_numpy())
        notes = [result.model.blocks_, "{:.3f}, {:.2f} / {:.2f}".format(*found)]
    return taken, processor, peak, notes


def size(*counts):
    header("Job", "Rows", "Time", "Ratio", "CPU time", "Peak MB", "Blocks", "Accuracy")
    first = {}
    with tempfile.TemporaryDirectory() as folder:
        for rows in counts or (100_000, 1_000_000):
            in_new_process(write_sample, path := Path(folder) / "sample", rows)
            for name, job in ("Audit", audit), ("Fair fit", fair_fit):
                taken, processor, peak, notes = in_new_process(one_job, job, path)
                ratio = taken / first.setdefault(name, taken)
                times = duration(taken), f"{ratio:.1f}", duration(processor)
                row(name, f"{rows:,}", *times, f"{peak:,.0f}", *notes)


def blocks(rows=30_000):
    header("Case", "Plan", "Cost over the optimum", "Accuracy of partners' scores")
    for name, (kind, columns) in BLOCK_CASES.items():
        sample = sample_of(kind, columns, (rows, rows))
        model = mutatis.TransportCounterfactuals(group="group", ignore="score").fit(sample.table)
        population = model.population_
        x, y = np.split(population.points[np.argsort(population.rows)], 2)
        best = transport.solve(x, y, progress=False)
        plans = {"exact": best}
        for block_size in transport.blocks.BLOCK_SIZE, 250:
            plan = transport.solve_in_blocks(x, y, block_size=block_size, progress=False)
            plans[f"{plan.blocks} blocks"] = plan
        for how, plan in plans.items():
            found = accuracy(sample, rows * plan.matrix @ sample.table.score[rows:].to_numpy())
            excess = f"{plan.cost / best.cost - 1:.1%}"
            row(name, how, excess, "{:.2f}, {:.2f} / {:.2f}".format(*found))


def main(which="size", *numbers):
    {"size": size, "blocks": blocks}[which](*map(int, numbers))


if __name__ == "__main__":
    main(*sys.argv[1:])
