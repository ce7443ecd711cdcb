"""Optimal transport between arrays of points."""

from mutatis.transport.exact import Plan, solve, solve_matrix

__all__ = ["Plan", "solve", "solve_matrix"]
