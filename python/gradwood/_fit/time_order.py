"""Rows that come in the order of one of their dates, and how to validate on those."""

from collections.abc import Sequence

import numpy as np

from gradwood._core import Kind
from gradwood._data.rows import Rows
from gradwood._fit.folds import Fold
from gradwood._types import Array

LAST_TENTHS = (0.7, 0.8, 0.9)
_STRETCHES = 30
_MOST_STEPS_BACK = 0.1  # as where the next shop's rows begin


def times_of(data: Rows) -> Array | None:
    """Of the first column of dates that mostly rises, or mostly falls, from row to row.

    None also if the user has said by groups which rows are new."""
    kinds = data.schema().kinds if data.groups is None else ()
    for feature in (i for i, kind in enumerate(kinds) if kind is Kind.DATE):
        times = data.source.column(feature, as_category=False).take(data.row_ids).values
        known = times[np.isfinite(times)]
        steps = np.sign(np.diff(known))
        steps = steps[steps != 0]
        is_ordered = abs(steps.sum()) >= (1 - 2 * _MOST_STEPS_BACK) * len(steps)
        if is_ordered and 2 * len(known) > len(times) and len(np.unique(known)) >= _STRETCHES:
            return np.where(np.isfinite(times), times, known.min())
    return None


def stretches_of(times: Array) -> Array:
    """Each row's, by number. They have about equally many rows, and divide no date."""
    starts = np.quantile(times, np.arange(_STRETCHES) / _STRETCHES, method="higher")
    return np.searchsorted(np.unique(starts), times, "right") - 1


def forward_folds(times: Array, shares: Sequence[float]) -> list[Fold]:
    """Each trains on one of those ascending shares of the rows, and validates up to the next."""
    starts = np.unique(np.quantile(times, shares, method="higher"))
    return [
        (np.flatnonzero(times < start), np.flatnonzero((times >= start) & (times < end)))
        for start, end in zip(starts, [*starts[1:], np.inf], strict=True)
        if start > times.min()
    ]
