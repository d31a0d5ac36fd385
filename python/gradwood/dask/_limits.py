"""What cannot be trained from sums alone, and so not on a cluster."""

import re
from typing import Any

from gradwood._params.metrics import listed_metrics
from gradwood._params.resolved import BoostParams
from gradwood._params.rules import BadParameter

# The metrics that workers add up over rows or queries. Any other must see a whole set.
_SUMS = re.compile(
    "auto|rmse|mae|mape|rmsle|huber|quantile|poisson|gamma|tweedie|relative_loss|logloss|error|"
    r"nll|scaled_nll|(ndcg|map)(@\d+)?"
)
_MOST_GATHERED = 2**25  # predictions, for such a metric


def is_sum(metric: Any) -> bool:
    return isinstance(metric, str) and _SUMS.fullmatch(metric) is not None


def metrics_in(params: BoostParams) -> list[Any]:
    """Without their depths."""
    listed = listed_metrics(params.eval_metric)
    return [each.partition("@")[0] if isinstance(each, str) else each for each in listed]


def check_distributable(params: BoostParams, *, has_valid: bool) -> None:
    if (method := params.tree_method) != "hist":
        raise BadParameter(f"tree_method is {method!r}, which cannot be distributed; use 'hist'")
    if params.objective == "cox":
        raise BadParameter(
            "objective is 'cox', which cannot be distributed, since each event is compared with "
            "all later rows; train in one process"
        )
    if params.validation_fraction is not None and not has_valid:
        raise BadParameter("validation_fraction cannot be distributed; give a validation set")


def needs_whole_sets(params: BoostParams, predictions: int) -> bool:
    """Whether a metric must see all of a set's predictions, of which the largest has so many."""
    is_needed = not all(map(is_sum, metrics_in(params)))
    if is_needed and predictions > _MOST_GATHERED:
        raise BadParameter(
            f"eval_metric must see all of a set's {predictions:,} predictions at once, but at most "
            f"{_MOST_GATHERED:,} are allowed; validate on a sample, or use another metric"
        )
    return is_needed
