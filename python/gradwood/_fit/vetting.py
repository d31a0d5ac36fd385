"""Whether a user's validation set can speak for new rows."""

import numpy as np

from gradwood import _core
from gradwood._core import Kind
from gradwood._data.rows import Rows
from gradwood._fit.task import Task
from gradwood._table.schema import Schema
from gradwood._types import Array

_ROWS_TO_COMPARE = 2_000
_MOST_SUSPECTS = 100
_PIPELINE = (
    "A Pipeline does not transform an eval_set; do that first, or pass X_val= and y_val= with "
    "Pipeline(transform_input=['X_val'])"
)


def check_same_columns(valid: Rows, data: Rows, schema: Schema, threads: int) -> None:
    """Refuses rows that have plainly missed a step which the training rows took."""
    if (valid.source.names is None) != (data.source.names is None):
        which = "it has" if data.source.names is None else "only the training rows have"
        raise ValueError(
            f"{which} named columns, so the two were not prepared alike; give both names or "
            f"neither. {_PIPELINE}"
        )
    if data.is_in_parts or valid.is_in_parts:
        return
    table, own = data.table(schema), valid.table(schema)
    low, high = np.array(_core.value_ranges(table, threads)).T
    lowest, highest = np.array(_core.value_ranges(own, threads)).T
    varies = (high > low) & (np.array(schema.kinds) == Kind.NUMBER)
    varies[len(schema.narrowed(data.derived).names) :] = False
    with np.errstate(invalid="ignore", over="ignore"):
        is_beyond = np.maximum(highest - high, low - lowest) > (high - low) / 2
    suspects = np.flatnonzero(varies & (is_beyond | (lowest > high) | (highest < low)))
    strange, scaled = [], []
    for i in suspects[:_MOST_SUSPECTS].tolist():
        trained, new = _some_values(table, i), _some_values(own, i)
        is_outside = len(new) > 0 and np.mean((new < low[i]) | (new > high[i])) > 0.5
        # Later rows rightly have later times, which have been growing all along.
        if is_outside and not _is_sorted(trained):
            strange.append(i)
            # Every scaler leaves 0 in the range. Times in any order follow on, or take few values.
            is_far = np.median(np.maximum(new - high[i], low[i] - new)) > 0.75 * (high[i] - low[i])
            scaled += [i] * bool(is_far and low[i] <= 0 <= high[i] and len(set(trained)) > 20)
    if scaled or len(strange) > max(min(varies.sum(), _MOST_SUSPECTS) / 2, 1):
        i = (scaled or strange)[0]
        raise ValueError(
            f"column {schema.names[i]!r} lies between {lowest[i]:.4g} and {highest[i]:.4g}, mostly "
            f"or wholly outside the training range of {low[i]:.4g} to {high[i]:.4g}. {_PIPELINE}"
        )


def is_trained_on(valid: Rows, data: Rows, schema: Schema, task: Task, threads: int) -> bool:
    """Whether its rows are mostly training rows, beyond what new rows would repeat by chance."""
    if valid is data:
        return True
    if data.is_in_parts or valid.is_in_parts:
        if len(valid) != len(data):
            return False
        valid, data = (each.sample(_ROWS_TO_COMPARE / len(each)) for each in (valid, data))
    own, trained = (row_keys(each, schema, task, threads) for each in (valid, data))
    some = own[:: 1 + len(own) // _ROWS_TO_COMPARE]
    if (share := np.isin(some, trained[_is_among(trained, np.sort(some))]).mean()) <= 0.5:
        return False
    if np.array_equal(np.sort(own), np.sort(trained)):
        return True
    if (originals := data.originals(threads)) is not None:
        trained = trained[np.unique(originals)]
    counts = np.unique(trained, return_counts=True)[1]
    return bool(share - counts[counts > 1].sum() / len(trained) > 0.5)


def row_keys(data: Rows, schema: Schema, task: Task, threads: int) -> Array:
    labels = _core.Table.matrix(task.encode(data).reshape(len(data), -1), np.nan)
    keys: Array = _core.row_hashes(data.identities(schema), threads) * np.uint64(3)
    keys += _core.row_hashes(labels, threads)
    return keys


def _is_among(keys: Array, ascending: Array) -> Array:
    found: Array = ascending.take(np.searchsorted(ascending, keys), mode="clip") == keys
    return found


def _some_values(table: _core.Table, feature: int) -> Array:
    rows = np.arange(0, table.rows, 1 + table.rows // _ROWS_TO_COMPARE)
    values = table.select(rows).column(feature)
    return values[np.isfinite(values)]


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values)
    return bool(min((steps > 0).mean(), (steps < 0).mean()) < 0.1) if len(steps) else True
