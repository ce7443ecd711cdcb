"""Score an audit of a generated table against the truth."""

from typing import NamedTuple

import numpy as np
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
    """Group B's scores, at the ranks that group A's people have by these keys."""
    theirs = sample.table.score[sample.table.group == "B"]
    return np.quantile(theirs, (rankdata(keys) - 0.5) / len(keys), method="inverted_cdf")


def row_error(sample, rows):
    """Root mean square over the number columns, in their standard deviations."""
    truth = sample.true_rows.select_dtypes("number")
    return float(np.sqrt(np.nanmean(((rows[truth.columns].to_numpy() - truth) / truth.std()) ** 2)))
