"""Train models that treat people as they would treat them in another group."""

from mutatis.learning.directions import FairDirections, fair_directions
from mutatis.learning.estimators import ConstantModelWarning, FairClassifier, FairRegressor
from mutatis.learning.frontiers import Frontier, FrontierPoint, frontier
from mutatis.learning.neural import PairLoss
from mutatis.learning.predictor import Predictor

__all__ = [
    "ConstantModelWarning",
    "FairClassifier",
    "FairDirections",
    "FairRegressor",
    "Frontier",
    "FrontierPoint",
    "PairLoss",
    "Predictor",
    "fair_directions",
    "frontier",
]
