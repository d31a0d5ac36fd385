"""The statistics that a linear model is standardised by, which can grow batch by batch."""

from __future__ import annotations

from dataclasses import astuple, dataclass

import numpy as np

from gradwood import _core
from gradwood._data.column import Array
from gradwood._data.schema import Schema

# A centred feature costs time at every step, so a sparse table's rarer ones are only scaled.
_LEAST_SHARE_TO_CENTRE = 0.1


@dataclass(frozen=True)
class Moments:
    """Of each feature's present values, and last, of the labels less their offsets."""

    weight: Array
    nonzero_weight: Array
    mean: Array
    variance: Array

    @classmethod
    def measure(
        cls, encoder: _core.TableEncoder, labels: Array, weights: Array | None, threads: int
    ) -> Moments:
        total = len(labels) if weights is None else weights.sum()
        mean = np.average(labels, weights=weights)
        of_labels = [total, total, mean, np.average((labels - mean) ** 2, weights=weights)]
        return cls(*np.column_stack([encoder.moments(weights, threads), of_labels]))

    @property
    def total_weight(self) -> float:
        return float(self.weight[-1])

    def merged(self, other: Moments) -> Moments:
        weight = self.weight + other.weight
        share = _ratio(other.weight, weight)
        shift = other.mean - self.mean
        variance = (1 - share) * (self.variance + share * shift**2) + share * other.variance
        nonzero_weight = self.nonzero_weight + other.nonzero_weight
        return Moments(weight, nonzero_weight, self.mean + share * shift, variance)

    def scaling(self, schema: Schema, link: _core.Link, *, is_sparse: bool) -> _core.Scaling:
        weight, nonzero_weight, mean, variance = astuple(self)
        deviation = np.sqrt(variance)
        deviation[deviation <= 1e-14 * np.abs(mean)] = 0
        unit = (deviation[-1] or abs(mean[-1]) or 1.0) if link is _core.Link.IDENTITY else 1.0
        # Standardised, a rare value would be huge, and so would the effect of a step on its row.
        scale = deviation * np.sqrt(_ratio(weight, nonzero_weight))
        is_common = nonzero_weight >= _LEAST_SHARE_TO_CENTRE * self.total_weight
        centre = np.where(is_common | (not is_sparse or schema.missing == 0), mean, np.nan)
        centre[list(schema.levels)] = np.nan
        return _core.Scaling(
            scale[:-1].tolist(), deviation[:-1].tolist(), centre[:-1].tolist(), unit
        )

    def squared_length(self, schema: Schema) -> float:
        """Of a typical scaled row, with its intercept. It bounds the loss's curvature."""
        shares = self.nonzero_weight[:-1] * (self.variance[:-1] > 0) / self.total_weight
        return float(1 + shares.sum() + len(schema.levels))


def _ratio(a: Array, b: Array) -> Array:
    ratio: Array = np.divide(a, b, out=np.zeros_like(a), where=b > 0)
    return ratio
