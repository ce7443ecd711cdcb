"""Figure 2.1: law students moved by a linear causal model, and by optimal transport."""

import pandas as pd
from matplotlib.figure import Figure

import mutatis
from examples.common import draw_moves, parser, write

SCORES = ["LSAT", "UGPA"]


def shifted(students, rows, source, to):
    """In the linear additive model, changing the group adds the difference of the means."""
    means = students.groupby("race")[SCORES].mean()
    return rows[SCORES] + means.loc[to] - means.loc[source]


def figure(folder):
    students = pd.read_csv(folder / "law.csv").query("race in ['Black', 'White']")
    sample = students.groupby("race").sample(800, random_state=0)
    model = mutatis.TransportCounterfactuals(
        group="race", features=SCORES, scale="none", rule="thesis"
    ).fit(sample)
    shown = dict(list(sample.groupby("race").head(200).groupby("race")))

    page = Figure(figsize=(9, 7), layout="constrained")
    grid = page.subplots(2, 2, sharex=True, sharey=True)
    for column, (source, to) in zip(grid.T, [("Black", "White"), ("White", "Black")], strict=True):
        moves = {
            "Causal model": shifted(students, shown[source], source, to),
            "Optimal transport": model.counterfactuals(shown[source], to)[SCORES],
        }
        for axes, (method, moved) in zip(column, moves.items(), strict=True):
            names = source, to, f"Counterfactual {to}"
            own, others = shown[source][SCORES], shown[to][SCORES]
            draw_moves(axes, own, moved, others, names, back=to == "Black")
            axes.set_title(f"{method}: {source} to {to}")
        column[1].legend(loc="upper left", ncols=3, fontsize=9, columnspacing=0.8)
    return page


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    write(figure(arguments.data), arguments.out / "figure-2.1.png")
