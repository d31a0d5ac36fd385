"""XGBoost's SHAP values as a function."""

from typing import Any

import numpy as np

from gradwood._types import Array
from gradwood.xgboost._booster import Booster
from gradwood.xgboost._errors import refuse
from gradwood.xgboost._matrix import DMatrix

__all__ = ["shap_values"]


def shap_values(
    model: Any,
    X: Any,
    *,
    X_background: Any = None,
    output_margin: bool = False,
    iteration_range: tuple[int, int] | None = None,
    missing: float | None = None,
    validate_features: bool = True,
) -> tuple[Array, Array]:
    """The features' values and the bias, of a booster's or an estimator's margins."""
    refuse(X_background=X_background)
    booster = model.get_booster() if callable(getattr(model, "get_booster", None)) else model
    if not isinstance(booster, Booster):
        raise TypeError(
            "`model` must be an xgboost.Booster, or have a get_booster() that gives one"
        )
    if not isinstance(X, DMatrix):
        missing = getattr(model, "missing", np.nan) if missing is None else missing
        X = DMatrix(X, missing=missing, feature_types=model.feature_types)
    elif missing is not None:
        raise ValueError("`missing` must not be specified when `X` is a DMatrix.")
    if iteration_range is None:
        best = None if booster is model else booster.attr("best_iteration")
        iteration_range = (0, 0 if best is None else int(best) + 1)
    values = booster.predict(
        X, pred_contribs=True, validate_features=validate_features, iteration_range=iteration_range
    )
    return values[..., :-1], values[..., -1]
