"""Values for the parameters that the user left unset."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradwood._data.column import Array
from gradwood._data.dataset import Dataset
from gradwood._training import auto
from gradwood._training.parameters import METHOD_OF, OF_MEANS, Parameters, plain_values
from gradwood._training.rules import BadParameter
from gradwood._training.task import Task


def resolve(given: dict[str, Any], situation: auto.Situation) -> dict[str, Any]:
    """All the parameters."""
    chosen: dict[str, Any] = {}
    if given.get("grow_policy") == "lossguide" and given.get("max_leaves") is not None:
        chosen["max_depth"] = None
    if situation.objective in ("poisson", "gamma", "cox"):
        chosen["max_delta_step"] = 2.0  # Newton's step can be far too long for an exponent
    if given.get("preset") != "plain":
        chosen |= {"preset": "auto"} | auto.choose(given, situation)
    params = plain(given, chosen)
    if params["balance_totals"] and situation.objective not in OF_MEANS:
        raise BadParameter(
            "balance_totals applies only to 'squared_error', 'poisson', 'gamma' and 'tweedie'; "
            "leave it unset"
        )
    if params["drop_oversampled"] and situation.objective not in ("logistic", "softmax"):
        raise BadParameter("drop_oversampled applies only to classes; leave it unset")
    stops = situation.has_stopper or params["early_stopping_rounds"] is not None
    is_unused = params["validation_fraction"] is not None or not stops
    if params["folds"] is not None and not situation.has_valid and is_unused:
        raise BadParameter(
            "folds says how early stopping validates, so it needs early_stopping_rounds and no "
            "validation_fraction"
        )
    has_folds = params["folds"] is not None or (
        params["preset"] == "auto" and "validation_fraction" not in given
    )
    return settle_validation(
        params,
        has_valid=situation.has_valid,
        has_stopper=situation.has_stopper,
        has_folds=has_folds,
    )


def plain(given: dict[str, Any], chosen: dict[str, Any] | None = None) -> dict[str, Any]:
    return settle_method(plain_values(Parameters) | (chosen or {}) | given, given)


def settle_method(params: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Without the parameters of the other ways to find splits."""
    for name, method in METHOD_OF.items():
        if params["tree_method"] != method:
            if name in given:
                raise BadParameter(
                    f"{name} applies only to tree_method={method!r}, not to "
                    f"{params['tree_method']!r}; leave it unset or change the method"
                )
            del params[name]
    return params


def settle_validation(
    params: dict[str, Any], *, has_valid: bool, has_stopper: bool, has_folds: bool = False
) -> dict[str, Any]:
    params["random_state"] = params["random_state"] or 0
    if has_valid:
        params["validation_fraction"] = None
    stops = has_stopper or params["early_stopping_rounds"] is not None
    if stops and not has_valid and not has_folds and params["validation_fraction"] is None:
        raise BadParameter(
            "early_stopping_rounds needs rows to validate on; give a validation set "
            "(valid= or eval_set=), a validation_fraction or folds"
        )
    return params


def check_weights_allow_splits(data: Dataset, task: Task, params: dict[str, Any]) -> None:
    """Under "plain" weights count as they are, and tiny ones leave a leaf no room."""
    if params["preset"] != "plain" or data._weights is None or not isinstance(task.objective, str):
        return
    total, least = float(data._weights.sum()), params["min_child_weight"] or 0
    hessian = task.curvature(data) if task.classes is None else 0.25
    if total < 0.1 * len(data) and total * hessian < 5 * least:
        raise ValueError(
            f"the weights add up to {total:.3g}, which leaves little or nothing to split, since "
            f"min_child_weight is {least:g}; multiply the weights by {len(data) / total:.3g}, or "
            "lower min_child_weight and reg_lambda as much"
        )


def holdout_share(rows: int) -> float:
    return 0.2 if rows < 10_000 else 0.1


def weight_scale(weights: Array | None, preset: str) -> float:
    """Whole weights are counts of rows. Others are relative, and 'auto' brings them to mean 1."""
    if preset == "plain" or weights is None or np.array_equal(weights, np.trunc(weights)):
        return 1.0
    return scale_to_mean_one(weights)


def scale_to_mean_one(weights: Array | None) -> float:
    if weights is None:
        return 1.0
    # Not checked as they are read, since one batch of a sound table may have only tiny weights.
    mean = float(weights.mean())
    if mean < 1e-300:
        raise ValueError(
            f"weight has a mean of {mean:.3g}, but needs one of at least 1e-300; divide all the "
            "weights by the largest"
        )
    return 1 / mean


def typical_weight(weights: Array | None) -> float:
    return 1.0 if weights is None else float(np.median(weights)) * weight_scale(weights, "auto")
