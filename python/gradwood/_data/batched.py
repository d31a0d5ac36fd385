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
from gradwood._atomic import FilePath
from gradwood._data.census import Census
from gradwood._data.column import Array, Column
from gradwood._data.dataset import Categorical, Dataset
from gradwood._data.joining import PerRow, check_alike, detached, join, naming_part, open_part
from gradwood._data.schema import Schema
from gradwood._data.target_encoding import TargetEncoding
from gradwood._threads import thread_count

MOST_CELLS_TO_GATHER = 2**25
_USUAL_BINS = 256


def read_batches(
    make_iterator: Callable[[], Iterable[Any]],
    cache_dir: FilePath | None,
    categorical: Categorical,
    missing: float,
) -> Batched:
    if not callable(make_iterator):
        raise TypeError(
            f"make_iterator is a {type(make_iterator).__name__}, but must be a function that "
            "starts the batches anew, since they are read more than once"
        )

    has_options = not (
        isinstance(categorical, str) and categorical == "auto" and str(missing) == "nan"
    )

    def make_batches() -> Iterator[Dataset | None]:
        for index, batch in enumerate(make_iterator()):
            if not isinstance(batch, Dataset) and not (
                isinstance(batch, tuple | list) and len(batch) == 2
            ):
                raise TypeError(
                    f"batch {index} is a {type(batch).__name__}, but must be (X, y) or a Dataset"
                )
            if isinstance(batch, Dataset) and has_options:
                raise ValueError(
                    f"batch {index} is a Dataset, so categorical= and missing= belong there "
                    "and not in from_batches"
                )
            with naming_part(f"batch {index}"):
                opened = (
                    batch
                    if isinstance(batch, Dataset)
                    else open_part(batch[0], batch[1], None, None, None, categorical, missing)
                )
            yield opened

    return Batched(make_batches, cache_dir)


class Batched(Dataset):
    """Its rows are numbered without those of weight 0, and `_rows` picks among them."""

    _census: Census | None
    _is_in_parts = True

    def __init__(
        self, make_batches: Callable[[], Iterable[Dataset | None]], cache_dir: FilePath | None
    ) -> None:
        self._make_batches, self._cache_dir, self._rows = make_batches, cache_dir, None
        self._forget()
        parts: list[PerRow] = []
        prints: list[Array] = []

        def remembered() -> Iterator[Dataset]:
            first = 0
            for batch in self._read():
                if not parts:
                    self._example = detached(batch._subset(np.arange(1)))
                check_alike(self._example, batch)
                parts.append(PerRow.of(batch))
                self._unweighted_labels += batch._unweighted_labels
                prints.append(_fingerprints(batch, first))
                first += len(batch)
                yield batch

        self._census = _count(remembered(), None)
        whole = PerRow.joined(parts)
        self._first_reading = replace(whole, labels=_compacted(whole.labels))
        self._first_reading.put_in(self)
        self._source = replace(self._example._source, table=None, rows=self._census.rows)
        self._declared, self._missing = self._example._declared, self._example._missing
        self._fingerprints = np.sum(prints, axis=0)
        del parts[:], whole
        self._prepare(self._schema(), _USUAL_BINS, thread_count(None))

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a dataset of batches cannot be pickled; make it in the process that trains"
        )

    def __copy__(self) -> Batched:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def _forget(self) -> None:
        super()._forget()
        self._census = None
        self._extensions: dict[Schema, Census] = {}  # of a model's schema
        self._gathered: Dataset | None = None
        self._encoded: dict[TargetEncoding, Census] = {}

    def _is_small(self) -> bool:
        return len(self) * self._source.width <= MOST_CELLS_TO_GATHER

    def _in_memory(self) -> Dataset:
        if self._gathered is None:
            self._gathered = join([detached(batch) for batch in self._batches()])
        return self._gathered

    def _of_parts(self, function: Callable[[Dataset], Any]) -> list[Any]:
        return list(map(function, self._batches()))

    def _schema(self) -> Schema:
        return self._census_for(None).schema

    def _extended(self, schema: Schema) -> Schema:
        return self._census_for(schema).schema

    def _prepare(self, schema: Schema, max_bin: int | None, threads: int) -> _core.TrainingTable:
        key, table = self._prepared.get(False, (None, None))
        if table is None or key != (schema, max_bin):
            table = None  # the old bins make room first
            self._prepared.clear()
            table = self._bin(self._census_for(schema), max_bin, None, threads)
            self._prepared[False] = ((schema, max_bin), table)
        return table

    def _prepare_encoded(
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
        self, census: Census, max_bin: int | None, encoding: TargetEncoding | None, threads: int
    ) -> _core.TrainingTable:
        if max_bin is None:
            raise ValueError(
                "tree_method 'exact' and 'approx' cannot train from batches; use 'hist', or make "
                "an ordinary Dataset"
            )
        outline = census.outline(max_bin, threads)
        tables = _Tables(self._without_bins(), encoding or outline.schema, None)
        if self._cache_dir is None:
            return outline.bin(tables, len(self), threads)
        folder = _Folder(self._cache_dir)
        try:
            return outline.bin(replace(tables, folder=folder), len(self), threads, folder.path)
        except BaseException:
            folder.remove()
            raise

    def _without_bins(self) -> Batched:
        twin = self.__copy__()
        twin._forget()
        return twin

    def _census_for(self, start: Schema | None) -> Census:
        if start is not None and (self._census is None or start is not self._census.schema):
            if start not in self._extensions:
                census = _count(self._batches(), start)
                self._extensions = {start: census, census.schema: census}
            return self._extensions[start]
        if self._census is None:
            self._census = _count(self._batches(), None)
        return self._census

    def _read(self) -> Iterator[Dataset]:
        return (batch for batch in self._make_batches() if batch is not None)

    def _batches(self) -> Iterator[Dataset]:
        """Its own rows, with its own weights."""
        first = done = 0
        for batch in self._read_again():
            end = first + len(batch)
            if self._rows is not None:
                rows = self._rows[done : np.searchsorted(self._rows, end)]
                batch = batch._subset(rows - first)
            elif self._weights is not None:
                batch = batch._subset(np.arange(len(batch)))
            if self._weights is not None:
                batch._weights = self._weights[done : done + len(batch)]
            first, done = end, done + len(batch)
            if len(batch):
                yield batch

    def _read_again(self) -> Iterator[Dataset]:
        """All the rows, which must be those of the first reading."""
        found, first = np.zeros_like(self._fingerprints), 0
        for batch in self._read():
            check_alike(self._example, batch)
            if not self._first_reading.has_at(first, PerRow.of(batch)):
                raise _other_rows(
                    f"the labels, weights, offsets or groups differ in the batch from row {first:,}"
                )
            found += _fingerprints(batch, first)
            first += len(batch)
            yield batch
        if first != self._source.rows:
            raise _other_rows(f"it gave {first:,}, and before that {self._source.rows:,}")
        for feature in np.flatnonzero(found != self._fingerprints).tolist():
            raise _other_rows(f"the values of {self._source.describe(feature)} differ")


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
                yield batch._table(form)
            else:
                numbers = range(first, first := first + len(batch))
                yield form.apply(batch._table(form.original), numbers, batch._groups)


def _count(batches: Iterable[Dataset], start: Schema | TargetEncoding | None) -> Census:
    """The sample is thinned each time that the rows have doubled."""
    parts: list[Census] = []
    rows = 0
    for batch in batches:
        parts.append(Census.of(batch, rows, rows + len(batch), start, thread_count(None)))
        rows += len(batch)
        if rows >= 2 * parts[0].rows:
            parts = [Census.joined(parts)]
    if not parts:
        raise ValueError("there are no rows in any batch, or none of any weight")
    return Census.joined(parts)


def _fingerprints(batch: Dataset, first: int) -> Array:
    """For each feature. A category counts by its value, since each batch has its own codes."""
    schema = batch._schema()
    values = {feature: levels.hashes().tolist() for feature, levels in schema.levels.items()}
    return _core.fingerprints(batch._table(schema), first, values, thread_count(None))


def _compacted(labels: Column) -> Column:
    """In a byte a row, or else as the engine takes them, so that they are held only once."""
    if labels.levels is not None or labels.values.ndim > 1:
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
