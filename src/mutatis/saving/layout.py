"""How one class is written down and built again."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from sklearn.base import clone

State: TypeAlias = dict[str, Any]


class Layout(NamedTuple):
    """`name` and the keys of the state are in users' files, so they can never change."""

    name: str
    kind: type
    state: Callable[[Any], State]
    restore: Callable[[State], Any]


def record(name: str, kind: type, *fields: str) -> Layout:
    """For a class whose constructor takes its fields."""
    return Layout(
        name,
        kind,
        lambda part: fields_of(part, fields),
        lambda state: kind(**{field: state[field] for field in fields}),
    )


def attributes(name: str, kind: type, *fields: str) -> Layout:
    """For a class whose constructor learns from data, and so is not called again."""
    return Layout(
        name,
        kind,
        lambda part: fields_of(part, fields),
        lambda state: with_fields(object.__new__(kind), fields, state),
    )


def estimator(name: str, kind: type, *learned: str) -> Layout:
    """Its parameters and what it has learned: nothing, if it is another estimator's parameter."""

    def state(part: Any) -> State:
        known = [field for field in learned if hasattr(part, field)]
        return {"parameters": parameters_of(part), **fields_of(part, known)}

    def restore(state: State) -> Any:
        known = [field for field in learned if field.strip("_") in state]
        return with_fields(kind(**state["parameters"]), known, state)

    return Layout(name, kind, state, restore)


def parameters_of(part: Any) -> State:
    """Of a clone, so that a fitted model given as a parameter leaves its rows behind."""
    parameters = clone(part).get_params(deep=False)
    parameters.pop("device", None)  # the file must open on a machine that has none
    return parameters


def fields_of(part: Any, fields: Sequence[str]) -> State:
    return {field.strip("_"): getattr(part, field) for field in fields}


def with_fields(part: Any, fields: Sequence[str], state: State) -> Any:
    for field in fields:
        setattr(part, field, state[field.strip("_")])
    return part
