"""What cannot be trained from sums alone, and so not on a cluster."""

from __future__ import annotations

from typing import Any

from gradwood._training.rules import BadParameter
from gradwood._training.scoreboard import listed_metrics, name_of

_OBJECTIVES = (
    "auto",
    "squared_error",
    "logistic",
    "softmax",
    "poisson",
    "gamma",
    "tweedie",
    "lambdarank",
    "pairwise",
)
_METRICS = (
    *("auto", "rmse", "mae", "mape", "rmsle", "huber", "quantile", "poisson", "gamma", "tweedie"),
    *("relative_loss", "logloss", "error", "ndcg", "map"),
)


def metrics_in(params: dict[str, Any]) -> list[Any]:
    """Without their depths."""
    listed = listed_metrics(params.get("eval_metric", "auto"))
    return [each.partition("@")[0] if isinstance(each, str) else each for each in listed]


def check_distributable(given: dict[str, Any], *, has_valid: bool) -> None:
    _check("tree_method", given.get("tree_method", "hist"), ("hist",))
    _check("objective", given.get("objective", "auto"), _OBJECTIVES)
    for metric in metrics_in(given):
        _check("eval_metric", metric, _METRICS)
    if "huber" in metrics_in(given) and "huber_delta" not in given:
        raise BadParameter("on a cluster, the metric 'huber' needs a huber_delta")
    if given.get("validation_fraction") is not None and not has_valid:
        raise BadParameter("validation_fraction cannot be distributed; give a validation set")


def _check(name: str, value: Any, allowed: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in allowed:
        shown = repr(value) if isinstance(value, str) else f"the function {name_of(value)}"
        others = ", ".join(repr(each) for each in allowed if each != "auto")
        raise BadParameter(
            f"{name} is {shown}, which cannot be distributed; use {others}, or train in one process"
        )
