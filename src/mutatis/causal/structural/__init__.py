"""Structural causal models: written by hand, or fitted from a graph and a table."""

from mutatis.causal.structural.checking import ModelCheck
from mutatis.causal.structural.equations import Equation
from mutatis.causal.structural.graph import parse_graph
from mutatis.causal.structural.mechanisms import Additive, Quantile
from mutatis.causal.structural.scm import SCM, Distribution

__all__ = ["SCM", "Additive", "Distribution", "Equation", "ModelCheck", "Quantile", "parse_graph"]
