"""The names that scripts take from `xgboost.core`."""

from gradwood.xgboost._batches import DataIter
from gradwood.xgboost._booster import Booster
from gradwood.xgboost._errors import XGBoostError
from gradwood.xgboost._matrix import DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBoostError",
]
