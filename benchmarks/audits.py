"""Whole audits, from Python and the command line, beside one POT solve on Adult.

Usage: python benchmarks/audits.py
"""

import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import problems
import solver
from measure import duration, header, in_new_process, peak_megabytes, row, seconds

LATER_OUTCOMES = [
    "is_recid",
    "is_violent_recid",
    "event",
    "two_year_recid",
    "v_decile_score",
    "v_score_text",
]
AUDITS = {
    "german": {"group": "sex", "outcome": "credit_risk", "favorable": "good"},
    "berkeley": {"group": "Gender", "outcome": "Admit", "hold": "Dept"},
    "law": {"group": "race", "outcome": "ZFYA", "ignore": "first_pf", "reference": "White"},
    "compas": {
        "group": ["race", "sex"],
        "outcome": "decile_score",
        "threshold": 5,
        "lower_is_better": True,
        "ignore": LATER_OUTCOMES,
    },
    "adult": {"group": "sex", "outcome": "income", "favorable": ">50K", "ignore": "fnlwgt"},
}


def stages(path, options):
    import mutatis
    from mutatis.demo import loan_table
    from mutatis.files import read_table

    with tempfile.TemporaryDirectory() as folder:
        # Imports and cached machine code count in the command's time, not in these.
        mutatis.audit(loan_table(400), group="sex", outcome="score").save(folder)
        read_table(Path(folder) / "people.csv")
        reading, table = seconds(read_table, path)
        auditing, result = seconds(mutatis.audit, table.frame, progress=False, **options)
        reporting, _ = seconds(result.save, folder)
    return len(table.frame), reading, auditing, reporting, peak_megabytes()


def command(*arguments):
    words = [sys.executable, *map(str, arguments)]
    return seconds(subprocess.run, words, check=True, capture_output=True)[0]


def flags(options):
    for name, values in options.items():
        for value in values if isinstance(values, list) else [values]:
            yield f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")


def ctrl_c_delay(after):
    solver.ours(*problems.gaussian(200, 300, 3, 0))
    x, y = problems.gaussian(100_000, 100_000, 10, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs start without it
    threading.Timer(after, signal.raise_signal, [signal.SIGINT]).start()
    started = time.perf_counter()
    try:
        solver.ours(x, y)
    except KeyboardInterrupt:
        return time.perf_counter() - started - after
    raise AssertionError("the solve ended before the interrupt")


def main():
    import pandas as pd

    header("Table", "Rows", "Reading", "Audit", "Reporting", "Peak MB", "Command")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pd.read_csv(problems.DATA / "adult.csv").sample(32_724, random_state=solver.SEED).to_csv(
            folder / "adult.csv", index=False
        )
        jobs = [(problems.DATA / f"{name}.csv", options) for name, options in AUDITS.items()]
        jobs.append((folder / "adult.csv", AUDITS["adult"]))
        for path, options in jobs:
            rows, *times, peak = in_new_process(stages, path, options)
            whole = command(
                "-m", "mutatis", "audit", path, *flags(options), "--out", folder / "out"
            )
            row(path.stem, f"{rows:,}", *map(duration, times), f"{peak:,.0f}", duration(whole))
    pot = in_new_process(solver.measure, "dense", "Adult, 32,724 rows")
    print(f"\nPOT's one solve on 32,724 Adult rows: {duration(pot.seconds)}")
    print(f"import mutatis: {duration(command('-c', 'import mutatis'))}")
    print(f"mutatis --help: {duration(command('-m', 'mutatis', '--help'))}")
    slowest = max(in_new_process(ctrl_c_delay, after) for after in (0.3, 2, 5, 9, 14))
    print(f"Slowest of five Ctrl-Cs in a large solve: {duration(slowest)}")


if __name__ == "__main__":
    main()
