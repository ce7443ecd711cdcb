"""Structural causal models and treatment effects, on tables."""

from mutatis.causal.effects import Effect, effect
from mutatis.causal.structural import (
    SCM,
    Additive,
    Distribution,
    Equation,
    ModelCheck,
    Quantile,
    parse_graph,
)

__all__ = [
    "SCM",
    "Additive",
    "Distribution",
    "Effect",
    "Equation",
    "ModelCheck",
    "Quantile",
    "effect",
    "parse_graph",
]
