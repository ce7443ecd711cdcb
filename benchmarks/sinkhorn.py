"""The Sinkhorn divergence and its gradient, beside GeomLoss, POT and OTT-JAX at equal accuracy.

Usage: python benchmarks/sinkhorn.py [POINTS ...]    (needs geomloss, pykeops, pot and ott-jax)

Each library gets its cheapest setting that meets the accuracy on the first size. Later sizes reuse
it, and a peer that takes far longer than mutatis is stopped there.
"""

import multiprocessing
import sys
import warnings
from functools import cache, partial

import numpy as np
from measure import duration, header, peak_megabytes, row, seconds
from problems import bent_cube

VALUE_ERROR, GRADIENT_ERROR = 1e-3, 1e-2
PATIENCE = 8  # times mutatis's time
TOLERANCES = [1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4]
SCALINGS = [0.5, 0.7, 0.8, 0.9, 0.95, 0.98]


def ours(x, y, epsilon, tolerance):
    from mutatis import transport

    return transport.SinkhornDivergence(y, epsilon=epsilon, tolerance=tolerance, progress=False)(x)


def geomloss(backend, x, y, epsilon, scaling):
    import torch
    from geomloss import SamplesLoss

    source, target = (torch.tensor(points, dtype=torch.float32) for points in (x, y))
    loss = SamplesLoss("sinkhorn", blur=(epsilon / 2) ** 0.5, scaling=scaling, backend=backend)
    value = 2 * loss(source.requires_grad_(), target)
    return value.item(), torch.autograd.grad(value, source)[0].numpy()


def pot(x, y, epsilon, tolerance):
    """The stored kernel in single precision, its quickest way. It has no entropic divergence."""
    import ot

    def cost_and_means(a, b):
        a, b = a.astype(np.float32), b.astype(np.float32)
        masses = np.full(len(a), 1 / len(a), np.float32)
        costs = ot.dist(a, b)
        floor = costs.min(axis=1, keepdims=True)  # or whole rows of the kernel underflow
        costs -= floor
        stop = tolerance / len(a) ** 0.5
        plan, log = ot.sinkhorn(masses, masses, costs, epsilon, stopThr=stop, log=True, warn=False)
        logs = (np.log(log[side].astype(float) / masses).mean() for side in "uv")
        return epsilon * sum(logs) + floor.mean(), plan @ b

    (across, partners), (inner, selves), (outer, _) = map(cost_and_means, (x, x, y), (y, x, y))
    return across - (inner + outer) / 2, 2 * (selves - partners)


@cache
def _ott_function(tolerance):
    """With the costs stored: its batched mode fails under JAX 0.10."""
    import jax
    from ott.geometry.pointcloud import PointCloud
    from ott.tools.sinkhorn_divergence import sinkhorn_divergence

    def value(x, y, epsilon):
        options = {"threshold": tolerance, "inner_iterations": 2}
        return sinkhorn_divergence(PointCloud, x, y, epsilon=epsilon, solve_kwargs=options)[0]

    return jax.jit(jax.value_and_grad(value))


def ott(x, y, epsilon, tolerance):
    value, gradient = _ott_function(tolerance)(x, y, epsilon)
    return float(value), np.asarray(gradient)


LIBRARIES = {
    "mutatis": (ours, TOLERANCES),
    "POT": (pot, TOLERANCES),
    "GeomLoss, stored": (partial(geomloss, "tensorized"), SCALINGS),
    "GeomLoss, multiscale": (partial(geomloss, "multiscale"), SCALINGS),
    "GeomLoss, online": (partial(geomloss, "online"), SCALINGS),
    "OTT-JAX": (ott, TOLERANCES),
}


def applies(name, count, dimension):
    if name.endswith("stored"):
        return count <= 5000  # beyond that it needs over 20 GB
    return not name.startswith("GeomLoss") or (
        count > 5000 and name.endswith("scale") == (dimension <= 3)
    )


def accurate(answer, truth):
    gradient_error = np.linalg.norm(answer[1] - truth[1]) / np.linalg.norm(truth[1])
    return abs(answer[0] / truth[0] - 1) < VALUE_ERROR and gradient_error < GRADIENT_ERROR


def attempt(name, settings, case, truth, connection):
    """Tell when the clock starts, then the setting, time, memory and whether it is right."""
    warnings.simplefilter("ignore")
    call, (x, y, epsilon) = LIBRARIES[name][0], case
    call(x[:2000], y[:2000], epsilon, LIBRARIES[name][1][0])  # compiles
    connection.send("started")
    for setting in settings:
        taken, answer = seconds(call, *case, setting)
        if accurate(answer, truth):
            break
    if taken < 3:
        taken = min(seconds(call, *case, setting)[0] for _ in range(3))
    connection.send((setting, taken, peak_megabytes(), accurate(answer, truth)))


def within(limit, *arguments):
    context = multiprocessing.get_context("spawn")
    here, there = context.Pipe()
    worker = context.Process(target=attempt, args=(*arguments, there))
    worker.start()
    there.close()
    here.recv()
    result = here.recv() if here.poll(limit) else worker.kill()
    worker.join()  # KeOps writes its cache on the way out
    return result


def main(counts):
    header("Points", "d", "Library", "Time", "Peak memory", "Times mutatis's time")
    for dimension in 2, 3, 30:
        chosen = {}
        for count in counts:
            case = bent_cube(count, dimension)
            truth, own = ours(*case, 1e-5), None
            for name, (_, settings) in LIBRARIES.items():
                if not applies(name, count, dimension):
                    continue
                family = name.partition(",")[0]
                settings = settings[settings.index(chosen.get(family, settings[0])) :]
                limit = max(PATIENCE * own, 15) if own and count > counts[0] else None
                if not (found := within(limit, name, settings, case, truth)):
                    row(
                        f"{count:,}",
                        dimension,
                        name,
                        f"over {duration(limit)}",
                        "",
                        f"over {limit / own:.0f}",
                    )
                    continue
                chosen[family], taken, megabytes, right = found
                own = own or taken
                time = duration(taken) + ("" if right else ", still inexact")
                row(
                    f"{count:,}",
                    dimension,
                    name,
                    time,
                    f"{megabytes:,.0f} MB",
                    f"{taken / own:.3g}",
                )


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [2000, 20_000])
