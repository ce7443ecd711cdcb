"""Figure 2.2: the weight and height that men would have as women."""

import pandas as pd
from matplotlib.figure import Figure

import mutatis
from examples.common import draw_moves, parser, write

SIZES = ["weight", "height"]
BOB = pd.DataFrame({"sex": ["male"], "weight": [80.0], "height": [190.0]})


def as_women(people, men, rule):
    model = mutatis.TransportCounterfactuals(group="sex", features=SIZES, scale="none", rule=rule)
    return model.fit(people).counterfactuals(men, to="female")[SIZES]


def figure(folder):
    people = pd.read_csv(folder / "body.csv")
    men, women = people[people.sex == "male"], people[people.sex == "female"]
    page = Figure(figsize=(9, 4.2), layout="constrained")
    titles = {"thesis": "Optimal transport", "quantile": "Each feature keeps its quantile"}
    for axes, rule in zip(page.subplots(1, 2, sharex=True, sharey=True), titles, strict=True):
        names = "Men", "Women", "Counterfactual women"
        draw_moves(axes, men[SIZES], as_women(people, men, rule), women[SIZES], names)
        start, end = BOB[SIZES].iloc[0], as_women(people, BOB, rule).iloc[0]
        axes.annotate("", tuple(end), tuple(start), arrowprops={"arrowstyle": "->", "lw": 1.5})
        bob = f"80 kg, 190 cm becomes {end.weight:.0f} kg, {end.height:.0f} cm"
        axes.set(title=f"{titles[rule]}\n{bob}", xlabel="Weight (kg)", ylabel="Height (cm)")
    page.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return page


if __name__ == "__main__":
    arguments = parser(__doc__).parse_args()
    write(figure(arguments.data), arguments.out / "figure-2.2.png")
