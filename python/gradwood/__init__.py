"""Gradient-boosted trees and first-order optimizers, for tables as they come."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gradwood import _core, _old_pickles, callbacks, optim, plot  # noqa: F401
from gradwood._api.cv import CrossValidation, cv
from gradwood._api.dataset import Dataset
from gradwood._api.model import Model, from_lightgbm, from_xgboost, load
from gradwood._api.train import train
from gradwood._build_info import build_info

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
    "CrossValidation",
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
    if name in ("shap", "xgboost"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module 'gradwood' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
