"""A user's table, whose columns are read only when they are wanted."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gradwood._core import Kind
from gradwood._table.column import Column, from_array, from_objects
from gradwood._table.frames import (
    is_pandas,
    is_sparse_pandas,
    read_narwhals,
    read_pandas,
    stored_in_pandas,
    to_narwhals,
)
from gradwood._table.notation import Notation
from gradwood._table.text import UNKNOWN, read_text
from gradwood._types import Array


@dataclass(frozen=True)
class Source:
    table: Any
    rows: int
    width: int
    fetch: Callable[[int], Any]  # a column as its library has it
    read: Callable[..., Column]
    names: list[str] | None = None
    csr: Any = None  # the matrix, if it is sparse
    is_sparse_frame: bool = False  # whether most of its columns are pandas's sparse ones
    _given: dict[int, Column] = field(default_factory=dict, init=False)  # of text
    _texts: dict[tuple[int, Kind | None, Notation], Column] = field(
        default_factory=dict, init=False
    )

    def __reduce__(self) -> tuple[Any, ...]:
        return open_table, (self.table,)

    def describe(self, position: int) -> str:
        return f"column {position if self.names is None else repr(self.names[position])}"

    def as_given(self, position: int, *, as_category: bool = False) -> Column:
        if (column := self._given.get(position)) is None:
            column = self.read(
                self.fetch(position), self.describe(position), as_category=as_category
            )
            if column.is_text() and not as_category:
                self._given[position] = column
        return column

    def column(
        self,
        position: int,
        *,
        as_category: bool,
        kind: Kind | None = None,
        usual: Notation = UNKNOWN,
    ) -> Column:
        """With text read as what it looks like, or as that `kind` in its `usual` notation."""
        if not as_category and (known := self._texts.get((position, kind, usual))):
            return known
        column = self.as_given(position, as_category=as_category)
        is_settled = column.notation is not None or (column.dtype is not None and kind is None)
        if as_category or is_settled or not column.is_text():
            return column
        column = read_text(column, self.describe(position), kind, usual=usual)
        for key in ((kind, usual), (column.kind, column.notation or UNKNOWN)):
            self._texts[position, *key] = column
        return column

    def rearranged(
        self, positions: Sequence[int], read: dict[int, Column], names: list[str] | None
    ) -> Source:
        """With the columns at those positions, and others that are already read over or after them.

        Its `table` is still the user's."""

        def fetch(index: int) -> Any:
            return read[index] if index in read else self.fetch(positions[index])

        def read_any(cells: Any, name: str, *, as_category: bool) -> Column:
            own = _as_read if isinstance(cells, Column) else self.read
            return own(cells, name, as_category=as_category)

        width = len({*range(len(positions)), *read})
        return Source(self.table, self.rows, width, fetch, read_any, names)

    def stored(self, position: int) -> tuple[Array, Array] | None:
        """Of a frame's sparse column: its stored rows, and their values and then the others'."""
        return stored_in_pandas(self.fetch(position)) if self.is_sparse_frame else None


@dataclass(frozen=True)
class Columns:
    """A table whose columns are already read."""

    columns: list[Column]
    names: list[str] | None = None

    def source(self) -> Source:
        rows, width = len(self.columns[0].values), len(self.columns)
        return Source(self, rows, width, self.columns.__getitem__, _as_read, self.names)

    def __getitem__(self, rows: Any) -> Columns:
        return Columns([column.take(rows) for column in self.columns], self.names)

    def __len__(self) -> int:
        return len(self.columns[0].values)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.columns)


def _as_read(column: Column, name: str, *, as_category: bool) -> Column:
    return column


def open_table(X: Any) -> Source:
    if isinstance(X, Source | Columns):
        return X if isinstance(X, Source) else X.source()
    if (dask := sys.modules.get("dask.dataframe")) is not None and isinstance(X, dask.DataFrame):
        X = X.compute()  # narwhals is giving up Dask
    if is_pandas(X, "DataFrame"):
        labels = list(X.columns)
        names, is_sparse = list(map(str, labels)), _is_mostly_sparse(X)
        return Source(
            X, len(X), len(names), lambda i: X[labels[i]], read_pandas, names, None, is_sparse
        )
    if _is_sparse(X):
        csr = _to_canonical_csr(X)
        rows, width = csr.shape
        return Source(X, rows, width, lambda i: csr[:, [i]].toarray()[:, 0], from_array, csr=csr)
    frame = to_narwhals(X)
    if frame is not None and len(frame.shape) == 2:
        names = list(frame.columns)
        return Source(
            X, len(frame), len(names), lambda i: frame.get_column(names[i]), read_narwhals, names
        )
    if isinstance(X, str | Mapping) or X is None or type(X).__name__ == "Dataset":
        raise TypeError(
            f"X is a {type(X).__name__}, but must be an array, a sparse matrix or a data frame"
        )
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return _open_records(X)
    array = _to_array(X, "X")
    if array.dtype.names is not None and array.ndim == 1:
        fields = list(array.dtype.names)
        return Source(X, len(array), len(fields), lambda i: array[fields[i]], from_array, fields)
    _check_is_matrix(array.shape)
    return Source(X, len(array), array.shape[1], lambda i: array[:, i], from_array)


def _open_records(records: Sequence[Any]) -> Source:
    """A cell is missing where its row lacks the key."""
    if not all(isinstance(each, Mapping) for each in records):
        raise TypeError("X has both dicts and other rows; make each row a dict")
    keys = list(dict.fromkeys(key for each in records for key in each))

    def fetch(position: int) -> list[Any]:
        return [each.get(keys[position]) for each in records]

    return Source(records, len(records), len(keys), fetch, from_objects, list(map(str, keys)))


def open_row(row: Mapping[Any, Any]) -> Source:
    """One row, by the names of its columns."""
    cells = list(row.values())
    return Source(row, 1, len(cells), lambda i: [cells[i]], from_objects, list(map(str, row)))


def read_vector(values: Any, name: str, rows: int, *, as_category: bool = False) -> Column:
    """Reads one value a row, from a sequence, a series or a table of one column."""
    if isinstance(values, str):
        raise ValueError(f"{name} is the text {values!r}; pass the column itself, not its name")
    if isinstance(values, Column):
        column = values
    elif is_pandas(values, "Series"):
        column = read_pandas(values, name, as_category=as_category)
    elif is_pandas(values, "Categorical"):
        column = read_pandas(sys.modules["pandas"].Series(values), name, as_category=True)
    elif (series := to_narwhals(values)) is not None and len(series.shape) == 1:
        column = read_narwhals(series, name, as_category=as_category)
    else:
        array = _to_array(values, name)
        if array.ndim != 1 and array.shape[1:] != (1,):
            raise ValueError(f"{name} has shape {array.shape}, but must have one value a row")
        column = from_array(array.reshape(-1), name, as_category=as_category)
    if len(column.values) != rows:
        raise ValueError(f"{name} has {len(column.values)} values, but X has {rows} rows")
    return column


def check_unique(names: list[str]) -> None:
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise ValueError(f"X has {count} columns named {name!r}; rename the duplicates")


def _to_array(values: Any, name: str) -> Array:
    if isinstance(values, np.ndarray):
        return values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"the rows of {name} differ in length") from error
    # NumPy makes text of every number in a list that has any text, and rounds large integers in
    # one that has any float.
    is_rounded = (
        isinstance(values, list | tuple)
        and array.dtype == np.float64
        and bool(np.any((abs(array) >= 2.0**53) & (abs(array) <= 2.0**64)))
    )
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" or is_rounded else array


def _check_is_matrix(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X has shape {shape}, but must have rows and columns. Reshape your data with "
            "reshape(-1, 1) for one feature, or reshape(1, -1) for one row. Take a "
            "frame's row as frame.iloc[[0]]"
        )


def _is_mostly_sparse(frame: Any) -> bool:
    return 2 * sum(map(is_sparse_pandas, frame.dtypes)) > len(frame.columns)


def _is_sparse(X: Any) -> bool:
    """SciPy's, or of the package `sparse`."""
    scipy, pydata = sys.modules.get("scipy.sparse"), sys.modules.get("sparse")
    return bool(scipy and scipy.issparse(X)) or isinstance(X, getattr(pydata, "SparseArray", ()))


def _to_canonical_csr(X: Any) -> Any:
    _check_is_matrix(X.shape)
    csr = X.asformat("coo").tocsr() if hasattr(X, "fill_value") else X.tocsr()
    if not csr.has_canonical_format:
        csr = csr.copy()
        csr.sum_duplicates()
    return csr
