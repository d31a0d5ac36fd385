"""Some rows of a table with their labels, ready for training or validation."""

from __future__ import annotations

import copy
import numbers
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from gradwood import _core
from gradwood._data.per_row import (
    possible_classes,
    read_labels,
    read_offsets,
    read_weights,
    reject_rows,
)
from gradwood._data.target_encoding import TargetEncoding
from gradwood._data.weights import weight_scale
from gradwood._table.categories import Categories
from gradwood._table.changes import fingerprint
from gradwood._table.column import Column
from gradwood._table.derived import Derived
from gradwood._table.frames import check_same_order
from gradwood._table.positions import positions_of
from gradwood._table.schema import Schema
from gradwood._table.source import Source, check_unique, open_table, read_vector
from gradwood._types import Array

Categorical: TypeAlias = Literal["auto"] | Iterable[str | int] | None
_Result = TypeVar("_Result")

MAX_ROWS = 2**31 - 1  # as in cpp/core/index.h
MAX_COLUMNS = 2**28 - 1  # as in cpp/predict/row_traversal.h


class Rows:
    """The public `Dataset` wraps one. Subclasses hold the features in batches, or on a cluster."""

    peers: _core.Communicator | None = None  # the processes that have the table's other rows
    is_in_parts = False
    is_remote = False  # whether even its labels are elsewhere
    may_change = True  # between uses; not if only we hold it, or its table
    _fingerprint: int | None = None  # of X, at its first use
    _found_originals: Array | None = None
    _table_of_folds: tuple[Schema, _core.Table] | None = None  # the whole of X, encoded once
    unweighted_labels: tuple[Column, ...] = ()  # the different ones, of the rows of weight 0
    derived: tuple[Derived, ...] = ()  # whose features are its last columns
    ignored: frozenset[int] = frozenset()  # as in a `Schema`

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
        self.source = source = open_table(X)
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
            raise TypeError(
                f"missing is {missing!r}, but must be a number; None always counts as missing"
            )
        self.missing: float = float(missing)
        self.declared: set[int] | None = _declared_positions(categorical, source)

        # The rows in use, by their number in X; None for all.
        self.row_ids: Array | None = None
        self.weights: Array | None = None if weight is None else read_weights(weight, source.rows)
        if self.weights is not None and not self.weights.all():
            self.row_ids = np.flatnonzero(self.weights)
            self.unweighted_labels = possible_classes(y, self.weights == 0)
            self.weights = self.weights[self.row_ids]
        self.labels: Column = read_labels(y, source.rows, self.row_ids)
        self.offsets: Array | None = (
            None if offset is None else read_offsets(offset, source.rows, self.row_ids)
        )
        self.groups: Column | None = None
        if group is not None:
            self.groups = read_vector(group, "group", source.rows, as_category=True).take(
                self.row_ids
            )
            reject_rows(
                self.groups.is_missing(), "group", "missing", "give every row an id", self.row_ids
            )
        self.forget()

    def forget(self) -> None:
        self.own_schema: Schema | None = None
        self._prepared: dict[bool, tuple[object, _core.TrainingTable]] = {}
        self._last_holdout: tuple[Array, Rows, Rows] | None = None
        self._whole: tuple[Rows, Array] | None = None  # whose bins it takes, and of which rows
        self._found_originals = self._table_of_folds = None

    def __getstate__(self) -> dict[str, Any]:
        unkept = dict.fromkeys(("_last_holdout", "_table_of_folds", "_fingerprint"))
        return self.__dict__ | unkept | {"_prepared": {}}

    def __len__(self) -> int:
        """The number of rows, without those of weight 0."""
        return len(self.labels.values)

    def check_unchanged(self) -> None:
        """At the start of each use."""
        if self.may_change and not self.is_in_parts:
            now = fingerprint(self.source)
            if self._fingerprint not in (None, now):
                raise ValueError(
                    "X has changed since this Dataset was first used, and no longer fits its bins "
                    "and labels; make a new Dataset"
                )
            self._fingerprint = now

    def schema(self) -> Schema:
        if self.own_schema is None:
            schema = Schema.infer(self.source, self.row_ids, self.declared, self.missing)
            self.own_schema = replace(schema, ignored=self.ignored)
        return self.own_schema

    def extended_schema(self, schema: Schema) -> Schema:
        """A model's schema, with the categories that first appear here."""
        schema = schema.extended(self.source, self.row_ids, self.declared or ())
        return replace(schema, ignored=self.ignored)

    def rows_of_all_peers(self) -> int:
        return len(self)

    def is_small(self) -> bool:
        """Whether its features may be held in memory all at once."""
        return True

    def in_memory(self) -> Rows:
        """With its features at hand, however many they are."""
        return self

    def whole_for(
        self, use: str, fix: str = "make an ordinary Dataset, of a sample if need be"
    ) -> Rows:
        if not self.is_small():
            raise ValueError(
                f"{use} needs the whole table in one memory, but its {len(self):,} rows come in "
                f"parts and are too many for that; {fix}"
            )
        return self.in_memory()

    def of_parts(self, function: Callable[[Rows], _Result]) -> list[_Result]:
        """Its result for each part of the rows in turn."""
        return [function(self)]

    def mapped(self, function: Callable[[Rows, int], Rows]) -> Rows:
        """With function(part, its first row's number) in place of each part."""
        return function(self, 0)

    def per_row(self) -> Rows:
        """With each row's label, weight, offset and group at hand, if not its features."""
        return self

    def to_score(self) -> Rows:
        """The training rows, as a validation set."""
        return self.whole_for("eval_metric on the training rows", "give a validation set")

    def sample(self, share: float) -> Rows:
        """In memory. Groups stay whole, unless they are too few to draw from."""
        if share >= 1:
            return self.in_memory()
        return self.drawn(share, share * self.group_count() >= 100, 0)

    def drawn(self, share: float, by_group: bool, first: int) -> Rows:
        """A row's draw goes by its group's id, or else by its number, counted from `first`."""
        if not by_group or self.groups is None:
            return self.subset(_core.sampled_rows(first, len(self), share)).in_memory()
        groups = Categories.used_in(self.groups)
        is_drawn = _core.is_sampled(groups.hashes(), share)[groups.encode(self.groups)]
        return self.subset(np.flatnonzero(is_drawn)).in_memory()

    def group_count(self) -> int:
        return 0 if self.groups is None else len(Categories.used_in(self.groups))

    def weight_scale(self) -> float:
        return weight_scale(self.weights)

    def some_weights(self) -> Array | None:
        """Those of all its rows, or of a fair sample."""
        return self.weights

    def table(self, schema: Schema) -> _core.Table:
        return self.select(self.whole_table(schema))

    def identities(self, schema: Schema) -> _core.Table:
        """A table in which rows are equal if the user's are."""
        width = self.source.width - sum(len(each.features()) for each in self.derived)
        return self.select(schema.identifying(self.source, min(width, len(schema.names))))

    def whole_table(self, schema: Schema) -> _core.Table:
        if not np.isnan(self.missing) and self.missing != schema.missing:
            raise ValueError(
                f"a dataset has missing={self.missing}, but the model has "
                f"missing={schema.missing}; give both the same"
            )
        owner = self if self._whole is None else self._whole[0]
        if owner._table_of_folds is not None and owner._table_of_folds[0] is schema:
            return owner._table_of_folds[1]
        table = schema.encode(self.source)
        if owner is not self:
            owner._table_of_folds = (schema, table)
        return table

    def select(self, table: _core.Table) -> _core.Table:
        """Its own rows, of the whole of X."""
        return table if self.row_ids is None else table.select(self.row_ids)

    def group_codes(self) -> Array | None:
        return None if self.groups is None else Categories.used_in(self.groups).encode(self.groups)

    def originals(self, threads: int) -> Array | None:
        """For each row, the position of the first of its copies. None if no row is a copy."""
        if self._found_originals is None and self._whole is not None:
            whole, positions = self._whole
            if (of_all := whole.originals(threads)) is None:
                return None
            _, firsts, sets = np.unique(of_all[positions], return_index=True, return_inverse=True)
            self._found_originals = firsts[sets]
        elif self._found_originals is None:
            if not self.is_small():
                return None
            data = self.in_memory()
            schema, labels = data.schema(), data.labels.values.reshape(len(data), -1)
            counts = schema.narrowed(data.derived).category_counts()
            self._found_originals = _core.find_originals(
                data.identities(schema), counts, labels[:, 0], threads
            )
        return self._found_originals if len(self._found_originals) else None

    def beyond(self, column: int, low: float, high: float) -> Rows | None:
        """In memory, the rows whose label in that column lies outside the range, if any do."""
        labels = self.labels.as_numbers().reshape(len(self), -1)[:, column]
        rows = np.flatnonzero((labels < low) | (labels > high))
        return self.subset(rows).in_memory() if len(rows) else None

    def prepare_encoded(
        self,
        encoding: TargetEncoding,
        max_bin: int | None,
        threads: int,
        like: _core.TrainingTable | None = None,
    ) -> _core.TrainingTable:
        """With `like`, which it made from the same encoding, the rows as predictions see them."""
        own = encoding if like is None else encoding.as_served()
        table = own.apply(self.table(encoding.original), range(len(self)), self.groups)
        if like is not None:
            return _core.TrainingTable.like(table, like, threads)
        counts = encoding.schema.category_counts()
        return _core.TrainingTable(table, self.weights, counts, max_bin, threads)

    def prepare(self, schema: Schema, max_bin: int | None, threads: int) -> _core.TrainingTable:
        """Binned, or without `max_bin`, sorted. The last of each is kept for the next training."""
        if self._whole is not None and max_bin is not None:
            whole, positions = self._whole
            own = self.table(schema)  # first, so that the whole's bins use the same encoding
            bins = whole.prepare(schema, max_bin, threads)
            return _core.TrainingTable.part(own, bins, positions, threads)
        key, table = self._prepared.get(max_bin is None, (None, None))
        if table is None or key != (schema, max_bin):
            counts = schema.category_counts()
            table = _core.TrainingTable(self.table(schema), self.weights, counts, max_bin, threads)
            self._prepared[max_bin is None] = ((schema, max_bin), table)
        return table

    def fold(self, positions: Array) -> Rows:
        """Some rows, with the schema, the category codes and the bins of all."""
        part = self.subset(positions)
        part.own_schema, part._whole = self.schema(), (self, positions)
        return part

    def weighted(self, factors: Array) -> Rows:
        """With each row's weight multiplied."""
        kept = np.flatnonzero(factors)
        part = self.subset(kept)
        part.weights = factors[kept] * (1 if part.weights is None else part.weights)
        if len(kept) == len(self):
            part.row_ids = self.row_ids
        return part

    def divide(self, is_held: Array) -> tuple[Rows, Rows]:
        """The other rows and the held ones: the same objects as last time, if they are the same."""
        last = self._last_holdout
        if last is None or not np.array_equal(last[0], is_held):
            kept, held = (self.subset(np.flatnonzero(side)) for side in (~is_held, is_held))
            self._last_holdout = last = (is_held, kept, held)
        return last[1:]

    def subset(self, positions: Array) -> Rows:
        part = copy.copy(self)
        part.row_ids = positions if self.row_ids is None else self.row_ids[positions]
        part.labels = self.labels.take(positions)
        part.weights = None if self.weights is None else self.weights[positions]
        part.offsets = None if self.offsets is None else self.offsets[positions]
        part.groups = None if self.groups is None else self.groups.take(positions)
        part.forget()
        return part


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
