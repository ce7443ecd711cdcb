"""Decisions against what really happened: accuracy, equalized odds and predictive parity."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mutatis.arrays import Floats
from mutatis.auditing import privacy
from mutatis.counterfactuals.evidence import Evidence
from mutatis.errors import InputError
from mutatis.findings import ErrorRates, TruthMetrics
from mutatis.metrics import rates
from mutatis.metrics.intervals import Mean
from mutatis.tables.columns import describe, label
from mutatis.tables.frames import Series, listing
from mutatis.tables.outcomes import Outcome, read_outcome

_SURELY_OPPOSED = -5.0  # standard errors
_HOW_TO_SAY = "Say so with favorable_truth=, or --favorable-truth on the command line."


def read_truth(evidence: Evidence, name: str | None, favorable: Any) -> Outcome | None:
    """Each person's truth as 1 for favorable, 0 or NaN. None if no decision is to be judged."""
    population, outcome = evidence.population, evidence.outcome
    if name is None and favorable is not None:
        raise InputError("A favorable truth was given without a truth column. Name the column.")
    if name is None or not outcome.has_verdicts:
        return None
    series = population.frame.get_column(name)
    if not describe(series, categorical=True).levels:
        raise InputError(f"The truth {name!r} is empty. Choose another column.")
    if favorable is not None:
        return read_outcome(series, favorable, None, False).take(population.rows)
    truth = _like_the_decisions(series, evidence) or _plainly_labelled(series, evidence)
    return truth.take(population.rows)


def _like_the_decisions(series: Series, evidence: Evidence) -> Outcome | None:
    outcome, model = evidence.outcome, evidence.model
    labels, good = outcome.column.labels, list(outcome.favorable)
    if model and model.favorable_classes:
        labels = [label(level) for level in np.asarray(model.model.classes_).tolist()]
        good = [labels[position] for position in model.favorable_classes]
    found = describe(series, categorical=True).labels
    if not good or not set(found) <= set(labels):
        return None
    shared = [text for text in good if text in found]
    return read_outcome(series, shared or good, None, False) if shared or len(found) < 2 else None


def _plainly_labelled(series: Series, evidence: Evidence) -> Outcome:
    labels = listing(describe(series, categorical=True).labels)
    question = f"Which value of the truth {series.name!r} is the favorable one: {labels}?"
    try:
        truth = read_outcome(series, None, None, evidence.outcome.lower_is_better)
    except InputError:
        truth = None
    if truth is None or truth.kind != "decision":
        raise InputError(f"{question} {_HOW_TO_SAY}")
    # In a column such as `defaulted`, 1 is bad news.
    if _opposed(truth.values[evidence.population.rows], evidence.outcome):
        raise InputError(
            f"{question} Favoured people are less likely to have {listing(truth.favorable)}. "
            f"{_HOW_TO_SAY}"
        )
    return truth


def _opposed(truths: Floats, outcome: Outcome) -> bool:
    known = ~np.isnan(truths)
    truths, decisions = truths[known], outcome.measure(outcome.values)[known]
    if not known.any() or not truths.std() or not decisions.std():
        return False
    return bool(np.corrcoef(truths, decisions)[0, 1] * np.sqrt(len(truths)) < _SURELY_OPPOSED)


def truth_metrics(evidence: Evidence, truth: Outcome) -> TruthMetrics:
    population, outcome = evidence.population, evidence.outcome
    decisions = outcome.measure(outcome.values)
    groups, means = {}, []
    for code in population.groups.in_reading_order():
        members = population.members(code)
        groups[population.groups.names[code]], found = _error_rates(
            decisions[members], truth.values[members], population.weights[members]
        )
        means.append(found)

    def family(name: str) -> Sequence[Mean]:
        return [found[name] for found in means if name in found]

    return TruthMetrics(
        meaning=truth.meaning,
        groups=groups,
        accuracy_gap=rates.largest_gap(family("accuracy")),
        equalized_odds_gap=rates.largest_gap(
            family("true_positive_rate"), family("false_positive_rate")
        ),
        predictive_parity_gap=rates.largest_gap(family("precision")),
    )


def _error_rates(
    decisions: Floats, truths: Floats, weights: Floats
) -> tuple[ErrorRates, dict[str, Mean]]:
    known = ~np.isnan(truths)
    if reason := privacy.reason_to_hide_errors(decisions, truths):
        return ErrorRates(int(known.sum()), reason=reason), {}
    definitions = {
        "accuracy": (1.0 * (decisions == truths), known, "has a known truth"),
        "true_positive_rate": (decisions, truths == 1, "has a favorable truth"),
        "false_positive_rate": (decisions, truths == 0, "has an unfavorable truth"),
        "precision": (truths, known & (decisions == 1), "was favoured"),
    }
    means, shown, lacking = {}, {}, []
    for name, (events, among, condition) in definitions.items():
        if among.any():
            means[name] = Mean.of(events[among], weights[among], is_rate=True)
            shown[name] = rates.counted(events[among], means[name])
        else:
            lacking.append(f"nobody in this group {condition}")
    return ErrorRates(int(known.sum()), **shown, reason="; ".join(lacking) or None), means
