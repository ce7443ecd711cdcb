"""Structural causal models: speed and values beside DoWhy's gcm, and the check's error rates.

    python benchmarks/structural.py --peer-python PATH [--rows 100000] [--nodes 20]
    python benchmarks/structural.py --checks

DoWhy pins an older SciPy, so PATH is the interpreter of an environment of its own.
"""

import argparse
import pickle
import subprocess
import tempfile
from pathlib import Path

import measure
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression

TOLERANCE = 1e-10
DO = {"x0": 1.5}
MECHANISMS = {
    "linear": LinearRegression,
    "boosted": lambda: HistGradientBoostingRegressor(
        max_iter=20, early_stopping=False, random_state=0
    ),
}


def problem(rows, nodes):
    """Each column has up to three earlier ones as parents, so all descend from the first."""
    rng = np.random.default_rng(0)
    columns, parents = {"x0": rng.normal(size=rows)}, {}
    for name in (f"x{k}" for k in range(1, nodes)):
        # Sorted, as DoWhy sorts them: trees break ties by the order of their inputs.
        parents[name] = sorted(rng.choice(list(columns), min(3, len(columns)), False).tolist())
        terms = [rng.uniform(-0.8, 0.8) * columns[parent] for parent in parents[name]]
        columns[name] = sum(terms) + rng.laplace(size=rows)
    return pd.DataFrame(columns), parents


def ours(mechanism, rows, nodes):
    from mutatis.causal import SCM

    table, parents = problem(rows, nodes)
    chosen = "linear" if mechanism == "linear" else MECHANISMS[mechanism]()

    def run():
        return SCM(parents, mechanisms=chosen).fit(table).counterfactuals(table, DO)

    return measure.timed(lambda: run().to_numpy())


def dowhy(mechanism, rows, nodes):
    import networkx
    from dowhy import gcm

    gcm.config.disable_progress_bars()
    table, parents = problem(rows, nodes)
    edges = [(parent, child) for child in parents for parent in parents[child]]
    do = {name: lambda _, value=value: value for name, value in DO.items()}

    def run():
        model = gcm.InvertibleStructuralCausalModel(networkx.DiGraph(edges))
        model.set_causal_mechanism("x0", gcm.EmpiricalDistribution())
        for name in parents:
            regression = gcm.ml.SklearnRegressionModel(MECHANISMS[mechanism]())
            model.set_causal_mechanism(name, gcm.AdditiveNoiseModel(regression))
        gcm.fit(model, table)
        return gcm.counterfactual_samples(model, do, observed_data=table)[table.columns]

    return measure.timed(lambda: run().to_numpy())


def in_peer(python, mechanism, rows, nodes):
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder) / "answer"
        options = ["--rows", rows, "--nodes", nodes, "--as-peer", mechanism, answer]
        subprocess.run([python, __file__, *map(str, options)], check=True)
        return pickle.loads(answer.read_bytes())


def speed(python, rows, nodes):
    print(f"Fit and counterfactuals for {rows:,} rows and {nodes} nodes\n")
    measure.header(
        "Mechanisms", "mutatis", "DoWhy", "Times faster", "MB", "DoWhy's MB", "Cells that differ"
    )
    for mechanism in MECHANISMS:
        own = measure.in_new_process(ours, mechanism, rows, nodes)
        peer = in_peer(python, mechanism, rows, nodes)
        measure.row(
            mechanism,
            *(measure.duration(each.seconds) for each in (own, peer)),
            f"{peer.seconds / own.seconds:.1f}",
            *(f"{each.megabytes:.0f}" for each in (own, peer)),
            f"{(np.abs(own.result - peer.result) > TOLERANCE).sum():,} of {own.result.size:,}",
        )


def checks(tables=200, rows=2000):
    """How often `check` reports a failure, for a right model and for two wrong ones."""
    from mutatis.causal import SCM

    model = SCM({"x": ["s"], "count": ["s"], "job": ["s", "x"], "y": ["x"]})
    cases = {"Right": (0, 0), "An edge of slope 0.2 is missing": (0.2, 0)}
    cases["The noise is 1.5 times as wide in one group"] = 0, 0.5
    measure.header("Model", f"Tables with a failure, of {tables}")
    for case, (edge, widening) in cases.items():
        failed = 0
        for seed in range(1, tables + 1):
            rng = np.random.default_rng(seed)
            s, (u, v) = rng.integers(0, 2, rows), rng.normal(size=(2, rows))
            x, count = s + (1 + widening * s) * u, rng.poisson(1 + s)
            job = (np.c_[s, x, 0 * s] + rng.gumbel(size=(rows, 3))).argmax(axis=1).astype(str)
            y = x + edge * (count - 1 - s) + v
            table = pd.DataFrame({"s": s, "x": x, "count": count, "job": job, "y": y})
            failed += bool(model.fit(table).check(table).failures)
        measure.row(case, failed)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    job = parser.add_mutually_exclusive_group(required=True)
    job.add_argument("--peer-python", help="an interpreter that has DoWhy")
    job.add_argument("--checks", action="store_true")
    job.add_argument("--as-peer", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--nodes", type=int, default=20)
    options = parser.parse_args()
    if options.as_peer:
        mechanism, answer = options.as_peer
        Path(answer).write_bytes(pickle.dumps(dowhy(mechanism, options.rows, options.nodes)))
    elif options.checks:
        checks()
    else:
        speed(options.peer_python, options.rows, options.nodes)


if __name__ == "__main__":
    main()
