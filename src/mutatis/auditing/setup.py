"""From a table and the user's words to a fitted counterfactual model and its evidence."""

from dataclasses import dataclass
from typing import Any

from mutatis.counterfactuals import (
    CeterisParibusCounterfactuals,
    CounterfactualModel,
)
from mutatis.counterfactuals.evidence import Evidence
from mutatis.errors import InputError
from mutatis.tables.frames import Frame, as_list
from mutatis.tables.models import UserModel
from mutatis.tables.outcomes import read_outcome
from mutatis.tables.population import Population, check_size


@dataclass(frozen=True)
class Subject:
    """What is audited, and the columns that describe rather than decide."""

    outcome: str | None
    model: Any
    favorable: Any
    threshold: float | None
    lower_is_better: bool
    truth: str | None
    id: str | None
    favorable_truth: Any = None


def prepare(frame: Frame, subject: Subject, model: CounterfactualModel) -> Evidence:
    """Fit `model`, and return what is known of the outcomes."""
    if (subject.outcome is None) == (subject.model is None):
        raise InputError("Give exactly one of an outcome column and a model.")
    if subject.model is None and isinstance(model, CeterisParibusCounterfactuals):
        raise InputError("Nobody recorded the outcomes of ceteris paribus rows. Give a model.")
    check_size(frame)
    other_roles = {"outcome": subject.outcome, "truth": subject.truth, "identifier": subject.id}
    roles = model.assigned(frame, other_roles)
    sense = subject.favorable, subject.threshold, subject.lower_is_better
    user_model = None
    if subject.outcome is not None:
        outcome = read_outcome(frame.get_column(subject.outcome), *sense)
    else:
        unread = [name for name, role in roles.items() if role not in ("group", "held", "feature")]
        user_model = UserModel(
            subject.model, frame, *sense, not_inputs=unread, perhaps_inputs=as_list(model.group)
        )
        outcome = user_model.outcome
    population = Population(
        frame,
        model,
        other_roles=other_roles,
        model=user_model,
        outcome=outcome.values,
    )
    model.fit_population(population)
    return Evidence(population, outcome, user_model)
