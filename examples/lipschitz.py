"""Figures 3.1 to 3.3 of the thesis: the Lipschitz map on two moons and on known maps."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

from benchmarks import true_maps
from examples.common import BLUE, GREEN, RED, parser, write
from mutatis import maps, transport

MOON_POINTS, MATCHED, ARROWS = 4000, 500, 25
DRAWN = 2500
STEPS_BETWEEN_LOOKS = 10


def moons_figure(fit, points):
    """One moon is the source and the other the target, both centred as the plain recipe needs."""
    both, labels = make_moons(2 * min(points, MOON_POINTS), noise=0.07, random_state=0)
    x, y = ((both - both.mean(axis=0))[labels == side] for side in (0, 1))
    moved = fit(x, y).transform(x)
    plan = transport.solve(x[:MATCHED], y[:MATCHED]).matrix
    partners = y[plan.argmax(axis=1)]
    cost = ((moved - x) ** 2).sum(axis=1).mean()
    print(
        f"Two moons: cost {cost:.3f}, against {transport.solve(x, y).cost:.3f} for the exact plan"
    )

    page = Figure(figsize=(9, 3.4), layout="constrained")
    learned, exact = page.subplots(1, 2, subplot_kw={"aspect": "equal"})
    _scatter(learned, "Lipschitz map", Source=x, Target=y, Moved=moved)
    _scatter(exact, f"Exact plan on {len(partners)} points", Source=x[:MATCHED], Target=partners)
    for axes, ends in (learned, moved), (exact, partners):
        arrows = *x[:ARROWS].T, *(ends[:ARROWS] - x[:ARROWS]).T
        axes.quiver(*arrows, angles="xy", scale_units="xy", scale=1, width=0.003)
    learned.legend(markerscale=4)
    return page


def known_maps_figure(fit, points):
    page = Figure(figsize=(11, 3.2), layout="constrained")
    cases = [(name, d) for d in (2, 3) for name in true_maps.THESIS]
    for position, (name, d) in enumerate(cases, 1):
        problem = true_maps.problem(name, d, points)
        fitted = fit(problem.x, problem.y)
        title = f"{name}, d = {d}: {problem.error(fitted.transform):.2f}%"
        print(f"Error of {title}")
        view = {"projection": "3d", "computed_zorder": False} if d == 3 else {}
        axes = page.add_subplot(1, len(cases), position, **view)
        _scatter(axes, title, Target=problem.y, Moved=fitted.transform(problem.new))
    page.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, markerscale=4
    )
    return page


def error_curve(problem, recipe, steps):
    """The mean squared error on new points, every few steps of the generator."""
    errors, taken = {}, 0

    def look(fitted):
        nonlocal taken
        taken += 1
        if taken % STEPS_BETWEEN_LOOKS == 0:
            errors[taken] = ((fitted.transform(problem.new) - problem.truth) ** 2).sum(1).mean()

    maps.LipschitzMap(recipe, steps=steps).fit(problem.x, problem.y, callback=look)
    return list(errors), list(errors.values())


def curve_figure(points, steps):
    problem = true_maps.problem("exponential", 2, points)
    page = Figure(figsize=(6, 3.4), layout="constrained")
    axes = page.subplots(subplot_kw={"yscale": "log"})
    axes.plot(*error_curve(problem, "plain", steps), color=RED, label="plain: algorithm 1")
    axes.plot(*error_curve(problem, "auto", steps), "--", color=BLUE, label="auto")
    axes.set(xlabel="Steps of the generator", ylabel="Mean squared error on new points")
    axes.set_title("exponential, d = 2", fontsize=11)
    axes.legend()
    return page


def _scatter(axes, title, **clouds):
    looks = {"Source": (RED, "o"), "Target": (BLUE, "s"), "Moved": (GREEN, "^")}
    for name, cloud in clouds.items():
        colour, marker = looks[name]
        axes.scatter(*np.transpose(cloud[:DRAWN]), s=4, c=colour, marker=marker, lw=0, label=name)
    axes.set_title(title, fontsize=11)


def main(words=None):
    options = parser(__doc__, reads_data=False)
    options.add_argument("--recipe", choices=["auto", "plain"], default="auto", help="of 3.1, 3.2")
    options.add_argument("--points", type=int, default=10_000)
    options.add_argument("--steps", type=int, default=800, help="of algorithm 1")
    arguments = options.parse_args(words)

    def fit(x, y):
        return maps.LipschitzMap(arguments.recipe, steps=arguments.steps).fit(x, y)

    write(moons_figure(fit, arguments.points), arguments.out / "figure-3.1.png")
    write(known_maps_figure(fit, arguments.points), arguments.out / "figure-3.2.png")
    write(curve_figure(arguments.points, arguments.steps), arguments.out / "figure-3.3.png")


if __name__ == "__main__":
    main()
