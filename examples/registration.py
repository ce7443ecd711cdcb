"""Reproduce the registrations of chapter 4. Usage: python -m examples.registration DATA."""

import copy

import numpy as np
from matplotlib.figure import Figure

from examples import shapes
from examples.common import parser, write
from mutatis import maps, transport
from mutatis.report.flow_figure import View

# By the thesis's names. See `shapes` for the factor 2.
LOSSES = {
    "S, 1e-4": {"loss": "sinkhorn", "epsilon": 2e-4},
    "S, 1": {"loss": "sinkhorn", "epsilon": 2.0},
    "T, 1e-4": {"loss": "entropic", "epsilon": 2e-4},
    "T, 1e-2": {"loss": "entropic", "epsilon": 2e-2},
    "MMD, 0.1": {"loss": "mmd", "bandwidth": 0.1},
    "MMD, 0.5": {"loss": "mmd", "bandwidth": 0.5},
}
WARM = ["S, 1e-4", "S, 1", "MMD, 0.1", "MMD, 0.5"]
THOROUGH = {"spacing": 0.3, "tolerance": 0.002, "max_iter": 100}


def options(name):
    return {"epsilon": None, "bandwidth": None} | LOSSES[name]


def printed_loss(name, moved, y):
    """As the thesis prints it: half of ours."""
    if bandwidth := LOSSES[name].get("bandwidth"):
        return transport.GaussianMMD(y, bandwidth=bandwidth).value(moved) / 2
    epsilon = LOSSES[name]["epsilon"]
    tolerance = 1e-7 if epsilon > 1 else 1e-3
    return transport.sinkhorn_divergence(moved, y, epsilon=epsilon, tolerance=tolerance) / 2


def table(title, columns, rows):
    for cells in (
        [title, *columns],
        ["---"] * (1 + len(columns)),
        *([k, *v] for k, v in rows.items()),
    ):
        print("| " + " | ".join(cells) + " |")
    print()


def picture(flows, x, y, path):
    """Where new points end, for each flow of a grid."""
    shape = len(flows), len(next(iter(flows.values())))
    figure = Figure((2.1 * shape[1], 2.3 * shape[0]), layout="constrained")
    view = View([x], y)
    for line, (label, by_name) in zip(
        figure.subplots(*shape, squeeze=False), flows.items(), strict=True
    ):
        for axes, (name, flow) in zip(line, by_name.items(), strict=True):
            view.draw(axes, flow.transform(x), f"{label}\n{name}")
    write(figure, path)


def film(flow, x, y, path):
    times = np.linspace(0, 1, 5)
    moments = [flow.transform(x, time) for time in times]
    figure, view = Figure((12, 2.6), layout="constrained"), View(moments, y)
    for axes, points, time in zip(figure.subplots(1, 5), moments, times, strict=True):
        view.draw(axes, points, f"t = {time:.2f}")
    write(figure, path)


def judge(flows, y, new_x, new_y):
    def cell(flow):
        moved = flow.transform(new_x)
        spread = np.sqrt(moved.var(axis=0).sum() / new_y.var(axis=0).sum())
        return f"{printed_loss('S, 1e-4', moved, new_y):.1e} ({spread:.2f})"

    rows = {label: [cell(flow) for flow in by_name.values()] for label, by_name in flows.items()}
    table("New points: loss (spread)", list(next(iter(flows.values()))), rows)
    print(f"The training target against the new one: {printed_loss('S, 1e-4', y, new_y):.1e}\n")


def blobs(data, out):
    (x, y), new = shapes.blobs(data, 1000, 0), shapes.blobs(data, 2000, 1)
    thesis = shapes.BLOBS | THOROUGH | {"held_out": 0}
    ways = {
        "Momenta": thesis | shapes.ONE_KERNEL | {"method": "momenta"},
        "Shooting": thesis | shapes.ONE_KERNEL,
        "Shooting, default start": thesis,
    }
    flows = {
        label: {name: maps.FlowMap(**way, **options(name)).fit(x, y) for name in LOSSES}
        for label, way in ways.items()
    }
    judge(flows, y, *new)
    picture(flows, *new, out / "figures-4.1-4.3.png")
    film(flows["Shooting"]["S, 1e-4"], *new, out / "blobs.png")

    cold, rows = flows["Shooting, default start"], {}
    for name in WARM:
        restarted = (
            copy.deepcopy(cold[start]).set_params(warm_start=True, **options(name)).fit(x, y)
            if start != name
            else None
            for start in WARM
        )
        rows[name] = [
            f"{printed_loss(name, flow.transform(x), y):.2e}" if flow else ""
            for flow in (cold[name], *restarted)
        ]
    table("Loss, starting from", ["Zero", *WARM], rows)


def bunny(data, out):
    (x, y), new = shapes.sphere_and_bunny(data, 5000, 0), shapes.sphere_and_bunny(data, 10_000, 1)
    thesis = shapes.BUNNY | {"held_out": 0, "max_iter": 15}
    losses = {name: options(name) for name in ("S, 1e-4", "T, 1e-4", "MMD, 0.1")}
    losses["T, 0.1"] = {"loss": "entropic", "epsilon": 0.2}
    fits = {name: maps.FlowMap(**thesis, **loss).fit(x, y) for name, loss in losses.items()}
    fits["S, 1e-4, one kernel"] = maps.FlowMap(
        **thesis | shapes.ONE_KERNEL, **options("S, 1e-4")
    ).fit(x, y)
    judge({"Shooting": fits}, y, *new)
    picture({"Shooting": fits}, *new, out / "figure-4.5.png")
    film(fits["S, 1e-4"], *new, out / "bunny.png")


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=["blobs", "bunny"])
    given = arguments.parse_args()
    for experiment in blobs, bunny:
        if given.only in (None, experiment.__name__):
            experiment(given.data, given.out)
