"""FlowMap beside geodesic shooting written with PyTorch, KeOps and GeomLoss.

python -m benchmarks.registration DATA [blobs] [bunny]    (needs pykeops and geomloss)
"""

import argparse
import sys
import time
from pathlib import Path

from benchmarks.measure import duration, header, in_new_process, peak_megabytes, row, seconds
from examples import shapes
from mutatis import maps, transport

# The points, the thesis's settings, the peer's evaluations of its objective, and our own effort.
PROBLEMS = {
    "blobs": (shapes.blobs, 1000, shapes.BLOBS, 100, {"spacing": 0.3, "tolerance": 0.005}),
    "bunny": (shapes.sphere_and_bunny, 5000, shapes.BUNNY, 6, {"max_iter": 15}),
}
SEED = 7


def peer(x, y, settings, evaluations):
    """Euler steps of Hamilton's equations, differentiated by autograd, under PyTorch's L-BFGS."""
    import torch
    from geomloss import SamplesLoss
    from pykeops.torch import LazyTensor

    source, target = (torch.tensor(points, dtype=torch.float32) for points in (x, y))
    loss = SamplesLoss("sinkhorn", blur=(shapes.SHARP / 2) ** 0.5)
    steps, precision = settings["steps"], 1 / settings["sigma"] ** 2

    def rates(z, p):
        offset = LazyTensor(z[:, None]) - LazyTensor(z[None])
        kernel = (-precision / 2 * offset.sqnorm2()).exp()
        theirs = LazyTensor(p[None])
        pull = kernel * (LazyTensor(p[:, None]) | theirs) * offset
        return (kernel * theirs).sum(1), precision * pull.sum(1)

    def objective(p, z=source, y=target):
        energies = []
        for _ in range(steps):
            speed, force = rates(z, p)
            energies.append((p * speed).sum())
            z, p = z + speed / steps, p + force / steps
        return loss(z, y) + settings["regularization"] / 2 * energies[0], z

    few = torch.zeros(20, x.shape[1], requires_grad=True)
    objective(few, source[:20], target[:20])[0].backward()  # KeOps compiles here

    momenta = torch.zeros_like(source, requires_grad=True)
    # No line search, as by default: one stalls early on GeomLoss's inexact values.
    options = {"tolerance_grad": 0, "tolerance_change": 0}
    optimiser = torch.optim.LBFGS([momenta], max_iter=evaluations, max_eval=evaluations, **options)
    tried = []

    def closure():
        optimiser.zero_grad()
        value, moved = objective(momenta)
        value.backward()
        tried.append((value.item(), time.perf_counter() - started, moved.detach().numpy()))
        return value

    started = time.perf_counter()
    optimiser.step(closure)
    # Where the points fly off, rounding makes the loss negative.
    _, taken, moved = min((attempt for attempt in tried if attempt[0] > 0), key=lambda a: a[0])
    print(f"{len(tried)} evaluations took {duration(tried[-1][1])}", file=sys.stderr)
    return taken, peak_megabytes(), moved


def ours(x, y, settings):
    flow = maps.FlowMap(**settings, progress=False)
    maps.FlowMap(**settings | {"max_iter": 1}, progress=False).fit(x[:400], y[:400]).transform(x)
    taken, _ = seconds(flow.fit, x, y)
    return taken, peak_megabytes(), flow.transform(x)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("problems", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    header("Problem", "Fit", "Loss", "Time", "Peak memory", "Ratio")
    for name in arguments.problems:
        draw, count, thesis, evaluations, effort = PROBLEMS[name]
        x, y = draw(arguments.data, count, SEED)
        same_loss = thesis | effort | {"epsilon": shapes.SHARP, "held_out": 0}
        fits = {
            f"KeOps and GeomLoss, {evaluations} evaluations": (peer, thesis, evaluations),
            "The same single kernel": (ours, same_loss | shapes.ONE_KERNEL),
            "Wide to narrow": (ours, same_loss),
            "`FlowMap()`, with its trial fit": (ours, {}),
        }
        reference = None
        for label, (fit, *settings) in list(fits.items())[arguments.no_peer :]:
            taken, megabytes, moved = in_new_process(fit, x, y, *settings)
            reference = reference or taken
            loss = transport.sinkhorn_divergence(moved, y, epsilon=shapes.SHARP, progress=False) / 2
            row(
                name,
                label,
                f"{loss:.2e}",
                duration(taken),
                f"{megabytes:,.0f} MB",
                f"{reference / taken:.3g}",
            )


if __name__ == "__main__":
    main()
