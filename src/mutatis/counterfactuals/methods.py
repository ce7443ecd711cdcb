"""The counterfactual models by name."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import clone

from mutatis.counterfactuals.base import CounterfactualModel
from mutatis.counterfactuals.baselines import (
    CeterisParibusCounterfactuals,
    IndependentCounterfactuals,
    NearestCounterfactuals,
)
from mutatis.counterfactuals.entropic import EntropicCounterfactuals
from mutatis.counterfactuals.reference import ReferenceCounterfactuals
from mutatis.counterfactuals.structural import StructuralCounterfactuals
from mutatis.counterfactuals.transport import TransportCounterfactuals
from mutatis.errors import InputError
from mutatis.tables.frames import listing, suggestion

METHODS: dict[str, type[CounterfactualModel]] = {
    "transport": TransportCounterfactuals,
    "commutative": ReferenceCounterfactuals,
    "entropic": EntropicCounterfactuals,
    "structural": StructuralCounterfactuals,
    "nearest": NearestCounterfactuals,
    "independent": IndependentCounterfactuals,
    "ceteris-paribus": CeterisParibusCounterfactuals,
}


def counterfactual_model(
    method: str | CounterfactualModel, roles: Mapping[str, Any]
) -> CounterfactualModel:
    """An unfitted model with these roles. A given model keeps the roles that are not restated."""
    if isinstance(method, CounterfactualModel):
        model = clone(method)
    elif isinstance(method, str) and method in METHODS:
        model = METHODS[method](group=())
    else:
        raise InputError(
            f"There are no counterfactuals {method!r}. Choose from {listing(METHODS)}."
        )
    known = list(model.get_params())
    for name in roles:
        if name not in known:
            raise InputError(f"There is no option {name!r}. {suggestion(name, known)}")
    return model.set_params(**roles)
