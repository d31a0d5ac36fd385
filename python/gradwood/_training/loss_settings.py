"""The settings of those losses that have any."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from gradwood._data.column import Array
from gradwood._data.dataset import Dataset
from gradwood._data.per_row import to_floats
from gradwood._training.parameters import LossParameters, plain_values
from gradwood._training.rules import BadParameter
from gradwood._training.scoreboard import listed_metrics

LOSS_OF = {"quantiles": "quantile", "huber_delta": "huber", "tweedie_power": "tweedie"}


def settle_loss(objective: Any, given: dict[str, Any], data: Dataset) -> dict[str, Any]:
    """Those that the objective or a metric uses."""
    used = [objective, *listed_metrics(given.get("eval_metric", ()))]
    settings = {}
    for name, loss in LOSS_OF.items():
        if loss in used:
            settings[name] = given.get(name, plain_values(LossParameters)[name])
        elif name in given:
            raise BadParameter(
                f"{name} applies only to objective={loss!r}; set that, or unset {name}"
            )
    levels = np.atleast_1d(settings.get("quantiles", 0.5)).tolist()
    if any(low >= high for low, high in pairwise(levels)):
        raise BadParameter(f"quantiles is {levels}, but must ascend; sort it, without repeats")
    if len(levels) > 1 and objective != "quantile":
        raise BadParameter("several quantiles need objective='quantile'; give one level to score")
    if settings.get("huber_delta") == "auto":
        data = data._per_row()
        labels = to_floats(data._labels, "y").reshape(len(data), -1)
        rest = labels if data._offsets is None else labels - data._offsets[:, :1]
        settings["huber_delta"] = (2 * typical_deviation(rest, data._weights)).squeeze().tolist()
    if np.size(settings.get("huber_delta", 1)) not in (1, columns := data._labels.values[0].size):
        raise BadParameter(f"huber_delta needs one value, or one for each of y's {columns} columns")
    return settings


def typical_deviation(columns: Array, weights: Array | None) -> Array:
    """Each column's median distance from its median, among the rows that lie off it; else 1."""

    def median(values: Array, counts: Array) -> Any:
        order = np.argsort(values)
        return values[order[np.searchsorted(counts[order].cumsum(), counts.sum() / 2)]]

    counts = np.ones(len(columns)) if weights is None else weights
    distances = (np.abs(column - median(column, counts)) for column in columns.T)
    return np.array([median(d, counts * (d > 0)) if d.any() else 1.0 for d in distances])
