"""Gradient-boosted trees and first-order optimizers, for tables as they come."""

from typing import TYPE_CHECKING, Any

from gradwood import _core, callbacks, optim
from gradwood._build_info import build_info
from gradwood._data.dataset import Dataset
from gradwood._model import Model, load
from gradwood._training.train import train

if TYPE_CHECKING:
    from gradwood._estimators import (
        BoostedClassifier,
        BoostedRegressor,
        LinearClassifier,
        LinearRegressor,
    )

__version__ = _core.version
__all__ = [
    "BoostedClassifier",
    "BoostedRegressor",
    "Dataset",
    "LinearClassifier",
    "LinearRegressor",
    "Model",
    "build_info",
    "callbacks",
    "load",
    "optim",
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
