"""LightGBM as a careful user tunes it: Optuna's search, by cross-validation, and then a refit."""

from __future__ import annotations

from typing import Any

import lightgbm
import optuna

from real_tasks import Kind

TRIALS, FOLDS = 50, 3


def _suggested(trial: Any) -> dict[str, Any]:
    return {
        "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.2, log=True),
        "num_leaves": trial.suggest_int("num_leaves", 3, 255, log=True),
        "min_child_samples": trial.suggest_int("min_child_samples", 2, 100, log=True),
        "colsample_bytree": trial.suggest_float("colsample_bytree", 0.3, 1),
        "subsample": trial.suggest_float("subsample", 0.5, 1),
        "reg_lambda": trial.suggest_float("reg_lambda", 1e-3, 30, log=True),
        "extra_trees": trial.suggest_categorical("extra_trees", [False, True]),
    }


def tuned_lightgbm(kind: Kind, X: Any, y: Any, threads: int) -> Any:
    fixed = {"n_jobs": threads, "verbose": -1, "subsample_freq": 1, "feature_pre_filter": False}
    classes = {"num_class": int(y.max()) + 1} if kind == "multiclass" else {}
    data = lightgbm.Dataset(X, y, params=fixed)

    def loss(trial: Any) -> float:
        losses, _ = lightgbm.cv(
            {"objective": kind} | classes | fixed | _suggested(trial),
            data,
            num_boost_round=1000,
            nfold=FOLDS,
            stratified=kind != "regression",
            callbacks=[lightgbm.early_stopping(30, verbose=False)],
        ).values()
        trial.set_user_attr("rounds", len(losses))
        return float(losses[-1])

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(loss, n_trials=TRIALS)
    make = lightgbm.LGBMRegressor if kind == "regression" else lightgbm.LGBMClassifier
    rounds = round(1.2 * study.best_trial.user_attrs["rounds"])  # for half as many rows again
    return make(n_estimators=rounds, **fixed, **study.best_params).fit(X, y)
