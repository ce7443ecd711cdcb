"""Figure 2.9: a linear rule that is uncorrelated with sex runs along the shift between the sexes.

The applicants are made up, in the manner of Lipton et al. (2018): hiring depends on experience
alone, women have less of it, and hair length tells the sexes apart.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit

from examples.common import BLUE, RED, parser, write

FEATURES = ["hair", "experience"]


def applicants(rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    male = rng.random(rows) < 0.5
    hair = 35 * rng.beta(2, np.where(male, 7, 2))
    experience = rng.poisson(25 + 6 * male) - rng.normal(20, 0.2, rows)
    hired = rng.random(rows) < expit(2.5 * experience - 25.5)
    return pd.DataFrame({"male": male, "hair": hair, "experience": experience, "hired": hired})


def uncorrelated_scores(table):
    """Proposition 2.8.2 leaves one direction in the plane: the one at right angles to the shift."""
    women, men = table.groupby("male")[FEATURES].mean().to_numpy()
    slope = (men - women)[1] / (men - women)[0]
    return table.experience - slope * table.hair, slope


def figure():
    table = applicants()
    scores, slope = uncorrelated_scores(table)
    page = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = page.subplots()
    for male, name, colour, marker in (False, "Women", RED, "o"), (True, "Men", BLUE, "s"):
        points = table.loc[table.male == male, FEATURES].to_numpy().T
        axes.scatter(*points, s=7, c=colour, marker=marker, lw=0, alpha=0.6, label=name)
    for share, dashes in (0.1, ":"), (0.35, "-"), (0.8, "--"):
        cut = scores.quantile(1 - share)
        label = f"Hires {share:.0%}: accuracy {((scores > cut) == table.hired).mean():.2f}"
        axes.axline((0, cut), slope=slope, color="black", linestyle=dashes, label=label)
    women, men = table.groupby("male")[FEATURES].mean().to_numpy()
    axes.annotate("", men, women, arrowprops={"arrowstyle": "-|>", "lw": 2.5})
    axes.set(xlabel="Hair length (cm)", ylabel="Work experience (years)")
    page.legend(loc="outside right upper")
    return page


if __name__ == "__main__":
    write(figure(), parser(__doc__, reads_data=False).parse_args().out / "figure-2.9.png")
