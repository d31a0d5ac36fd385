"""Values for the parameters that the user left unset."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradwood._data.column import Array
from gradwood._training.parameters import METHOD_OF, Parameters, plain_values
from gradwood._training.rules import BadParameter

# Fewer rows than this give a holdout whose score is mostly noise.
_FEWEST_ROWS_TO_HOLD_OUT = 200


@dataclass(frozen=True)
class Situation:
    objective: Any
    rows: int
    rarest_share: Callable[[], float]  # of the lightest class
    typical_weight: float  # the median, once rescaled, times any small hessian of the labels
    can_stop: bool  # whether there is a fitting metric
    can_hold_out: bool  # whether rows set aside would be new to the model
    has_valid: bool
    has_stopper: bool  # an early-stopping callback


def resolve(given: dict[str, Any], situation: Situation) -> dict[str, Any]:
    """All the parameters."""
    has_valid, has_stopper = situation.has_valid, situation.has_stopper
    params = plain_values(Parameters)
    if given.get("grow_policy") == "lossguide" and given.get("max_leaves") is not None:
        params["max_depth"] = None
    if situation.objective in ("poisson", "gamma", "cox"):
        params["max_delta_step"] = 2.0  # Newton's step can be far too long for an exponent
    if given.get("preset") != "plain":
        params |= {"preset": "auto"} | _choose_limits(situation) | _choose_rounds(given, situation)
    params = settle_method(params | given, given)
    return settle_validation(params, has_valid=has_valid, has_stopper=has_stopper)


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
    params: dict[str, Any], *, has_valid: bool, has_stopper: bool
) -> dict[str, Any]:
    params["random_state"] = params["random_state"] or 0
    if has_valid:
        params["validation_fraction"] = None
    stops = has_stopper or params["early_stopping_rounds"] is not None
    if stops and not has_valid and params["validation_fraction"] is None:
        raise BadParameter(
            "early_stopping_rounds needs rows to validate on; give a validation set "
            "(valid= or eval_set=) or a validation_fraction"
        )
    return params


def holdout_share(rows: int) -> float:
    return 0.2 if rows < 10_000 else 0.1


def weight_scale(weights: Array | None, preset: str) -> float:
    """Whole weights are counts of rows. Others are relative, and 'auto' brings them to mean 1."""
    if preset == "plain" or weights is None or np.array_equal(weights, np.trunc(weights)):
        return 1.0
    return float(1 / weights.mean())


def typical_weight(weights: Array | None) -> float:
    return 1.0 if weights is None else float(np.median(weights)) * weight_scale(weights, "auto")


def _choose_limits(situation: Situation) -> dict[str, Any]:
    chosen = {"min_child_weight": 0.1 if situation.rows < _FEWEST_ROWS_TO_HOLD_OUT else 1.0}
    share = situation.rarest_share()
    if share < 0.01:
        # Hessians start at about this share, which would forbid splits and make steps huge.
        chosen = {"min_child_weight": 20 * share, "max_delta_step": 5.0}
    if situation.typical_weight < 0.1:
        # A few rows hold most of the weight, and the others must still be worth a leaf.
        chosen["min_child_weight"] *= situation.typical_weight
        chosen["reg_lambda"] = situation.typical_weight
    return chosen


def _choose_rounds(given: dict[str, Any], situation: Situation) -> dict[str, Any]:
    rows, has_valid, has_stopper = situation.rows, situation.has_valid, situation.has_stopper
    chosen: dict[str, Any] = {}
    fraction = given.get("validation_fraction", "auto")
    is_offered = has_valid or fraction not in ("auto", None)
    can_hold_out = (
        fraction == "auto" and situation.can_hold_out and rows >= _FEWEST_ROWS_TO_HOLD_OUT
    )
    if has_stopper or "early_stopping_rounds" in given:
        stops = has_stopper or given["early_stopping_rounds"] is not None
    else:
        # A number of rounds is an order, unless rows to validate on were set aside too.
        is_wanted = "n_estimators" not in given or fraction not in ("auto", None)
        stops = is_wanted and situation.can_stop and (is_offered or can_hold_out)
        chosen["early_stopping_rounds"] = 50 if stops else None
    if stops:
        chosen |= {"n_estimators": 2000, "validation_fraction": holdout_share(rows)}
    return chosen
