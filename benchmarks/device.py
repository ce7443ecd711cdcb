"""A device against our own kernels. Usage: python -m benchmarks.device DATA [DEVICE]"""

import sys
from functools import partial
from pathlib import Path

from benchmarks.measure import duration, header, row, seconds
from benchmarks.problems import bent_cube
from examples import shapes
from mutatis import maps, transport


def bunny(data, count, device):
    x, y = shapes.sphere_and_bunny(data, count, 7)
    flow = maps.FlowMap(**shapes.BUNNY, epsilon=shapes.SHARP, held_out=0, device=device)
    taken, _ = seconds(flow.fit, x, y)
    return taken, transport.sinkhorn_divergence(flow.transform(x), y, epsilon=shapes.SHARP)


def sinkhorn(dimension, count, device):
    x, y, epsilon = bent_cube(count, dimension)
    taken, (value, _) = seconds(transport.SinkhornDivergence(y, epsilon=epsilon, device=device), x)
    return taken, value


def exact(dimension, count, device):
    taken, plan = seconds(transport.solve, *bent_cube(count, dimension)[:2], device=device)
    return taken, plan.cost


def main(data, device="cuda"):
    header("Problem", "CPU", device, "Ratio", "Results")
    for name, job, count in (
        ("Sphere to bunny", partial(bunny, Path(data)), 5000),
        ("Sinkhorn, d = 3", partial(sinkhorn, 3), 100_000),
        ("Sinkhorn, d = 30", partial(sinkhorn, 30), 100_000),
        ("Exact, d = 30", partial(exact, 30), 50_000),
    ):
        job(500, "cpu"), job(500, device)  # compiles, and starts the device
        (ours, expected), (theirs, found) = job(count, "cpu"), job(count, device)
        times = duration(ours), duration(theirs), f"{ours / theirs:.3g}"
        row(f"{name}, {count:,} points", *times, f"{expected:.6g}, {found:.6g}")


if __name__ == "__main__":
    main(*sys.argv[1:])
