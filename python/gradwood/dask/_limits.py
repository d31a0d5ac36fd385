"""What cannot be trained from sums alone, and so not on a cluster."""

from __future__ import annotations

from typing import Any

from gradwood._training.rules import BadParameter
from gradwood._training.scoreboard import listed_metrics

NO_SUMS = ("auc", "average_precision", "median_error")
_MOST_GATHERED = 2**25  # predictions, for such a metric


def metrics_in(params: dict[str, Any]) -> list[Any]:
    """Without their depths."""
    listed = listed_metrics(params.get("eval_metric", "auto"))
    return [each.partition("@")[0] if isinstance(each, str) else each for each in listed]


def check_distributable(given: dict[str, Any], *, has_valid: bool) -> None:
    if (method := given.get("tree_method", "hist")) != "hist":
        raise BadParameter(f"tree_method is {method!r}, which cannot be distributed; use 'hist'")
    if given.get("objective") == "cox":
        raise BadParameter(
            "objective is 'cox', which cannot be distributed, since each event is compared with "
            "all later rows; train in one process"
        )
    if given.get("validation_fraction") is not None and not has_valid:
        raise BadParameter("validation_fraction cannot be distributed; give a validation set")


def needs_whole_sets(params: dict[str, Any], predictions: int) -> bool:
    """Whether a metric must see all of a set's predictions, of which the largest has so many."""
    is_needed = any(callable(each) or each in NO_SUMS for each in metrics_in(params))
    if is_needed and predictions > _MOST_GATHERED:
        raise BadParameter(
            f"eval_metric must see all of a set's {predictions:,} predictions at once, but at most "
            f"{_MOST_GATHERED:,} are allowed; validate on a sample, or use another metric"
        )
    return is_needed
