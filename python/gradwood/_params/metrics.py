"""The entries of `eval_metric`, and what to call them."""

import re
from functools import partial
from typing import Any


def listed_metrics(eval_metric: Any) -> list[Any]:
    return list(eval_metric) if isinstance(eval_metric, list | tuple) else [eval_metric]


def name_of(function: Any) -> str:
    if not hasattr(function, "__name__") and is_of_sklearn(function):
        # A scorer shows its function, and whether it is negated, only in its repr.
        if found := re.match(r"make_scorer\(([\w<>]+)(, greater_is_better=False)?", repr(function)):
            return "neg_" * bool(found[2]) + found[1]
        function = getattr(function, "func", function)
    return str(getattr(function, "__name__", type(function).__name__))


def is_of_sklearn(metric: Any) -> bool:
    function = metric.func if isinstance(metric, partial) else metric
    return str(getattr(function, "__module__", "")).startswith("sklearn.metrics")
