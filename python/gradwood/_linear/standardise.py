"""The statistics that a linear model is standardised by, which can grow batch by batch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gradwood import _core
from gradwood._core import Link
from gradwood._fit.task import Task
from gradwood._table.schema import Schema
from gradwood._types import Array

# A centred feature costs time at every step, so a sparse table's rarer ones are only scaled.
# Missing values do not count as zeros: without those, the values may lie many deviations from zero.
_LEAST_SHARE_TO_CENTRE = 0.1
_MOST_DEVIATIONS = 4


@dataclass(frozen=True)
class Moments:
    """Of each feature's present values, or of each column of labels."""

    weight: Array
    nonzero_weight: Array
    mean: Array
    variance: Array

    @classmethod
    def of_labels(cls, columns: Array, weights: Array | None) -> Moments:
        total = np.full(columns.shape[1], float(len(columns) if weights is None else weights.sum()))
        mean = np.average(columns, axis=0, weights=weights)
        return cls(total, total, mean, np.average((columns - mean) ** 2, axis=0, weights=weights))

    @property
    def deviation(self) -> Array:
        deviation = np.sqrt(self.variance)
        return np.where(deviation <= 1e-14 * np.abs(self.mean), 0, deviation)

    def merged(self, other: Moments) -> Moments:
        weight = self.weight + other.weight
        share = _ratio(other.weight, weight)
        shift = other.mean - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * other.variance
        nonzero_weight = self.nonzero_weight + other.nonzero_weight
        return Moments(weight, nonzero_weight, self.mean + share * shift, variance)

    def scaling(
        self, schema: Schema, units: Units, ranges: Array | None, *, is_sparse: bool
    ) -> _core.Scaling:
        """`ranges` has each feature's lowest and highest value, if the link is a logarithm."""
        # Standardised, a rare value would be huge, and so would the effect of a step on its row.
        scale = self.deviation * np.sqrt(_ratio(self.weight, self.nonzero_weight))
        if ranges is not None:
            # An ordinary step would multiply the prediction for a far-out value by millions.
            farthest = np.nan_to_num(np.abs(ranges.T - self.mean).max(axis=0))
            scale = np.where(scale > 0, np.maximum(scale, farthest / _MOST_DEVIATIONS), 0)
        is_common = self.nonzero_weight >= _LEAST_SHARE_TO_CENTRE * self.weight
        centre = np.where(is_common | (not is_sparse or schema.missing == 0), self.mean, np.nan)
        centre[list(schema.categories)] = np.nan
        parts = (scale, self.deviation, centre, units.margin, units.gradient)
        return _core.Scaling(*(part.tolist() for part in parts))

    def squared_length(self, schema: Schema, rows: float) -> float:
        """Of a typical scaled row, with its intercept. It bounds the loss's curvature."""
        return float(
            1 + self.nonzero_weight[self.variance > 0].sum() / rows + len(schema.categories)
        )


@dataclass(frozen=True)
class Units:
    """For each output, a typical change of its margin, and a typical gradient."""

    margin: Array
    gradient: Array

    @classmethod
    def of(cls, task: Task, objective: _core.Objective, spread: Array, mean: Array) -> Units:
        """From the spread of what is left to explain, and the mean of the labels."""
        ones = np.ones(objective.outputs)
        if objective.link in (Link.LOGIT, Link.SOFTMAX):
            return cls(ones, ones)
        if objective.link is Link.LOG:
            return cls(ones, np.where(mean > 0, mean, 1) ** (2 - task.variance_power))
        margin = ones * np.where(spread > 0, spread, np.where(mean == 0, 1, np.abs(mean)))
        if task.objective == "huber":
            return cls(margin, np.minimum(margin, task.settings.deltas))
        return cls(margin, margin if task.objective == "squared_error" else ones)

    @property
    def curvature(self) -> float:
        return float(np.min(self.gradient / self.margin))


def _ratio(a: Array, b: Array) -> Array:
    ratio: Array = np.divide(a, b, out=np.zeros_like(a), where=b > 0)
    return ratio
