"""Transport maps that extend to new points, on arrays."""

from mutatis.maps.auto import AutoMap
from mutatis.maps.axiswise import AxiswiseMap
from mutatis.maps.base import PointMap
from mutatis.maps.displacement import DisplacementMap
from mutatis.maps.entropic import EntropicMap
from mutatis.maps.flow import FlowMap
from mutatis.maps.gaussian import GaussianMap, IdentityMap, ScaleMap, ShiftMap
from mutatis.maps.lipschitz import LipschitzMap
from mutatis.maps.quantile import QuantileMap
from mutatis.maps.reference import ReferenceMap

__all__ = [
    "AutoMap",
    "AxiswiseMap",
    "DisplacementMap",
    "EntropicMap",
    "FlowMap",
    "GaussianMap",
    "IdentityMap",
    "LipschitzMap",
    "PointMap",
    "QuantileMap",
    "ReferenceMap",
    "ScaleMap",
    "ShiftMap",
]
