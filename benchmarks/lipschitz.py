"""The Lipschitz map against known maps, against POT, and against the thesis's plain recipe.

python benchmarks/lipschitz.py [--parts thesis nonlinear ideas] [--seeds 5] [--points 10000]
"""

import argparse
import statistics
import time
from collections import defaultdict
from functools import partial

import numpy as np
import ot
import true_maps
from measure import duration, header, peak_megabytes, row, seconds

from mutatis import maps, transport
from mutatis.pairwise.neighbours import closest

# Each idea alone, then the default without its guide, then the default.
RECIPES = {
    "plain": "plain",
    "plain + bound": ["bound"],
    "plain + gaussian": ["gaussian"],
    "plain + plan": ["plan"],
    "plain + schedule": ["schedule"],
    "plain + stop": ["stop"],
    "auto, without a guide": ["gaussian", "bound", "schedule", "stop"],
    "auto, without stop": ["gaussian", "bound", "plan", "potential", "schedule"],
    "auto": "auto",
}
STEPS_BETWEEN_LOOKS = 20


def fitted(problem, seed, recipe="auto", callback=None):
    estimator = maps.LipschitzMap(recipe, random_state=seed, progress=False)
    return seconds(estimator.fit, problem.x, problem.y, callback=callback)


def barycentric(problem, new):
    """What POT's EMDTransport gives, without the 4 GB that its dense plans take at this size."""
    plan = transport.solve(problem.x, problem.y, progress=False).matrix
    rows = closest(new, problem.x)
    return (plan @ problem.y)[rows] * len(problem.x) + new - problem.x[rows]


def check_barycentric():
    small = true_maps.problem("ridges", 8, 300)
    pots = ot.da.EMDTransport().fit(Xs=small.x, Xt=small.y).transform(Xs=small.new)
    np.testing.assert_allclose(barycentric(small, small.new), pots, atol=1e-9)


def pot_errors(problem):
    linear = ot.da.LinearTransport().fit(Xs=problem.x, Xt=problem.y)
    return problem.error(linear.transform), problem.error(partial(barycentric, problem))


def thesis(options):
    header("Map", "d", "Mean error, %", "Worst seed, %", "Time")
    for name in true_maps.THESIS:
        for d in 2, 3:
            errors, times = [], []
            for seed in range(options.seeds):
                problem = true_maps.problem(name, d, options.points, seed)
                taken, estimator = fitted(problem, seed)
                errors.append(problem.error(estimator.transform))
                times.append(taken)
            row(name, d, f"{np.mean(errors):.2f}", f"{max(errors):.2f}", _median_time(times))


def nonlinear(options):
    check_barycentric()
    columns = "Error, %", "POT linear", "POT barycentric", "Ratio to the better", "Worst seed"
    header("Map", "d", *columns, "Time")
    for name in options.maps:
        for d in options.dimensions:
            results, times = [], []
            for seed in range(options.seeds):
                problem = true_maps.problem(name, d, options.points, seed)
                taken, estimator = fitted(problem, seed)
                error, rivals = problem.error(estimator.transform), pot_errors(problem)
                results.append([error, *rivals, error / min(rivals)])
                times.append(taken)
            cells = *np.mean(results, axis=0), np.max(results, axis=0)[-1]
            row(name, d, *(f"{cell:.2f}" for cell in cells), _median_time(times))


class Watch:
    """Errors along a fit, against a clock that stops while they are measured."""

    def __init__(self, problem):
        self.problem, self.looks, self.steps = problem, [], 0
        self.started, self.paused = time.perf_counter(), 0.0

    def __call__(self, estimator):
        self.steps += 1
        if self.steps % STEPS_BETWEEN_LOOKS == 0:
            self.look(estimator)

    def look(self, estimator):
        now = time.perf_counter() - self.started - self.paused
        taken, error = seconds(self.problem.error, estimator.transform)
        self.looks.append((now, error))
        self.paused += taken

    def time_to_stay_under(self, goal):
        """A game's error swings, so a passing dip does not count."""
        reached = np.inf
        for now, error in reversed(self.looks):
            if error > goal:
                break
            reached = now
        return reached


def ideas(options):
    watches = defaultdict(list)
    for label in dict.fromkeys(["plain", *options.recipes]):
        for seed in range(options.seeds):
            problem = true_maps.problem("exponential", 2, options.points, seed)
            watch = Watch(problem)
            watch.look(fitted(problem, seed, RECIPES[label], watch)[1])
            watches[label].append(watch)
    header("Recipe", "Error, %", "Worst seed, %", "Time", "Time to plain's error, over plain's")
    goals = [watch.looks[-1] for watch in watches["plain"]]
    for label, runs in watches.items():
        times, errors = zip(*(watch.looks[-1] for watch in runs), strict=True)
        share = statistics.median(
            watch.time_to_stay_under(error) / taken
            for watch, (taken, error) in zip(runs, goals, strict=True)
        )
        reached = f"{share:.2f}" if share < np.inf else "never"
        row(label, f"{np.mean(errors):.2f}", f"{max(errors):.2f}", _median_time(times), reached)


def _median_time(times):
    return duration(statistics.median(times))


PARTS = {"thesis": thesis, "nonlinear": nonlinear, "ideas": ideas}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, choices in ("parts", PARTS), ("maps", true_maps.NONLINEAR), ("recipes", RECIPES):
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=list(choices))
    parser.add_argument("--dimensions", nargs="+", type=int, default=[8, 16, 32])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--points", type=int, default=10_000)
    options = parser.parse_args()
    fitted(true_maps.problem("exponential", 2, 1000), 0)  # imports PyTorch and loads the kernels
    for part in options.parts:
        PARTS[part](options)
        print()
    print(f"Peak memory: {peak_megabytes():,.0f} MB")


if __name__ == "__main__":
    main()
