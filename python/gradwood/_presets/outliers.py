"""Outliers among the labels: values so far out that they would decide a fit, such as typing errors.

A tree that follows one gives its value to innocent neighbours, and stopping before that happens
leaves all other rows underfitted. But large labels may be real. So they count as outliers only if
they lie beyond what even a power-law tail through the other labels would reach, and if the columns
do not predict which rows have them. What is done then depends on how surely they move the mean.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradwood._boosting.boosting import Boosting
from gradwood._boosting.training_data import TrainingData
from gradwood._data.joining import detached, join
from gradwood._data.rows import Rows
from gradwood._fit.folds import make_folds
from gradwood._fit.task import Task
from gradwood._params.resolved import BoostParams
from gradwood._types import Array

_FEWEST_ROWS = 12  # that say anything of a tail
_TAIL = 0.02  # the share of the labels that may be outliers
# In standard errors of the mean, which are the root of the count of equal labels on one side.
_CHANCE, _ESTABLISHED = 2.5, 6
_ROWS_TO_EXPLAIN_WITH = 4_000
_ROUNDS = 6


@dataclass(frozen=True)
class Outliers:
    """Of one target."""

    ordinary_range: list[float]
    standard_errors: float  # by which the outliers move the mean

    @property
    def may_be_clipped(self) -> bool:
        return self.standard_errors <= _CHANCE


def fences(labels: Array, rows: int) -> tuple[float, float]:
    """Between which all of so many labels like these should lie."""
    centre = float(np.median(labels))
    distances = np.abs(labels - centre)
    if len(distances := distances[distances > 0]) < _FEWEST_ROWS:
        return -math.inf, math.inf
    near, far = np.quantile(distances, [1 - 10 * _TAIL, 1 - _TAIL], method="lower")
    tenfolds = math.log10(_TAIL * rows * len(distances) / len(labels)) + 1
    with np.errstate(over="ignore"):
        reach = float(far * max((far / near) ** tenfolds, 4 + 400 / len(distances)))
    return centre - reach, centre + reach


def find_outliers(
    data: Rows, sample: Rows, task: Task, n_jobs: int | None
) -> list[Outliers | None]:
    """For each target."""
    return [_of_column(data, sample, column, task, n_jobs) for column in range(task.columns)]


def clipping_range(found: list[Outliers | None]) -> Any:
    """What `label_range` should be."""
    return ordinary_range([each if each and each.may_be_clipped else None for each in found])


def ordinary_range(found: list[Outliers | None]) -> Any:
    """In the form of `label_range`."""
    ranges = [each and each.ordinary_range for each in found]
    if not any(ranges):
        return None
    return ranges[0] if len(ranges) == 1 else [each or [-1e100, 1e100] for each in ranges]


def are_skewed(sample: Rows, task: Task, label_range: Any) -> bool:
    """Whether any target has a long tail on one side."""
    deviations = task.encode(sample, label_range).reshape(len(sample), -1)
    deviations = deviations - deviations.mean(axis=0)
    scaled = deviations / np.maximum(np.abs(deviations).max(axis=0), 1e-300)
    squares = scaled * scaled
    return bool(np.any(np.abs((squares * scaled).mean(axis=0)) > 2 * squares.mean(axis=0) ** 1.5))


def within(valid: Rows, label_range: Any, task: Task) -> Rows:
    """The rows whose labels are in the range, or all if none are."""
    is_kept = (task.encode(valid, label_range) == task.encode(valid)).reshape(len(valid), -1)
    kept = np.flatnonzero(is_kept.all(axis=1))
    return valid.subset(kept) if 0 < len(kept) < len(valid) else valid


def without_outliers(valid: Rows, sample: Rows, task: Task, label_range: Any) -> Rows:
    """Itself, unless it has a few outliers beside the training labels of `sample`."""
    trained = task.encode(sample, label_range).reshape(len(sample), -1).T
    is_outlier = np.zeros(len(valid), bool)
    for known, own in zip(trained, task.encode(valid).reshape(len(valid), -1).T, strict=True):
        low, high = fences(known, len(sample) + len(valid))
        if low <= known.min() and known.max() <= high:
            is_outlier |= (own < low) | (own > high)
    is_few = (
        0 < is_outlier.sum() <= min(max(_TAIL * len(valid), 1), _ESTABLISHED**2, len(valid) - 1)
    )
    return valid.subset(np.flatnonzero(~is_outlier)) if is_few else valid


def _of_column(
    data: Rows, sample: Rows, column: int, task: Task, n_jobs: int | None
) -> Outliers | None:
    def labels_of(rows: Rows) -> Array:
        return task.encode(rows).reshape(len(rows), -1)[:, column]

    labels = labels_of(sample)
    low, high = fences(labels, len(data))
    if (outlying := data.beyond(column, low, high)) is None:
        return None
    far = labels_of(outlying)
    if sample.offsets is not None and outlying.offsets is not None:
        lowest, highest = fences(labels - sample.offsets[:, column], len(data))
        rest = far - outlying.offsets[:, column]
        if np.any((rest >= lowest) & (rest <= highest)):
            return None
    ordinary = np.flatnonzero((labels >= low) & (labels <= high))
    ends = [float(labels[ordinary].min()), float(labels[ordinary].max())]
    excess = far - far.clip(ends[0], ends[1])
    scaled = excess / np.abs(excess).max()
    if (errors := float(abs(scaled.sum()) / np.linalg.norm(scaled))) > _ESTABLISHED:
        return None
    others = sample.subset(ordinary[:: 1 + len(ordinary) // _ROWS_TO_EXPLAIN_WITH])
    if _are_predicted(outlying, np.sign(excess), others, n_jobs):
        return None
    return Outliers(
        [ends[0] if excess.min() < 0 else low, ends[1] if excess.max() > 0 else high], errors
    )


def _are_predicted(outlying: Rows, sides: Array, others: Rows, n_jobs: int | None) -> bool:
    """Whether small trees that are shown some of the outliers pick out the rest."""
    if len(outlying) < 2:
        return False
    joined = join([detached(outlying), detached(others)])
    marks = np.append(sides, np.zeros(len(others)))
    data = Rows(joined.source, marks, categorical=joined.declared, missing=joined.missing)
    quick = BoostParams.of(
        {"preset": "plain", "max_depth": 3, "learning_rate": 0.5, "n_jobs": n_jobs}
    )
    found = 0.0
    for train, valid in make_folds(5, data, np.abs(marks).astype(np.intp), 0):
        if len(held := valid[valid < len(outlying)]):
            prepared = TrainingData(data.fold(train), Task("squared_error", None), quick, None)
            boosting = Boosting(prepared, {"valid": data.subset(held)}, quick)
            for index in range(_ROUNDS):
                boosting.advance(index)
            found += float(boosting.last_margins()[0] @ sides[held])
    return found / len(outlying) > 0.1
