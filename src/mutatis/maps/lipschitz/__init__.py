"""The Lipschitz GAN estimator of the transport map, from chapter 3 of the thesis."""

from mutatis.maps.lipschitz.estimator import LipschitzMap

__all__ = ["LipschitzMap"]
