"""Gradient-boosted trees and first-order optimizers, for tables as they come."""

from typing import TYPE_CHECKING, Any

from gradwood import _core, callbacks, optim, plot
from gradwood._build_info import build_info
from gradwood._data.dataset import Dataset
from gradwood._interchange.lightgbm_import import from_lightgbm
from gradwood._interchange.xgboost_import import from_xgboost
from gradwood._model import Model, load
from gradwood._training.cv import cv
from gradwood._training.train import train

if TYPE_CHECKING:
    from gradwood._estimators import (
        BoostedClassifier,
        BoostedRanker,
        BoostedRegressor,
        ForestClassifier,
        ForestRegressor,
        LinearClassifier,
        LinearRegressor,
    )

__version__ = _core.version
__all__ = [
    "BoostedClassifier",
    "BoostedRanker",
    "BoostedRegressor",
    "Dataset",
    "ForestClassifier",
    "ForestRegressor",
    "LinearClassifier",
    "LinearRegressor",
    "Model",
    "build_info",
    "callbacks",
    "cv",
    "from_lightgbm",
    "from_xgboost",
    "load",
    "optim",
    "plot",
    "train",
]


def __getattr__(name: str) -> Any:
    # The estimators import scikit-learn, which a process that only predicts should not wait for.
    if name in __all__:
        from gradwood import _estimators

        return getattr(_estimators, name)
    raise AttributeError(f"module 'gradwood' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
