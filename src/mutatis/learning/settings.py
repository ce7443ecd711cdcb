"""The parameters of a fair estimator."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Literal

import numpy as np

from mutatis.counterfactuals import CounterfactualModel
from mutatis.counterfactuals.methods import counterfactual_model
from mutatis.errors import InputError
from mutatis.tables.frames import Names, listing
from mutatis.tables.roles import Roles


@dataclass(kw_only=True, eq=False, repr=False)
class Settings(Roles):
    """The parameters that fair estimators share, beside those of `Roles`.

    Held columns are inputs of the model; ignored ones are not. `scale` also scales the inputs,
    except that "rank" leaves them as "robust" does.

    Parameters
    ----------
    strength : float, default 4
        The weight of fairness. A plain shift between groups shrinks to 1 / (1 + strength).
    raw_lambda : float, optional
        The weight as in equation 2.7 of the thesis. It replaces `strength`.
    penalty : {"squared", "hinge"}
        On the difference between a person's score and their counterfactual's.
    tolerance : float, default 0
        The difference that the hinge leaves free, in logits or in the units of the target.
    learner : {"linear", "kernel", "boosted"}
        "kernel" adds random Fourier features to the linear ones. "boosted" needs LightGBM.
    learner_params : dict, optional
        For "kernel", `n_components` and `gamma`. For "boosted", `n_estimators` and any of
        LightGBM's own parameters.
    ridge : float, default 1
        Shrinks linear and kernel weights, as 1 / C or alpha does in scikit-learn.
    use_group : bool, default False
        Whether the group is an input, which predictions then need.
    counterfactuals : str or CounterfactualModel, default "transport"
        Also "commutative", "nearest", "independent" or "ceteris-paribus". A model is copied and
        fitted afresh; it keeps its roles, except those that are set here.
    pairs : {"debiased", "plan"}
        With transport, pair each person with their mapped row, or with their partners in the
        exact plan as the thesis does. Other models have one kind of pair.
    """

    group: Names = ()
    strength: float = 4.0
    raw_lambda: float | None = None
    penalty: Literal["squared", "hinge"] = "squared"
    tolerance: float = 0.0
    learner: Literal["linear", "kernel", "boosted"] = "linear"
    learner_params: Mapping[str, Any] | None = None
    ridge: float = 1.0
    use_group: bool = False
    counterfactuals: str | CounterfactualModel = "transport"
    pairs: Literal["debiased", "plan"] = "debiased"

    def _check(self) -> None:
        require_choice("penalty", self.penalty, ("squared", "hinge"))
        require_choice("learner", self.learner, ("linear", "kernel", "boosted"))
        require_choice("pairs", self.pairs, ("debiased", "plan"))
        for name in "strength", "tolerance", "ridge":
            require_amount(name, getattr(self, name))
        if self.raw_lambda is not None:
            require_amount("raw_lambda", self.raw_lambda)
        if self.tolerance and self.penalty != "hinge":
            raise InputError('Only the hinge has a tolerance. Set penalty="hinge", or leave it 0.')
        if self.learner_params and self.learner == "linear":
            raise InputError("The linear learner has no learner_params. Set `learner` too.")

    def _counterfactual_model(self) -> CounterfactualModel:
        """A new, unfitted one."""
        given = {
            role.name: getattr(self, role.name)
            for role in fields(Roles)
            if not np.array_equal(getattr(self, role.name), getattr(Settings, role.name))
        }
        return counterfactual_model(self.counterfactuals, given)


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {value!r}. Choose from {listing(choices)}.")


def require_amount(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise InputError(f"{name} is {value!r}. Give a finite number, zero or more.")
