"""Counterfactual models: who a person would be in another group, behind one interface."""

from mutatis.counterfactuals.base import CounterfactualModel, Pairs
from mutatis.counterfactuals.baselines import (
    CeterisParibusCounterfactuals,
    IndependentCounterfactuals,
    NearestCounterfactuals,
)
from mutatis.counterfactuals.entropic import EntropicCounterfactuals
from mutatis.counterfactuals.reference import ReferenceCounterfactuals
from mutatis.counterfactuals.structural import StructuralCounterfactuals
from mutatis.counterfactuals.transport import TransportCounterfactuals

__all__ = [
    "CeterisParibusCounterfactuals",
    "CounterfactualModel",
    "EntropicCounterfactuals",
    "IndependentCounterfactuals",
    "NearestCounterfactuals",
    "Pairs",
    "ReferenceCounterfactuals",
    "StructuralCounterfactuals",
    "TransportCounterfactuals",
]
