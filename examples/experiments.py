"""One split of one experiment of section 2.7 of the thesis."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import mutatis
from examples import datasets
from examples.datasets import GROUP, TARGET, features_of

LAMBDAS = np.logspace(-4, 1, 11)


class Experiment(NamedTuple):
    title: str
    read: Callable
    is_regression: bool
    figure: str
    is_standardised: bool = False


EXPERIMENTS = {
    "adult": Experiment("Adult", datasets.adult, False, "2.4", is_standardised=True),
    "compas": Experiment("COMPAS", datasets.compas, False, "2.5"),
    "compas-without-event": Experiment(
        "COMPAS without the column that leaks the target",
        datasets.compas_without_event,
        False,
        "2.5-without-event",
    ),
    "law": Experiment("Law", datasets.law, True, "2.6"),
    "crimes": Experiment("Crimes", datasets.crimes, True, "2.7"),
}


def parts(experiment, table, seed):
    """The training and the test rows. The author standardises each by its own figures."""
    halves = datasets.split(table, seed)
    return list(map(datasets.standardised, halves)) if experiment.is_standardised else halves


def frontier(experiment, train, test, lambdas=LAMBDAS):
    """The thesis's choices, which are not mutatis's defaults, are all here."""
    settings = {"pairs": "plan", "use_group": True, "ridge": 0.0, **_roles(train)}
    if experiment.is_regression:
        estimator = mutatis.FairRegressor(**settings)
    else:
        estimator = mutatis.FairClassifier(keep_rate=False, **settings)
    return mutatis.frontier(
        estimator,
        inputs(train),
        train[TARGET],
        held_out=(inputs(test), test[TARGET]),
        raw_lambdas=lambdas,
        flips=False,
        fairness_rate=True,
    )


def inputs(table):
    return table.drop(columns=TARGET)


def transport_losses(scorers, table):
    """For each scoring function, the mean squared difference across the exact plan."""
    rows = inputs(table[table[GROUP] == 0])
    pairs = mutatis.TransportCounterfactuals(**_roles(table)).fit(table).pairs(rows, to=1)
    gaps = [score(rows)[pairs.row] - score(pairs.worlds) for score in scorers]
    return [np.average(gap**2, weights=pairs.weight) for gap in gaps]


def causal_losses(scorers, table):
    """The same under the linear causal model, whose counterfactual is a shift between the means."""
    rows = inputs(table)
    means = rows.groupby(GROUP).mean()
    shift = (means.loc[1] - means.loc[0]).to_dict() | {GROUP: 1}
    direction = 1 - 2 * rows[GROUP]
    moved = rows.assign(**{name: rows[name] + direction * step for name, step in shift.items()})
    return [np.mean((score(rows) - score(moved)) ** 2) for score in scorers]


def causal_check(sweep, test):
    """The columns that figure 2.8 needs, for each point of a regression's frontier."""
    scorers = [point.model.predict for point in sweep.points]
    return {
        "spread": [score(inputs(test)).std() / test[TARGET].std(ddof=0) for score in scorers],
        "transport_loss": transport_losses(scorers, test),
        "causal_loss": causal_losses(scorers, test),
    }


def _roles(table):
    return {"group": GROUP, "features": list(features_of(table)), "scale": "none"}
