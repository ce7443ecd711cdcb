"""Diffeomorphic registration: carry points along smooth velocity fields."""

from mutatis.maps.flow.estimator import FlowMap

__all__ = ["FlowMap"]
