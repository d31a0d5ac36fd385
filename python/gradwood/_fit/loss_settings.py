"""The settings of those losses that have any."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from gradwood._data.per_row import to_floats
from gradwood._data.rows import Rows
from gradwood._params.metrics import listed_metrics
from gradwood._params.resolved import LossParams
from gradwood._params.rules import BadParameter
from gradwood._types import Array

LOSS_OF = {"quantiles": "quantile", "huber_delta": "huber", "tweedie_power": "tweedie"}


@dataclass(frozen=True)
class LossSettings:
    """Each is None unless the objective or a metric uses it."""

    quantiles: float | Sequence[float] | None = None
    huber_delta: float | Sequence[float] | None = None
    tweedie_power: float | None = None

    @classmethod
    def of(cls, objective: Any, params: LossParams, data: Rows) -> LossSettings:
        used = [objective, *listed_metrics(params.eval_metric)]
        for name, loss in LOSS_OF.items():
            if loss not in used and params.is_given(name):
                raise BadParameter(
                    f"{name} applies only to objective={loss!r}; set that, or unset {name}"
                )
        values = {name: getattr(params, name) for name, loss in LOSS_OF.items() if loss in used}
        if values.get("huber_delta") == "auto":
            values["huber_delta"] = _usual_huber_delta(data.per_row())
        settings = cls(**values)
        settings._check(objective, data.labels.values[0].size)
        return settings

    @property
    def levels(self) -> list[float]:
        return [] if self.quantiles is None else np.atleast_1d(self.quantiles).tolist()

    @property
    def deltas(self) -> list[float]:
        return list(np.atleast_1d(np.nan if self.huber_delta is None else self.huber_delta))

    def _check(self, objective: Any, columns: int) -> None:
        if any(low >= high for low, high in pairwise(self.levels)):
            raise BadParameter(
                f"quantiles is {self.levels}, but must ascend; sort it, without repeats"
            )
        if len(self.levels) > 1 and objective != "quantile":
            raise BadParameter(
                "several quantiles need objective='quantile'; give one level to score"
            )
        if len(self.deltas) not in (1, columns):
            raise BadParameter(
                f"huber_delta needs one value, or one for each of y's {columns} columns"
            )


def _usual_huber_delta(data: Rows) -> Any:
    labels = to_floats(data.labels, "y").reshape(len(data), -1)
    rest = labels if data.offsets is None else labels - data.offsets[:, :1]
    return (2 * typical_deviation(rest, data.weights)).squeeze().tolist()


def typical_deviation(columns: Array, weights: Array | None) -> Array:
    """Each column's median distance from its median, among the rows that lie off it; else 1."""

    def median(values: Array, counts: Array) -> Any:
        order = np.argsort(values)
        return values[order[np.searchsorted(counts[order].cumsum(), counts.sum() / 2)]]

    counts = np.ones(len(columns)) if weights is None else weights
    distances = (np.abs(column - median(column, counts)) for column in columns.T)
    return np.array([median(d, counts * (d > 0)) if d.any() else 1.0 for d in distances])
