"""Values for the parameters that the user left unset."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradwood._data.column import Array
from gradwood._training.parameters import DECLARED
from gradwood._training.rules import BadParameter

# Fewer rows than this give a holdout whose score is mostly noise.
_FEWEST_ROWS_TO_HOLD_OUT = 200


def resolve(
    given: dict[str, Any], rows: int, *, has_valid: bool, has_stopper: bool
) -> dict[str, Any]:
    """All the parameters. `has_stopper` tells of an early-stopping callback."""
    params = {name: declared["plain"] for name, declared in DECLARED.items()}
    if given.get("grow_policy") == "lossguide" and given.get("max_leaves") is not None:
        params["max_depth"] = None
    if given.get("preset") != "plain":
        params |= _automatic(given, rows, has_valid=has_valid, has_stopper=has_stopper)
    params |= given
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


def weight_scale(weights: Array | None, preset: str) -> float:
    """Whole weights are counts of rows. Others are relative, and 'auto' brings them to mean 1."""
    if preset == "plain" or weights is None or np.array_equal(weights, np.trunc(weights)):
        return 1.0
    return float(1 / weights.mean())


def _automatic(
    given: dict[str, Any], rows: int, *, has_valid: bool, has_stopper: bool
) -> dict[str, Any]:
    chosen: dict[str, Any] = {"preset": "auto"}
    if rows < _FEWEST_ROWS_TO_HOLD_OUT:
        chosen["min_child_weight"] = 0.1

    fraction = given.get("validation_fraction", "auto")
    is_offered = has_valid or fraction not in ("auto", None)
    can_hold_out = fraction == "auto" and rows >= _FEWEST_ROWS_TO_HOLD_OUT
    if has_stopper or "early_stopping_rounds" in given:
        stops = has_stopper or given["early_stopping_rounds"] is not None
    else:
        # A number of rounds is an order, unless rows to validate on were set aside too.
        is_wanted = "n_estimators" not in given or fraction not in ("auto", None)
        stops = is_wanted and (is_offered or can_hold_out)
        chosen["early_stopping_rounds"] = 50 if stops else None
    if stops:
        chosen |= {"n_estimators": 2000, "validation_fraction": 0.2 if rows < 10_000 else 0.1}
    return chosen
