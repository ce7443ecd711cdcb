"""Tables whose true counterfactuals are known.

A *difference* draws group A's features and says what they become in another group, always by an
optimal transport map or coupling. A *scorer* is the model that decides. A case is one of each.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import sqrtm, toeplitz
from scipy.special import expit, ndtr, ndtri
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier


class Difference:
    """By default, independent normal columns that are the same in every group."""

    is_random = False

    def __init__(self, d, rng):
        self.d = d
        self.shift = rng.choice([-1, 1], d) * rng.uniform(0.2, 0.7, d)
        self.spreads = np.exp(rng.uniform(-0.45, 0.45, d))
        self.direction = self.shift / np.linalg.norm(self.shift)

    def draw(self, n, rng):
        return rng.normal(size=(n, self.d))

    def move(self, x, rng):
        return x

    def table(self, x):
        return pd.DataFrame(x, columns=[f"x{k}" for k in range(self.d)])


class Shift(Difference):
    def move(self, x, rng):
        return x + self.shift


class Spreads(Difference):
    def move(self, x, rng):
        return x * self.spreads + self.shift


class Skew(Difference):
    def move(self, x, rng):
        bend = np.sign(self.spreads - 1) * 0.4
        return np.expm1(bend * x) / bend + self.shift / 2


class Region(Difference):
    """Only the third of people who are highest on the first column move."""

    def move(self, x, rng):
        return x + np.clip(2 * (x[:, :1] - 0.43), 0, 1.2) * np.eye(self.d)[0]


class Correlated(Spreads):
    def draw(self, n, rng):
        return rng.multivariate_normal(np.zeros(self.d), toeplitz(0.7 ** np.arange(self.d)), n)


class Mixed(Skew):
    """Half the columns are categories of four levels, every other one with other frequencies."""

    is_random = True

    def __init__(self, d, rng):
        super().__init__(d, rng)
        self.shares = {k: rng.dirichlet([6] * 4, 2) for k in range(d // 2, d)}
        for k in list(self.shares)[1::2]:
            self.shares[k][1] = self.shares[k][0]

    def draw(self, n, rng):
        x = super().draw(n, rng)
        for k, (own, _) in self.shares.items():
            x[:, k] = rng.choice(4, n, p=own)
        return x

    def move(self, x, rng):
        moved = super().move(x, rng)
        for k, (own, other) in self.shares.items():
            moved[:, k], excess = x[:, k], np.maximum(other - own, 0)
            leaves = rng.random(len(x)) > (other / own)[x[:, k].astype(int)]
            if leaves.any():
                moved[leaves, k] = rng.choice(4, leaves.sum(), p=excess / excess.sum())
        return moved

    def table(self, x):
        table = super().table(x)
        for k in self.shares:
            table[f"x{k}"] = np.array(list("abcd"))[x[:, k].astype(int)]
        return table


class MostlyZero(Shift):
    """The first column is 95% zeros in group A, and 90% in the others."""

    is_random = True

    def draw(self, n, rng):
        x = super().draw(n, rng)
        x[:, 0] = np.maximum(np.log(0.05 / rng.random(n)), 0)
        return x

    def move(self, x, rng):
        moved = super().move(x, rng)
        tail = np.where(x[:, 0] > 0, 0.05 * np.exp(-x[:, 0]), rng.uniform(0.05, 1, len(x)))
        moved[:, 0] = np.maximum(np.log(0.1 / tail), 0)
        return moved


class Ties(Shift):
    """Every column is rounded to whole numbers, which leaves about seven values."""

    is_random = True

    def draw(self, n, rng):
        return super().draw(n, rng).round()

    def move(self, x, rng):
        return (ndtri(rng.uniform(ndtr(x - 0.5), ndtr(x + 0.5))) + self.shift).round()


class HeavyTails(Spreads):
    def draw(self, n, rng):
        return rng.standard_t(4, (n, self.d)) / np.sqrt(2)


class TwoHeaps(Shift):
    def draw(self, n, rng):
        return 0.7 * super().draw(n, rng) + 0.7 * rng.choice([-1, 1], (n, 1)) * np.sign(
            self.spreads - 1
        )


class OtherCorrelations(Difference):
    def move(self, x, rng):
        return x @ sqrtm(toeplitz(0.5 ** np.arange(self.d))) + self.shift


class ObliqueRegion(Difference):
    def move(self, x, rng):
        return x + np.clip(1.5 * x @ self.direction, 0, 2)[:, None] * self.direction


class Bounded(Difference):
    def draw(self, n, rng):
        return 3.5 * rng.random((n, self.d))

    def move(self, x, rng):
        return 3.5 * (x / 3.5) ** np.exp(-self.shift)


class Gaps(Shift):
    """A tenth of the cells of two columns are missing."""

    def draw(self, n, rng):
        x = super().draw(n, rng)
        x[:, :2] = np.where(rng.random((n, 2)) < 0.1, np.nan, x[:, :2])
        return x


class Scorer:
    """A linear score with unit spread, which the other groups exceed by about half of that."""

    def __init__(self, difference, rng):
        x = difference.draw(6000, rng)
        x, moved = np.nan_to_num(x), np.nan_to_num(difference.move(x, rng))
        self.sample, drift = np.vstack([x, moved]), (moved - x).mean(axis=0)
        self.weights, self.others = rng.normal(size=(2, x.shape[1]))
        self.weights /= (x @ self.weights).std()
        for _ in range(10 * bool(drift.any())):
            wanted = min(0.5, 0.6 * np.linalg.norm(drift))
            self.weights += (wanted - self.weights @ drift) * drift / (drift @ drift)
            self.weights /= (x @ self.weights).std()
        self.others /= (x @ self.others).std()
        self.fit(rng)

    def fit(self, rng):
        pass

    def __call__(self, x, favoured):
        return np.nan_to_num(x) @ self.weights


class Interacting(Scorer):
    def __call__(self, x, favoured):
        return x @ self.weights + 0.4 * x[:, 0] * x[:, 1] + 0.4 * np.abs(x[:, -1])


class Boosted(Interacting):
    def learner(self):
        return HistGradientBoostingClassifier(max_iter=100, early_stopping=False, random_state=0)

    def fit(self, rng):
        signal = super().__call__(self.sample, None)
        labels = rng.random(len(signal)) < expit(2 * (signal - np.median(signal)))
        self.model = self.learner().fit(self.sample, labels)

    def __call__(self, x, favoured):
        return self.model.predict_proba(x)[:, 1]


class Forest(Boosted):
    def learner(self):
        return RandomForestClassifier(50, min_samples_leaf=10, max_samples=0.5, random_state=0)


class BonusForAll(Scorer):
    def __call__(self, x, favoured):
        return x @ self.weights + 0.4 * favoured


class BonusForFew(Scorer):
    def __call__(self, x, favoured):
        return x @ self.weights + 1.5 * favoured * (x[:, 1] > 1.28)


class OtherWeights(Scorer):
    def __call__(self, x, favoured):
        return x @ self.weights + 0.6 * favoured * (x @ self.others)


class Sample(NamedTuple):
    table: pd.DataFrame  # group A first; with the columns "group", "score" and perhaps "site"
    threshold: float
    model: object  # a function of such a table
    true_rows: pd.DataFrame  # group A's features, had they been in B
    true_scores: np.ndarray
    oracle_scores: np.ndarray  # their expected scores, where the truth is a matter of chance


@dataclass(frozen=True)
class Case:
    difference: type
    scorer: type = Scorer
    d: int = 10
    sizes: tuple = (2000, 2000)
    strata: bool = False

    def sample(self, seed):
        rng = np.random.default_rng([seed, self.d])
        difference = self.difference(self.d, rng)
        scorer = self.scorer(difference, rng)
        names = np.repeat(list("ABC")[: len(self.sizes)], self.sizes)
        in_a = names == "A"
        # With strata, the groups crowd into different sites, and differ only in two of the three.
        site = np.minimum(2, (3 * rng.random(len(names)) ** np.where(in_a, 1.3, 0.8)).astype(int))
        differs = (site > 0) | (not self.strata)

        def moved(x, differs):
            return np.where(differs[:, None], difference.move(x, rng), x)

        def model(table):
            cells = table[difference.table(x[:1]).columns].replace(
                dict(zip("abcd", range(4), strict=True))
            )
            return scorer(cells.to_numpy(float), (table.group != "A").to_numpy())

        x = moved(difference.draw(len(names), rng), differs & ~in_a)
        x[names == "C"] = difference.move(x[names == "C"], rng)
        table = difference.table(x).assign(group=names, score=scorer(x, ~in_a))
        if self.strata:
            table["site"] = np.array(["north", "south", "west"])[site]
        worlds = [moved(x[in_a], differs[in_a]) for _ in range(41 if difference.is_random else 1)]
        scores = [scorer(world, True) for world in worlds]
        return Sample(
            table,
            float(table.score.median()),
            model,
            difference.table(worlds[0]),
            scores[0],
            np.mean(scores[1:] or scores, axis=0),
        )


def _across(name, difference, scorer=Scorer, dimensions=(10, 30)):
    return {f"{name}, d = {d}": Case(difference, scorer, d) for d in dimensions}


NO_DIFFERENCE = {
    **_across("Linear model", Difference, dimensions=(2, 10, 30)),
    **_across("Boosted model", Difference, Boosted),
    "200 rows a group": Case(Difference, sizes=(200, 200)),
}
DEVELOPMENT = {
    **_across("Shift", Shift, dimensions=(2, 10, 30)),
    **_across("Unequal spreads", Spreads, dimensions=(2, 10, 30)),
    **_across("Skew", Skew, dimensions=(2, 10, 30)),
    **_across("One region", Region, dimensions=(2, 10, 30)),
    **_across("Correlated columns", Correlated),
    **_across("Interacting model", Spreads, Interacting),
    **_across("Boosted model", Shift, Boosted),
    **_across("Bonus for all", Shift, BonusForAll),
    **_across("Bonus for a few", Difference, BonusForFew),
    **_across("Other weights", Difference, OtherWeights),
    **_across("Mixed table", Mixed),
    **_across("95% zeros", MostlyZero),
    **_across("Heavy ties", Ties),
    "Three groups": Case(Spreads, sizes=(2000, 2000, 2000)),
    "Strata": Case(Spreads, strata=True),
    "5% minority": Case(Spreads, sizes=(200, 3800)),
    "200 rows a group": Case(Spreads, sizes=(200, 200)),
    "20,000 rows a group": Case(Spreads, sizes=(20_000, 20_000)),
}
# No setting was chosen by looking at these.
HELD_OUT = {
    **_across("Heavy tails", HeavyTails),
    **_across("Two heaps", TwoHeaps),
    **_across("Other correlations", OtherCorrelations),
    **_across("Oblique region", ObliqueRegion),
    **_across("Bounded columns", Bounded),
    **_across("Missing cells", Gaps),
    **_across("Skew, random forest", Skew, Forest),
    **_across("Mixed table, boosted model", Mixed, Boosted),
}
