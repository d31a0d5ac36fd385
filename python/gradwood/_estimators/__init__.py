"""The models as scikit-learn estimators."""

from gradwood._estimators.boosted import BoostedClassifier, BoostedRanker, BoostedRegressor
from gradwood._estimators.forest import ForestClassifier, ForestRegressor
from gradwood._estimators.linear import LinearClassifier, LinearRegressor

__all__ = [
    "BoostedClassifier",
    "BoostedRanker",
    "BoostedRegressor",
    "ForestClassifier",
    "ForestRegressor",
    "LinearClassifier",
    "LinearRegressor",
]
