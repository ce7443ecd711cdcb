"""From a table and the user's words to a fitted counterfactual model and its evidence."""

from dataclasses import dataclass
from typing import Any

from mutatis.arrays import Floats
from mutatis.counterfactuals import (
    CeterisParibusCounterfactuals,
    CounterfactualModel,
)
from mutatis.counterfactuals.evidence import Evidence
from mutatis.errors import InputError
from mutatis.tables.frames import Frame, as_list
from mutatis.tables.limits import check_size
from mutatis.tables.models import UserModel
from mutatis.tables.outcomes import Outcome, read_outcome
from mutatis.tables.population import Population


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

    @property
    def sense(self) -> tuple[Any, float | None, bool]:
        return self.favorable, self.threshold, self.lower_is_better

    @property
    def roles(self) -> dict[str, str | None]:
        return {"outcome": self.outcome, "truth": self.truth, "identifier": self.id}

    def assigned(self, model: CounterfactualModel, frame: Frame) -> dict[str, str]:
        """The role of each column that has one."""
        if (self.outcome is None) == (self.model is None):
            raise InputError("Give exactly one of an outcome column and a model.")
        if self.model is None and isinstance(model, CeterisParibusCounterfactuals):
            raise InputError("Nobody recorded the outcomes of ceteris paribus rows. Give a model.")
        return model.assigned(frame, self.roles)


def prepare(
    frame: Frame,
    subject: Subject,
    model: CounterfactualModel,
    outcome: Outcome | None = None,
    factors: Floats | None = None,
) -> Evidence:
    """Fit `model`, and return what is known of the outcomes.

    A sample comes with its outcomes as the whole table reads, and with `factors` on its weights.
    """
    roles, user_model = subject.assigned(model, frame), None
    check_size(frame)
    if subject.outcome is not None:
        outcome = outcome or read_outcome(frame.get_column(subject.outcome), *subject.sense)
    else:
        unread = [name for name, role in roles.items() if role not in ("group", "held", "feature")]
        user_model = UserModel(
            subject.model,
            frame,
            *subject.sense,
            not_inputs=unread,
            perhaps_inputs=as_list(model.group),
        )
        outcome = user_model.outcome
    population = Population(
        frame,
        model,
        other_roles=subject.roles,
        model=user_model,
        outcome=outcome.values,
        factors=factors,
    )
    model.fit_population(population)
    return Evidence(population, outcome, user_model)
