"""Checking the parameters that a user gave."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from gradwood._params.arguments import SharedArguments, declared_in
from gradwood._params.rules import BadParameter, suggestion

_ELSEWHERE = {
    "gamma": "; use leaf_penalty, which is half of XGBoost's gamma",
    "categorical": "; give it to Dataset",
    "missing": "; give it to Dataset",
    "eta": "; use learning_rate",
    "lambda": "; use reg_lambda",
    "alpha": "; use reg_alpha",
    "seed": "; use random_state",
    "nthread": "; use n_jobs",
    "num_boost_round": "; use n_estimators",
    "iterations": "; use n_estimators",
    "depth": "; use max_depth",
    "l2_leaf_reg": "; use reg_lambda",
    "cat_features": "; use categorical",
    "categorical_feature": "; use categorical",
    "num_leaves": "; use max_leaves with grow_policy='lossguide'",
    "max_features": "; use colsample_bynode, which is a share of the features",
    "max_samples": "; use subsample",
    "quantile_alpha": "; use quantiles",
    "tweedie_variance_power": "; use tweedie_power",
    "huber_slope": "; use huber_delta",
    "enable_categorical": "; categories need no flag",
}
_BESIDE_DESCENT = {
    "learning_rate": "; give it to the optimizer, as in optimizer=gradwood.optim.Adam(0.01)",
    "alpha": "; use reg_lambda for an L2 penalty, or reg_alpha for L1",
    "C": "; use reg_lambda, which is 1 / (C × rows)",
    "max_iter": "; use epochs",
    "patience": "; use early_stopping_rounds",
}


def check_names(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            hint = (_ELSEWHERE if "n_estimators" in known else _BESIDE_DESCENT).get(name)
            raise BadParameter(f"there is no parameter {name!r}{hint or suggestion(name, known)}")


def explicit(params: Mapping[str, Any], kind: type[SharedArguments]) -> dict[str, Any]:
    """The parameters that are set, checked and as Python's own types."""
    declared = declared_in(kind)
    check_names(params, declared)
    given = {}
    for name, value in params.items():
        if not (isinstance(value, str) and value == "auto"):
            declared[name]["rule"].check(name, value)
            given[name] = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    return given
