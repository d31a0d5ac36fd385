"""Labels, weights and offsets: reading them, and errors that point at the row."""

from typing import Any

import numpy as np

from gradwood._core import Kind
from gradwood._params.arguments import DISTRIBUTIONS
from gradwood._table.column import Column
from gradwood._table.source import open_table, read_vector
from gradwood._types import Array

NOT_FINITE = ("missing, NaN or infinite", "drop such rows or fill them in")


def reject_rows(
    is_bad: Array, name: str, problem: str, fix: str, sources: Array | None = None
) -> None:
    """Raises if any row is bad. `sources` has each row's number in the user's table."""
    if not is_bad.any():
        return
    bad = np.flatnonzero(is_bad if is_bad.ndim == 1 else is_bad.any(axis=1))
    first = bad[0] if sources is None else sources[bad[0]]
    count = "1 row" if len(bad) == 1 else f"{len(bad)} rows"
    raise ValueError(
        f"{name} is {problem} in {count}, first in row {first} (counting from 0); {fix}"
    )


def to_floats(column: Column, name: str) -> Array:
    if column.is_text() or column.kind in (Kind.DATE, Kind.DURATION):
        found = "text" if column.is_text() else f"{column.kind.name.lower()}s"
        raise ValueError(f"{name} holds {found}, but must be numbers here; convert it")
    return np.asarray(column.as_numbers(), dtype=np.float64)


def read_weights(weight: Any, rows: int) -> Array:
    weights = to_floats(read_vector(weight, "weight", rows), "weight").copy()
    reject_rows(~np.isfinite(weights), "weight", "NaN or infinite", "give 0 to leave a row out")
    reject_rows(weights < 0, "weight", "negative", "weights must be at least 0")
    reject_rows(weights > 1e200, "weight", "above 1e200", "divide them all by the largest")
    if not weights.any():
        raise ValueError(
            f"every weight is zero, in all {rows} rows from row 0; some must be positive"
        )
    return weights


def read_labels(y: Any, rows: int, kept: Array | None) -> Column:
    """Several columns of them are a matrix of numbers."""
    if len(columns := _read_columns(y, "y", rows)) > 1:
        floats = np.column_stack([to_floats(column, "y") for column in columns])
        dtype = np.result_type(*(column.as_numbers() for column in columns))
        labels = Column(Kind.NUMBER, floats.astype(dtype, copy=False)).take(kept)
    else:
        labels = columns[0].take(kept)
    is_bad = labels.is_missing() if labels.is_text() else ~np.isfinite(labels.as_numbers())
    if len(columns) == 2:  # A latest time may be infinite, and `Task.encode` refuses any other.
        is_bad[:, 1] &= labels.values[:, 1] != np.inf
    reject_rows(is_bad, "y", *NOT_FINITE, kept)
    return Column(labels.kind, labels.values.copy(), labels.categories)


def possible_classes(y: Any, is_wanted: Array) -> tuple[Column, ...]:
    """The different labels of some rows, but for those that no class could be."""
    if _width(y) > 1:
        return ()
    labels = read_vector(y, "y", len(is_wanted)).take(np.flatnonzero(is_wanted))
    is_class = ~labels.is_missing()
    if not labels.is_text():
        numbers = labels.as_numbers().astype(np.float64)
        is_class &= (numbers == np.trunc(numbers)) & (np.abs(numbers) < 2.0**63)
    rows = np.flatnonzero(is_class)
    firsts = np.unique(labels.values[rows], return_index=True)[1]
    return (labels.take(rows[firsts]),) if len(rows) else ()


def read_offsets(offset: Any, rows: int, kept: Array | None = None) -> Array:
    """Returns one column for each output."""
    columns = _read_columns(offset, "offset", rows)
    offsets = np.column_stack([to_floats(column.take(kept), "offset") for column in columns])
    fix = "fill it in, or if the row has no exposure, leave it out"
    reject_rows(~np.isfinite(offsets), "offset", "NaN or infinite", fix, kept)
    return offsets


def for_each_margin(offsets: Array | None, objective: Any) -> Array | None:
    """A distribution's one column of offsets is for its centre."""
    if offsets is None or offsets.shape[1] > 1 or objective not in DISTRIBUTIONS:
        return offsets
    return np.pad(offsets, [(0, 0), (0, 1)])


def _width(values: Any) -> int:
    if isinstance(values, Column):
        return 1
    if isinstance(values, list | tuple):
        return len(values[0]) if values and isinstance(values[0], list | tuple | np.ndarray) else 1
    shape = values.shape if hasattr(values, "shape") else np.asarray(values).shape
    return int(shape[1]) if len(shape) == 2 else 1


def _read_columns(values: Any, name: str, rows: int) -> list[Column]:
    if _width(values) <= 1:
        return [read_vector(values, name, rows)]
    table = open_table(values)
    if table.rows != rows:
        raise ValueError(f"{name} has shape {(table.rows, table.width)}, but X has {rows} rows")
    return [table.as_given(position) for position in range(table.width)]
