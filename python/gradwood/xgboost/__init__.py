"""XGBoost's Python interface on Gradwood's engine: `import gradwood.xgboost as xgb`.

Names, defaults and meanings are XGBoost's. What is lacking raises an error that names it.
"""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from gradwood.xgboost import callback
from gradwood.xgboost._batches import DataIter
from gradwood.xgboost._booster import Booster
from gradwood.xgboost._errors import LackingName, XGBoostError
from gradwood.xgboost._matrix import DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix
from gradwood.xgboost.config import config_context, get_config, set_config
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
    "DataIter",
    "ExtMemQuantileDMatrix",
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
    "install",
    "plot_importance",
    "plot_tree",
    "set_config",
    "to_graphviz",
    "train",
]


_MODULES = ("callback", "config", "core", "interpret", "plotting", "sklearn", "training")


def install() -> None:
    """Makes `import xgboost` give this module, in this process.

    Call it before anything imports XGBoost itself. Packages that import it, such as `shap` and
    Optuna's, then work with this one.
    """
    own = sys.modules[__name__]
    if sys.modules.setdefault("xgboost", own) is not own:
        raise RuntimeError(
            "XGBoost itself has been imported already, and its users would keep it; call "
            "gradwood.xgboost.install() before any import of it"
        )
    sys.modules.update({f"xgboost.{name}": getattr(own, name) for name in _MODULES})


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in __all__:
        return getattr(import_module(f"{__name__}.sklearn"), name)
    raise LackingName(f"gradwood.xgboost lacks {name!r}")
