"""XGBoost's Python interface on Gradwood's engine: `import gradwood.xgboost as xgb`.

Names, defaults and meanings are XGBoost's. What is lacking raises an error that names it.
"""

from typing import TYPE_CHECKING, Any

from gradwood.xgboost import callback
from gradwood.xgboost._booster import Booster
from gradwood.xgboost._config import config_context, get_config, set_config
from gradwood.xgboost._errors import LackingName, XGBoostError
from gradwood.xgboost._matrix import DMatrix, QuantileDMatrix
from gradwood.xgboost.plotting import plot_importance, plot_tree, to_graphviz
from gradwood.xgboost.training import cv, train

if TYPE_CHECKING:
    from gradwood.xgboost.sklearn import (
        XGBClassifier,
        XGBModel,
        XGBRanker,
        XGBRegressor,
        XGBRFClassifier,
        XGBRFRegressor,
    )

__version__ = "3.4.1"  # of the interface that this follows
__all__ = [
    "Booster",
    "DMatrix",
    "QuantileDMatrix",
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
    "XGBoostError",
    "callback",
    "config_context",
    "cv",
    "get_config",
    "plot_importance",
    "plot_tree",
    "set_config",
    "to_graphviz",
    "train",
]


def __getattr__(name: str) -> Any:
    from importlib import import_module

    if name in ("core", "sklearn"):
        return import_module(f"{__name__}.{name}")
    if name in __all__:
        return getattr(import_module(f"{__name__}.sklearn"), name)
    raise LackingName(f"gradwood.xgboost lacks {name!r}")
