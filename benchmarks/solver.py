"""The exact solver beside POT's. Usage: python benchmarks/solver.py [WORD in a problem's name]."""

import os
import sys
import tempfile
import time
from functools import partial

import problems
from measure import duration, header, in_new_process, row, timed

SEED = 2027
TO_OPTIMALITY = 2_000_000_000


def medium(make, *arguments, **options):
    return partial(make, 5000, 7000, *arguments, seed=SEED, **options)


DENSE, BOTH, NEITHER = ("dense",), ("dense", "lazy"), ()
PROBLEMS = {
    **{
        f"{n:,} x {n:,}, d = {d}": (partial(problems.gaussian, n, n, d, SEED), DENSE)
        for n in (100, 1000)
        for d in (2, 10, 100)
    },
    "Gaussian, d = 2": (medium(problems.gaussian, 2), BOTH),
    "Gaussian, d = 10": (medium(problems.gaussian, 10), BOTH),
    "Gaussian, d = 100": (medium(problems.gaussian, 100), DENSE),
    **{f"Student t, d = {d}": (medium(problems.student, d), DENSE) for d in (2, 10)},
    **{f"Lognormal, d = {d}": (medium(problems.lognormal, d), DENSE) for d in (2, 10)},
    **{
        f"Clusters {apart:,} apart, d = {d}": (medium(problems.clusters, d, apart=apart), DENSE)
        for apart in (10, 100, 1000)
        for d in (2, 10)
    },
    **{f"{k} categorical columns": (medium(problems.categorical, k), DENSE) for k in (6, 12)},
    "Adult, 48,842 rows": (partial(problems.adult, 48_842, SEED), NEITHER),
    **{
        f"{n:,} x {n:,}, d = {d}": (partial(problems.gaussian, n, n, d, SEED), NEITHER)
        for n in (50_000, 100_000)
        for d in (2, 10)
    },
    "Adult, 32,724 rows": (partial(problems.adult, 32_724, SEED), DENSE),
}


def ours(x, y):
    from mutatis import transport

    return transport.solve(x, y, progress=False).cost


def dense(x, y):
    import ot

    return ot.emd2([], [], ot.dist(x, y), numItermax=TO_OPTIMALITY)


def lazy(x, y):
    import ot

    return ot.lp.emd2_lazy(x, y, numItermax=TO_OPTIMALITY, return_matrix=False)


SOLVERS = {"ours": ours, "dense": dense, "lazy": lazy}


def measure(solver, problem):
    SOLVERS[solver](*problems.gaussian(200, 300, 3, 0))  # imports and cached machine code
    return timed(partial(SOLVERS[solver], *PROBLEMS[problem][0]()))


def first_call():
    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ["NUMBA_CACHE_DIR"] = empty_cache
        started = time.perf_counter()
        ours(*problems.gaussian(1000, 1000, 10, SEED))
        return time.perf_counter() - started


def main(word=""):
    print(f"First call, with imports and compiling: {duration(in_new_process(first_call))}\n")
    header("Problem", "mutatis", "POT", "Ratio", "mutatis, MB", "POT, MB", "POT lazy")
    for problem, (_, peers) in PROBLEMS.items():
        if word not in problem:
            continue
        own = in_new_process(measure, "ours", problem)
        others = {peer: in_new_process(measure, peer, problem) for peer in peers}
        for other in others.values():
            assert abs(other.result - own.result) <= 1e-9 * own.result, (problem, own, other)
        pot, pot_lazy = others.get("dense"), others.get("lazy")
        fastest = min((other.seconds for other in others.values()), default=None)
        row(
            problem,
            duration(own.seconds),
            duration(pot.seconds) if pot else "",
            f"{fastest / own.seconds:.1f}" if pot else "",
            f"{own.megabytes:,.0f}",
            f"{pot.megabytes:,.0f}" if pot else "",
            f"{duration(pot_lazy.seconds)}, {pot_lazy.megabytes:,.0f} MB" if pot_lazy else "",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
