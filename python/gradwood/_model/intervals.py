"""Split-conformal prediction intervals (Lei and others, 2018; Romano and others, 2019).

A row's conformal score is how far its label lies outside a band: the model's lowest to highest
quantile, or just its prediction. A new row's interval is its band, widened by a quantile of the
held-out rows' scores.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradwood._types import Array

_POWER_OF = {"poisson": 1.0, "gamma": 2.0}


@dataclass(frozen=True)
class Band:
    """For each row and column of y."""

    low: Array
    high: Array
    scale: Array  # of a score, where the loss says that the spread grows with the mean
    limits: tuple[float, float] = (-math.inf, math.inf)

    @classmethod
    def around(cls, responses: Array, params: Mapping[str, Any]) -> Band:
        objective = params["objective"]
        responses = responses.reshape(len(responses), -1)
        if objective in (*_POWER_OF, "tweedie"):
            power = _POWER_OF.get(objective) or params["tweedie_power"]
            return cls(responses, responses, responses ** (power / 2), (0, math.inf))
        if objective == "quantile" and np.size(params["quantiles"]) > 1:
            return cls(responses[:, :1], responses[:, -1:], np.ones(1))
        if objective == "logistic":
            return cls(responses, responses, np.ones(1), (0, 1))
        return cls(responses, responses, np.ones(1))

    def scores(self, labels: Array) -> Array:
        labels = labels.reshape(len(labels), -1)
        scores: Array = np.maximum(self.low - labels, labels - self.high) / self.scale
        return scores

    def widened(self, weights: Array, scores: Array, coverage: float) -> Array:
        """By the held-out rows' weights, which have a mean of 1, and their scores."""
        columns = scores.reshape(-1, self.low.shape[1]).T
        # The new row counts too, as one that might miss by any amount.
        wanted = coverage * (weights.sum() + 1) * (1 - 1e-12)
        if wanted > weights.sum():
            needed = math.ceil(coverage / (1 - coverage) - 1e-9)
            raise ValueError(
                f"a coverage of {coverage} needs {needed} rows to calibrate on, but there were "
                f"{weights.sum():.0f}; lower it, or use more rows"
            )
        reach = self.scale * [_reached_at(wanted, column, weights) for column in columns]
        middle = self.low / 2 + self.high / 2
        ends = [np.minimum(self.low - reach, middle), np.maximum(self.high + reach, middle)]
        intervals: Array = np.stack(ends, axis=-1).clip(*self.limits)
        return intervals[:, 0] if len(columns) == 1 else intervals


def _reached_at(wanted: float, values: Array, weights: Array) -> float:
    order = np.argsort(values)
    return float(values[order].take(np.searchsorted(weights[order].cumsum(), wanted), mode="clip"))
