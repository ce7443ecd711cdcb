"""Score an audit of a generated table against the truth."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

import mutatis


class Accuracy(NamedTuple):
    error: float  # root mean square, in standard deviations of the score
    precision: float
    recall: float
    flagged: float


def accuracy(sample, estimates):
    """Of the scores estimated for group A in group B."""
    own = sample.table.score[sample.table.group == "A"].to_numpy() >= sample.threshold
    truly, found = ((s >= sample.threshold) != own for s in (sample.true_scores, estimates))
    right = (truly & found).sum()
    error = np.sqrt(np.mean((estimates - sample.true_scores) ** 2)) / sample.table.score.std()
    return Accuracy(error, right / max(1, found.sum()), right / max(1, truly.sum()), found.mean())


def held(sample):
    return [name for name in sample.table if name == "site"]


def audit(sample, with_model=False):
    subject = {"model": sample.model, "ignore": "score"} if with_model else {"outcome": "score"}
    return mutatis.audit(
        sample.table,
        group="group",
        threshold=sample.threshold,
        hold=held(sample),
        progress=False,
        **subject,
    )


def from_a_to_b(result):
    people = result.people
    return people[(people.group == "A") & (people.versus == "B")]


def by_rank(sample, keys):
    """Group B's scores, at the ranks that these keys give group A's people in their stratum."""
    table, ranked = sample.table, np.empty(len(keys))
    sites = table.site if held(sample) else pd.Series("", table.index)
    for site in sites.unique():
        own = (sites[table.group == "A"] == site).to_numpy()
        theirs = table.score[(table.group == "B") & (sites == site)]
        ranks = (rankdata(keys[own]) - 0.5) / own.sum()
        ranked[own] = np.quantile(theirs, ranks, method="inverted_cdf")
    return ranked


def row_error(sample, rows):
    """Root mean square over the number columns, in their standard deviations."""
    truth = sample.true_rows.select_dtypes("number")
    return float(np.sqrt(np.nanmean(((rows[truth.columns].to_numpy() - truth) / truth.std()) ** 2)))
