"""Every map of mutatis.maps, with its defaults, on problems whose true map is known.

python benchmarks/maps.py [--points 2000] [--seeds 1] [--only FlowMap LipschitzMap]
"""

import argparse
import statistics

import true_maps
from measure import duration, header, row, seconds

from mutatis import maps

PROBLEMS = [("exponential", 2), ("ridges", 2), ("ridges", 8), ("bowls", 8), ("rotated", 32)]
NAMES = [name for name in maps.__all__ if name != "PointMap"]


def measured(name, problem):
    """The error, and the time to fit and then move the new points."""
    return seconds(lambda: problem.error(getattr(maps, name)().fit(problem.x, problem.y).transform))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--points", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    header("Map", *(f"{kind}, d = {d}" for kind, d in PROBLEMS))
    for name in options.only:
        measured(name, true_maps.problem("ridges", 2, 300))  # imports, and loads the kernels
        cells = []
        for kind, d in PROBLEMS:
            problems = (true_maps.problem(kind, d, options.points, s) for s in range(options.seeds))
            times, errors = zip(*(measured(name, problem) for problem in problems), strict=True)
            cells.append(f"{statistics.mean(errors):.2f}% in {duration(statistics.median(times))}")
        row(f"`{name}`", *cells)


if __name__ == "__main__":
    main()
