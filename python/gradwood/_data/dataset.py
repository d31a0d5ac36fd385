"""A table with its labels, ready for training or validation."""

from __future__ import annotations

import copy
import functools
import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, ParamSpec, TypeAlias, TypeVar

import numpy as np

from gradwood import _core
from gradwood._atomic import FilePath
from gradwood._data.changes import fingerprint
from gradwood._data.column import Array, Column
from gradwood._data.frames import check_same_order
from gradwood._data.levels import Levels
from gradwood._data.per_row import (
    possible_classes,
    read_labels,
    read_offsets,
    read_weights,
    reject_rows,
)
from gradwood._data.positions import positions_of
from gradwood._data.schema import Schema
from gradwood._data.source import Source, check_unique, open_table, read_vector
from gradwood._data.target_encoding import TargetEncoding

Categorical: TypeAlias = Literal["auto"] | Iterable[str | int] | None
_Params = ParamSpec("_Params")
_Result = TypeVar("_Result")

MAX_ROWS = 2**31 - 1  # as in cpp/core/index.h
MAX_COLUMNS = 2**28 - 1  # as in cpp/predict/walker.h


class Dataset:
    """A table with its labels.

    `X` is read in place, and binned once for all the models that are trained on it, so a
    dataset whose `X` has changed since its first use is refused.

    Args:
        X: A NumPy array, a list of rows, a SciPy sparse matrix, or a pandas, polars or Arrow table.
        y: One label a row: numbers, or classes of any one type. Or several columns of numbers.
        weight: One number a row. Rows of weight 0 are left out, though their classes still count.
        group: One id a row, in any order: its query, for ranking. Validation keeps it whole.
        offset: Added to each row's margin; one column for each output.
        categorical: Names or positions of numeric columns to treat as categories, besides text and
            category columns. None allows no categories.
        missing: A number that stands for a gap, besides NaN.
    """

    _peers: _core.Communicator | None = None  # the processes that have the table's other rows
    _is_in_parts = False
    _may_change = True  # between uses; not if only we hold it, or its table
    _fingerprint: int | None = None  # of X, at its first use
    _found_originals: Array | None = None
    _unweighted_labels: tuple[Column, ...] = ()  # the different ones, of the rows of weight 0

    def __init__(
        self,
        X: Any,
        y: Any,
        weight: Any = None,
        group: Any = None,
        offset: Any = None,
        categorical: Categorical = "auto",
        missing: float = np.nan,
    ) -> None:
        self._source = source = open_table(X)
        check_unique(source.names or [])
        _check_size(source)
        for count, what in ((source.rows, "sample(s)"), (source.width, "feature(s)")):
            if count == 0:
                shape = (source.rows, source.width)
                raise ValueError(
                    f"X is empty: 0 {what} (shape={shape}) while a minimum of 1 is required."
                )
        if y is None:
            raise ValueError("training requires y to be passed, but the target y is None")
        check_same_order(X=source.table, y=y, weight=weight, group=group, offset=offset)
        if not isinstance(missing, numbers.Real):
            raise TypeError(f"missing is {missing!r}, but must be a number; None is always a gap")
        self._missing: float = float(missing)
        self._declared: set[int] | None = _declared_positions(categorical, source)

        # The rows in use, by their number in X; None for all.
        self._rows: Array | None = None
        self._weights: Array | None = None if weight is None else read_weights(weight, source.rows)
        if self._weights is not None and not self._weights.all():
            self._rows = np.flatnonzero(self._weights)
            self._unweighted_labels = possible_classes(y, self._weights == 0)
            self._weights = self._weights[self._rows]
        self._labels: Column = read_labels(y, source.rows, self._rows)
        self._offsets: Array | None = (
            None if offset is None else read_offsets(offset, source.rows, self._rows)
        )
        self._groups: Column | None = None
        if group is not None:
            self._groups = read_vector(group, "group", source.rows, as_category=True).take(
                self._rows
            )
            reject_rows(self._groups.gaps(), "group", "missing", "give every row an id", self._rows)
        self._forget()

    @classmethod
    def from_file(
        cls,
        path: FilePath,
        target: str | Sequence[str] = (),
        *,
        weight: str | None = None,
        group: str | None = None,
        offset: str | None = None,
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
        missing: float = np.nan,
        separator: str | None = None,
        decimal: str | None = None,
        thousands: str | None = None,
        skip_rows: int | None = None,
        encoding: str | None = None,
        date_format: str | None = None,
        na_values: Sequence[str] = (),
        sheet: str | None = None,
        cache_dir: FilePath | None = None,
    ) -> Dataset:
        """Reads a text, Excel, JSON Lines, Parquet or LibSVM file. It needs the extra `cli`.

        Text is read as in a data frame. With `cache_dir`, or from 2²⁸ cells up, the file is read as
        by `from_batches`.

        Args:
            path: The file, whose suffix tells its format, or a folder of Parquet files.
            target: The column of labels, or several. LibSVM has its own.
            weight, group, offset: The columns that hold those.
            ignore: Other columns that are no features.
            categorical, missing: As for `Dataset`.
            separator, decimal, thousands, skip_rows, date_format: Where the file leaves them in
                doubt: such as ";", ",", ".", 2 and "%d/%m/%Y".
            encoding: Of a text file that is not UTF-8, such as "cp1252".
            na_values: More texts that stand for a missing value.
            sheet: Of a workbook; by default its first.
            cache_dir: As for `from_batches`.
        """
        from gradwood._files.dialect import Dialect
        from gradwood._files.reading import Roles, read_dataset

        targets, ignored, declared, absent = (
            [x] if isinstance(x, str) else list(x) for x in (target, ignore, categorical, na_values)
        )
        dialect = Dialect(
            separator, decimal, thousands, skip_rows, encoding, date_format, tuple(absent), sheet
        )
        return read_dataset(
            path,
            dialect,
            Roles(targets, weight, group, offset),
            ignored,
            declared,
            missing,
            cache_dir,
        )

    @classmethod
    def from_batches(
        cls,
        make_iterator: Callable[[], Iterable[Any]],
        cache_dir: FilePath | None = None,
        *,
        categorical: Categorical = "auto",
        missing: float = np.nan,
    ) -> Dataset:
        """A table that is never whole in memory, and that trains the very same model.

        Args:
            make_iterator: Called for each pass over the table. It yields the same rows each time,
                as pairs `(X, y)`, or as datasets if they have weights, groups or offsets.
            cache_dir: A folder for the table's bins, which go when the dataset does. Without it,
                they stay in memory.
            categorical, missing: As for `Dataset`, for the pairs.
        """
        from gradwood._data.batched import read_batches

        return read_batches(make_iterator, cache_dir, categorical, missing)

    def _forget(self) -> None:
        self._own_schema: Schema | None = None
        self._prepared: dict[bool, tuple[object, _core.TrainingTable]] = {}
        self._last_holdout: tuple[Array, Dataset, Dataset] | None = None
        self._whole: tuple[Dataset, Array] | None = None  # whose bins it takes, and of which rows
        self._found_originals = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_prepared": {}, "_last_holdout": None, "_fingerprint": None}

    def __len__(self) -> int:
        """The number of rows, without those of weight 0."""
        return len(self._labels.values)

    def __repr__(self) -> str:
        return f"<Dataset: {len(self):,} rows, {self._source.width:,} features>"

    def _schema(self) -> Schema:
        if self._own_schema is None:
            self._own_schema = Schema.infer(self._source, self._rows, self._declared, self._missing)
        return self._own_schema

    def _extended(self, schema: Schema) -> Schema:
        """A model's schema, with the categories that first appear here."""
        return schema.extended(self._source, self._rows, self._declared or ())

    def _rows_of_all_peers(self) -> int:
        return len(self)

    def _is_small(self) -> bool:
        """Whether its features may be held in memory all at once."""
        return True

    def _in_memory(self) -> Dataset:
        """With its features at hand, however many they are."""
        return self

    def _whole_for(
        self, use: str, fix: str = "make an ordinary Dataset, of a sample if need be"
    ) -> Dataset:
        if not self._is_small():
            raise ValueError(
                f"{use} needs the whole table in one memory, but its {len(self):,} rows come in "
                f"parts and are too many for that; {fix}"
            )
        return self._in_memory()

    def _of_parts(self, function: Callable[[Dataset], _Result]) -> list[_Result]:
        """Its result for each part of the rows in turn."""
        return [function(self)]

    def _per_row(self) -> Dataset:
        """With each row's label, weight, offset and group at hand, if not its features."""
        return self

    def _to_score(self) -> Dataset:
        """The training rows, as a validation set."""
        return self._whole_for("eval_metric on the training rows", "give a validation set")

    def _sample(self, share: float) -> Dataset:
        """In memory. Groups stay whole, unless they are too few to draw from."""
        if share >= 1:
            return self._in_memory()
        return self._drawn(share, share * self._group_count() >= 100, 0)

    def _drawn(self, share: float, by_group: bool, first: int) -> Dataset:
        """A row's lot goes by its group's id, or else by its number, counted from `first`."""
        if not by_group or self._groups is None:
            return self._subset(_core.sampled_rows(first, len(self), share))._in_memory()
        groups = Levels.used_in(self._groups)
        is_drawn = _core.is_sampled(groups.hashes(), share)[groups.encode(self._groups)]
        return self._subset(np.flatnonzero(is_drawn))._in_memory()

    def _group_count(self) -> int:
        return 0 if self._groups is None else len(Levels.used_in(self._groups))

    def _some_weights(self) -> Array | None:
        """Those of all its rows, or of a fair sample."""
        return self._weights

    def _table(self, schema: Schema) -> _core.Table:
        return self._select(self._whole_table(schema))

    def _whole_table(self, schema: Schema) -> _core.Table:
        if not np.isnan(self._missing) and self._missing != schema.missing:
            raise ValueError(
                f"a dataset has missing={self._missing}, but the model has "
                f"missing={schema.missing}; give both the same"
            )
        return schema.encode(self._source)

    def _select(self, table: _core.Table) -> _core.Table:
        """Its own rows, of the whole of X."""
        return table if self._rows is None else table.select(self._rows)

    def _group_codes(self) -> Array | None:
        return None if self._groups is None else Levels.used_in(self._groups).encode(self._groups)

    def _originals(self, threads: int) -> Array | None:
        """For each row, the position of the first of its copies. None if no row is a copy."""
        if self._found_originals is None and self._whole is not None:
            whole, positions = self._whole
            if (of_all := whole._originals(threads)) is None:
                return None
            _, firsts, sets = np.unique(of_all[positions], return_index=True, return_inverse=True)
            self._found_originals = firsts[sets]
        elif self._found_originals is None:
            if not self._is_small():
                return None
            data = self._in_memory()
            schema, labels = data._schema(), data._labels.values.reshape(len(data), -1)
            self._found_originals = _core.find_originals(
                data._table(schema), schema.level_counts(), labels[:, 0], threads
            )
        return self._found_originals if len(self._found_originals) else None

    def _beyond(self, column: int, low: float, high: float) -> Dataset | None:
        """In memory, the rows whose label in that column lies outside the range, if any do."""
        labels = self._labels.as_numbers().reshape(len(self), -1)[:, column]
        rows = np.flatnonzero((labels < low) | (labels > high))
        return self._subset(rows)._in_memory() if len(rows) else None

    def _prepare_encoded(
        self,
        encoding: TargetEncoding,
        max_bin: int | None,
        threads: int,
        like: _core.TrainingTable | None = None,
    ) -> _core.TrainingTable:
        """With `like`, which it made from the same encoding, the rows as predictions see them."""
        own = encoding if like is None else encoding.as_served()
        table = own.apply(self._table(encoding.original), range(len(self)), self._groups)
        if like is not None:
            return _core.TrainingTable.like(table, like, threads)
        counts = encoding.schema.level_counts()
        return _core.TrainingTable(table, self._weights, counts, max_bin, threads)

    def _prepare(self, schema: Schema, max_bin: int | None, threads: int) -> _core.TrainingTable:
        """Binned, or without `max_bin`, sorted. The last of each is kept for the next training."""
        if self._whole is not None and max_bin is not None:
            whole, positions = self._whole
            bins = whole._prepare(schema, max_bin, threads)
            return _core.TrainingTable.part(self._table(schema), bins, positions, threads)
        key, table = self._prepared.get(max_bin is None, (None, None))
        if table is None or key != (schema, max_bin):
            counts = schema.level_counts()
            table = _core.TrainingTable(
                self._table(schema), self._weights, counts, max_bin, threads
            )
            self._prepared[max_bin is None] = ((schema, max_bin), table)
        return table

    def _fold(self, positions: Array) -> Dataset:
        """Some rows, with the schema and the bins of all."""
        part = self._subset(positions)
        part._own_schema, part._whole = self._schema(), (self, positions)
        return part

    def _weighted(self, factors: Array) -> Dataset:
        """With each row's weight multiplied."""
        kept = np.flatnonzero(factors)
        part = self._subset(kept)
        part._weights = factors[kept] * (1 if part._weights is None else part._weights)
        if len(kept) == len(self):
            part._rows = self._rows
        return part

    def _divide(self, is_held: Array) -> tuple[Dataset, Dataset]:
        """The other rows and the held ones: the same objects as last time, if they are the same."""
        last = self._last_holdout
        if last is None or not np.array_equal(last[0], is_held):
            kept, held = (self._subset(np.flatnonzero(side)) for side in (~is_held, is_held))
            self._last_holdout = last = (is_held, kept, held)
        return last[1:]

    def _subset(self, positions: Array) -> Dataset:
        part = copy.copy(self)
        part._rows = positions if self._rows is None else self._rows[positions]
        part._labels = self._labels.take(positions)
        part._weights = None if self._weights is None else self._weights[positions]
        part._offsets = None if self._offsets is None else self._offsets[positions]
        part._groups = None if self._groups is None else self._groups.take(positions)
        part._forget()
        return part


def check_dataset(data: object) -> None:
    """At the start of each use."""
    if not isinstance(data, Dataset):
        raise TypeError(f"data is a {type(data).__name__}; wrap it as gradwood.Dataset(X, y)")
    if data._may_change and not data._is_in_parts:
        now = fingerprint(data._source)
        if data._fingerprint not in (None, now):
            raise ValueError(
                "X has changed since this Dataset was first used, and no longer fits its bins and "
                "labels; make a new Dataset"
            )
        data._fingerprint = now


def takes_one_dataset(function: Callable[_Params, _Result]) -> Callable[_Params, _Result]:
    """Answers a call with `(X, y)` with the fix, where Python would only count the arguments."""

    @functools.wraps(function)
    def checked(*arguments: _Params.args, **keywords: _Params.kwargs) -> _Result:
        if len(arguments) > 1:
            name = function.__name__
            raise TypeError(
                f"{name} got {len(arguments)} positional arguments, but takes one Dataset and the "
                f"rest by keyword; call {name}(gradwood.Dataset(X, y), ...)"
            )
        return function(*arguments, **keywords)

    return checked


def _check_size(source: Source) -> None:
    """Before anything is made for each row or column."""
    for count, most, what, fix in (
        (source.rows, MAX_ROWS, "rows", "take a sample, or share them among Dask workers"),
        (source.width, MAX_COLUMNS, "columns", "drop the empty ones, or hash them into fewer"),
    ):
        if count > most:
            raise ValueError(f"X has {count:,} {what}, but at most {most:,} are allowed; {fix}")


def _declared_positions(categorical: Categorical, source: Source) -> set[int] | None:
    if categorical is None:
        return None
    if isinstance(categorical, str):
        entries: list[Any] = [] if categorical == "auto" else [categorical]
    elif isinstance(categorical, Iterable):
        entries = list(categorical)
    else:
        raise TypeError(f"categorical is {categorical!r}, but must list names or positions")
    if len(entries) == source.width and all(isinstance(x, bool | np.bool_) for x in entries):
        entries = np.flatnonzero(entries).tolist()
    return set(positions_of(entries, source.names, source.width, "categorical"))
