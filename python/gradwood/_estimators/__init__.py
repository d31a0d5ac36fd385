"""The models as scikit-learn estimators."""

from gradwood._estimators.boosted import BoostedClassifier, BoostedRegressor
from gradwood._estimators.linear import LinearClassifier, LinearRegressor

__all__ = ["BoostedClassifier", "BoostedRegressor", "LinearClassifier", "LinearRegressor"]
