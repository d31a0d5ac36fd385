"""A dataset whose features are never whole, but come anew in batches for each use."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from gradwood import _core
from gradwood._data.joining import NoRows, PerRow, check_alike, detached, join
from gradwood._data.rows import Rows
from gradwood._data.summary import BinningSummary
from gradwood._data.target_encoding import TargetEncoding
from gradwood._table.column import Column
from gradwood._table.schema import Schema
from gradwood._threads import thread_count
from gradwood._types import Array, FilePath

MOST_CELLS_TO_GATHER = 2**25
_USUAL_BINS = 256


class Batched(Rows):
    """Its rows are numbered without those of weight 0, and `_rows` picks among them."""

    _summary: BinningSummary | None
    is_in_parts = True

    def __init__(
        self, make_batches: Callable[[], Iterable[Rows | NoRows]], cache_dir: FilePath | None
    ) -> None:
        self._make_batches, self._cache_dir, self.row_ids = make_batches, cache_dir, None
        self.forget()
        parts: list[PerRow] = []
        prints: list[Array] = []

        def remembered() -> Iterator[Rows]:
            first = 0
            for batch in make_batches():
                self.unweighted_labels += batch.unweighted_labels
                if isinstance(batch, NoRows):
                    continue
                if not parts:
                    self._example = detached(batch.subset(np.arange(1)))
                check_alike(self._example, batch)
                parts.append(PerRow.of(batch))
                prints.append(_fingerprints(batch, first))
                first += len(batch)
                yield batch

        self._summary = _count(remembered(), None)
        whole = PerRow.joined(parts)
        self._first_reading = replace(whole, labels=_compacted(whole.labels))
        self._first_reading.put_in(self)
        self.source = replace(self._example.source, table=None, rows=self._summary.rows)
        self.declared, self.missing = self._example.declared, self._example.missing
        self._fingerprints = np.sum(prints, axis=0)
        del parts[:], whole
        self.prepare(self.schema(), _USUAL_BINS, thread_count(None))

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a dataset of batches cannot be pickled; make it in the process that trains"
        )

    def __copy__(self) -> Batched:
        duplicate = object.__new__(type(self))
        duplicate.__dict__.update(self.__dict__)
        return duplicate

    def forget(self) -> None:
        super().forget()
        self._summary = None
        self._extensions: dict[Schema, BinningSummary] = {}  # of a model's schema
        self._gathered: Rows | None = None
        self._encoded: dict[TargetEncoding, BinningSummary] = {}

    def is_small(self) -> bool:
        return len(self) * self.source.width <= MOST_CELLS_TO_GATHER

    def in_memory(self) -> Rows:
        if self._gathered is None:
            self._gathered = join([detached(batch) for batch in self._batches()])
        return self._gathered

    def of_parts(self, function: Callable[[Rows], Any]) -> list[Any]:
        return list(map(function, self._batches()))

    def schema(self) -> Schema:
        return self._summary_for(None).schema

    def extended_schema(self, schema: Schema) -> Schema:
        return self._summary_for(schema).schema

    def prepare(self, schema: Schema, max_bin: int | None, threads: int) -> _core.TrainingTable:
        key, table = self._prepared.get(False, (None, None))
        if table is None or key != (schema, max_bin):
            table = None  # the old bins make room first
            self._prepared.clear()
            table = self._bin(self._summary_for(schema), max_bin, None, threads)
            self._prepared[False] = ((schema, max_bin), table)
        return table

    def prepare_encoded(
        self,
        encoding: TargetEncoding,
        max_bin: int | None,
        threads: int,
        like: _core.TrainingTable | None = None,
    ) -> _core.TrainingTable:
        if encoding not in self._encoded:
            self._prepared.clear()
            self._encoded = {encoding: _count(self._batches(), encoding)}
        own = encoding if like is None else encoding.as_served()
        return self._bin(self._encoded[encoding], max_bin, own, threads)

    def _bin(
        self,
        binning_summary: BinningSummary,
        max_bin: int | None,
        encoding: TargetEncoding | None,
        threads: int,
    ) -> _core.TrainingTable:
        if max_bin is None:
            raise ValueError(
                "tree_method 'exact' and 'approx' cannot train from batches; use 'hist', or make "
                "an ordinary Dataset"
            )
        binning = binning_summary.binning(max_bin, threads)
        tables = _Tables(self._without_bins(), encoding or binning.schema, None)
        if self._cache_dir is None:
            return binning.bin(tables, len(self), threads)
        folder = _Folder(self._cache_dir)
        try:
            return binning.bin(replace(tables, folder=folder), len(self), threads, folder.path)
        except BaseException:
            folder.remove()
            raise

    def _without_bins(self) -> Batched:
        duplicate = self.__copy__()
        duplicate.forget()
        return duplicate

    def _summary_for(self, start: Schema | None) -> BinningSummary:
        if start is not None and (self._summary is None or start is not self._summary.schema):
            if start not in self._extensions:
                binning_summary = _count(self._batches(), start)
                self._extensions = {start: binning_summary, binning_summary.schema: binning_summary}
            return self._extensions[start]
        if self._summary is None:
            self._summary = _count(self._batches(), None)
        return self._summary

    def _batches(self) -> Iterator[Rows]:
        """Its own rows, with its own weights."""
        first = done = 0
        for batch in self._read_again():
            end = first + len(batch)
            if self.row_ids is not None:
                rows = self.row_ids[done : np.searchsorted(self.row_ids, end)]
                batch = batch.subset(rows - first)
            elif self.weights is not None:
                batch = batch.subset(np.arange(len(batch)))
            if self.weights is not None:
                batch.weights = self.weights[done : done + len(batch)]
            first, done = end, done + len(batch)
            if len(batch):
                yield batch

    def _read_again(self) -> Iterator[Rows]:
        """All the rows, which must be those of the first reading."""
        found, first = np.zeros_like(self._fingerprints), 0
        for batch in (each for each in self._make_batches() if isinstance(each, Rows)):
            check_alike(self._example, batch)
            if not self._first_reading.has_at(first, PerRow.of(batch)):
                raise _other_rows(
                    f"the labels, weights, offsets or groups differ in the batch from row {first:,}"
                )
            found += _fingerprints(batch, first)
            first += len(batch)
            yield batch
        if first != self.source.rows:
            raise _other_rows(f"it gave {first:,}, and before that {self.source.rows:,}")
        for feature in np.flatnonzero(found != self._fingerprints).tolist():
            raise _other_rows(f"the values of {self.source.describe(feature)} differ")


class _Folder:
    """It is removed with the last reference to it, or when Python exits."""

    def __init__(self, parent: FilePath) -> None:
        Path(parent).mkdir(parents=True, exist_ok=True)
        self.path = str(Path(tempfile.mkdtemp(prefix="gradwood-", dir=parent)).resolve())
        self.remove = weakref.finalize(self, _remove, self.path, os.getpid())


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


@dataclass(frozen=True)
class _Tables:
    """The bins keep this, and so their folder."""

    data: Batched
    form: Schema | TargetEncoding
    folder: _Folder | None

    def __call__(self) -> Iterator[_core.Table]:
        form, first = self.form, 0
        for batch in self.data._batches():
            if isinstance(form, Schema):
                yield batch.table(form)
            else:
                numbers = range(first, first := first + len(batch))
                yield form.apply(batch.table(form.original), numbers, batch.groups)


def _count(batches: Iterable[Rows], start: Schema | TargetEncoding | None) -> BinningSummary:
    """The sample is thinned each time that the rows have doubled."""
    parts: list[BinningSummary] = []
    rows = 0
    for batch in batches:
        parts.append(BinningSummary.of(batch, rows, rows + len(batch), start, thread_count(None)))
        rows += len(batch)
        if rows >= 2 * parts[0].rows:
            parts = [BinningSummary.joined(parts)]
    if not parts:
        raise ValueError("there are no rows in any batch, or none of any weight")
    return BinningSummary.joined(parts)


def _fingerprints(batch: Rows, first: int) -> Array:
    """For each feature. A category counts by its value, since each batch has its own codes."""
    schema = batch.schema()
    values = {
        feature: categories.hashes().tolist() for feature, categories in schema.categories.items()
    }
    return _core.fingerprints(batch.table(schema), first, values, thread_count(None))


def _compacted(labels: Column) -> Column:
    """In a byte a row, or else as the engine takes them, so that they are held only once."""
    if labels.categories is not None or labels.values.ndim > 1:
        return labels
    if (few := labels.as_few_codes()) is not None:
        return Column(labels.kind, *few)
    is_float = labels.values.dtype.kind == "f"
    return (
        replace(labels, values=labels.values.astype(np.float64, copy=False)) if is_float else labels
    )


def _other_rows(how: str) -> ValueError:
    return ValueError(
        f"make_iterator yielded other rows than the first time: {how}; each call must yield the "
        "same rows in the same order"
    )
