"""Train models that treat people as they would treat them in another group."""

from mutatis.learning.estimators import ConstantModelWarning, FairClassifier, FairRegressor
from mutatis.learning.frontiers import Frontier, FrontierPoint, frontier
from mutatis.learning.predictor import Predictor

__all__ = [
    "ConstantModelWarning",
    "FairClassifier",
    "FairRegressor",
    "Frontier",
    "FrontierPoint",
    "Predictor",
    "frontier",
]
