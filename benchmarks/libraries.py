"""Each library's estimator at the same rounds, rate, depth or leaves, bins and λ."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from workloads import Settings, Split

RATE = 0.1


def _gradwood(settings: Settings, threads: int, X: Any) -> Any:
    import gradwood as gw

    make = gw.BoostedRegressor if settings.kind == "regression" else gw.BoostedClassifier
    return make(
        preset="plain",
        tree_method=settings.method,
        n_estimators=settings.rounds,
        max_depth=settings.depth,
        max_leaves=settings.leaves,
        grow_policy="lossguide" if settings.leaves else "depthwise",
        n_jobs=threads,
        verbose=False,
    )


def _xgboost(settings: Settings, threads: int, X: Any) -> Any:
    import xgboost

    make = xgboost.XGBRegressor if settings.kind == "regression" else xgboost.XGBClassifier
    return make(
        n_estimators=settings.rounds,
        learning_rate=RATE,
        max_depth=settings.depth or 0,
        max_leaves=settings.leaves or 0,
        grow_policy="lossguide" if settings.leaves else "depthwise",
        tree_method=settings.method,
        enable_categorical=settings.method != "exact",
        n_jobs=threads,
    )


def _lightgbm(settings: Settings, threads: int, X: Any, *, quantized: bool) -> Any:
    import lightgbm

    make = lightgbm.LGBMRegressor if settings.kind == "regression" else lightgbm.LGBMClassifier
    return make(
        n_estimators=settings.rounds,
        learning_rate=RATE,
        max_depth=settings.depth or -1,
        num_leaves=settings.leaves or 2 ** (settings.depth or 0),
        reg_lambda=1.0,
        min_child_weight=1.0,
        min_child_samples=1,
        use_quantized_grad=quantized,
        n_jobs=threads,
        verbose=-1,
    )


def _catboost(settings: Settings, threads: int, X: Any) -> Any:
    import catboost

    make = (
        catboost.CatBoostRegressor if settings.kind == "regression" else catboost.CatBoostClassifier
    )
    shape = {"grow_policy": "Lossguide", "max_leaves": settings.leaves} if settings.leaves else {}
    return make(
        iterations=settings.rounds,
        learning_rate=RATE,
        depth=settings.depth or 16,
        l2_leaf_reg=1.0,
        border_count=254,
        cat_features=categories_of(X),
        thread_count=threads,
        verbose=False,
        allow_writing_files=False,
        **shape,
    )


def _sklearn(settings: Settings, threads: int, X: Any) -> Any:
    from sklearn import ensemble

    is_regression = settings.kind == "regression"
    make = (
        ensemble.HistGradientBoostingRegressor
        if is_regression
        else ensemble.HistGradientBoostingClassifier
    )
    return make(
        max_iter=settings.rounds,
        learning_rate=RATE,
        max_depth=settings.depth,
        max_leaf_nodes=settings.leaves,
        l2_regularization=1.0,
        min_samples_leaf=1,
        early_stopping=False,
    )


LIBRARIES: dict[str, Callable[[Settings, int, Any], Any]] = {
    "gradwood": _gradwood,
    "xgboost": _xgboost,
    "lightgbm": partial(_lightgbm, quantized=False),
    "lightgbm-quantized": partial(_lightgbm, quantized=True),
    "catboost": _catboost,
    "scikit-learn": _sklearn,
}


def prepared(library: str, data: Split) -> Split:
    """CatBoost takes no gaps in a category, so it gets the codes. This is not timed."""
    names = categories_of(data.X)
    if library != "catboost" or not names:
        return data
    X, X_test = (x.assign(**{n: x[n].cat.codes for n in names}) for x in (data.X, data.X_test))
    return Split(X, data.y, X_test, data.y_test)


def held_out_loss(estimator: Any, data: Split, settings: Settings) -> float:
    """RMSE or log loss."""
    if settings.kind == "regression":
        return float(np.sqrt(np.mean((estimator.predict(data.X_test) - data.y_test) ** 2)))
    shares = estimator.predict_proba(data.X_test).astype(np.float64)
    right = shares[np.arange(len(shares)), data.y_test.astype(int)]
    return float(-np.log(right.clip(1e-15)).mean())


def categories_of(X: Any) -> list[str]:
    return list(X.select_dtypes(["category", "integer"])) if hasattr(X, "columns") else []
