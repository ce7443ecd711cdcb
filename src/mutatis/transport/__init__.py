"""Optimal transport between arrays of points."""

from mutatis.transport.blocks import BlockPlan, solve_in_blocks
from mutatis.transport.entropic.losses import (
    EntropicCost,
    GaussianMMD,
    SinkhornDivergence,
    sinkhorn_divergence,
)
from mutatis.transport.entropic.plans import EntropicPlan, sinkhorn
from mutatis.transport.exact import Plan, solve, solve_matrix

__all__ = [
    "BlockPlan",
    "EntropicCost",
    "EntropicPlan",
    "GaussianMMD",
    "Plan",
    "SinkhornDivergence",
    "sinkhorn",
    "sinkhorn_divergence",
    "solve",
    "solve_in_blocks",
    "solve_matrix",
]
