"""A folder's audit on worker processes of this machine, each under a cap on its memory.

Usage: python benchmarks/cluster.py [ROWSxWORKERS ...]    (0 workers: no cluster)
"""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import generators
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from measure import duration, header, in_new_process, peak_megabytes, row, seconds
from scoring import accuracy

import mutatis

COLUMNS, FILE_ROWS, CAP = 20, 500_000, "1.5GB"
RUNS = "1000000x0", "1000000x1", "1000000x2", "10000000x2"


def write_folder(folder, rows):
    """Sorted by group. Keeps the first file's truth. Returns a threshold and the size."""
    rng = np.random.default_rng(200)
    difference = generators.Mixed(COLUMNS, rng)
    scorer = generators.Scorer(difference, rng)
    folder.mkdir()
    count = max(2, rows // FILE_ROWS)
    for number in range(count):
        x, is_b = difference.draw(rows // count, rng), number >= count / 2
        x = difference.move(x, rng) if is_b else x
        table = difference.table(x).assign(group="AB"[is_b], score=scorer(x, is_b))
        table.to_parquet(folder / f"{number:03}.parquet")
        if not number:
            truth = scorer(difference.move(x, rng), True)
            first = generators.Sample(table, float(table.score.median()), None, None, truth, None)
    pd.to_pickle(first, folder.with_suffix(".truth"))
    return first.threshold, first.table.memory_usage(deep=True).sum() * count


def audit(folder, threshold, workers):
    out, worker_peak = folder.with_suffix(".out"), ""
    with ExitStack() as stack:
        if workers:
            settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
            pool = LocalCluster(
                n_workers=workers, threads_per_worker=1, memory_limit=CAP, **settings
            )
            client = stack.enter_context(Client(stack.enter_context(pool)))
            stack.enter_context(mutatis.cluster(client))
            before = set(client.nthreads())

        def job():
            mutatis.audit(folder, group="group", outcome="score", threshold=threshold).save(out)

        taken, _ = seconds(job)
        if workers:
            restarted = "" if set(client.nthreads()) == before else ", restarted"
            worker_peak = f"{max(client.run(peak_megabytes).values()):,.0f} MB{restarted}"
    peak, first = peak_megabytes(), pd.read_pickle(folder.with_suffix(".truth"))
    people = pd.read_parquet(out / "people", filters=[("row", "<", len(first.table))])
    found = accuracy(first, people.counterfactual_outcome.to_numpy())
    return duration(taken), worker_peak, f"{peak:,.0f} MB", "{:.2f}, {:.2f} / {:.2f}".format(*found)


def main(runs):
    header(
        "Rows",
        "Files; in pandas",
        "Workers",
        "Time",
        "A worker's peak",
        "The caller's peak",
        "Accuracy",
    )
    with tempfile.TemporaryDirectory() as scratch:
        written = {}
        for rows, workers in (map(int, run.split("x")) for run in runs):
            folder = Path(scratch, str(rows))
            if rows not in written:
                written[rows] = in_new_process(write_folder, folder, rows)
            threshold, in_memory = written[rows]
            stored = sum(file.stat().st_size for file in folder.iterdir())
            size = f"{stored / 1e6:,.0f}; {in_memory / 1e6:,.0f} MB"
            figures = in_new_process(audit, folder, threshold, workers)
            row(f"{rows:,}", size, workers or "no cluster", *figures)


if __name__ == "__main__":
    main(sys.argv[1:] or RUNS)
