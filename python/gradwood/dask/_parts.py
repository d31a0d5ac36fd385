"""On a worker: its partitions as datasets, and what the client asks about each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradwood._data.joining import NoRows, detached, naming_part, open_part
from gradwood._data.rows import Categorical, Rows
from gradwood._table.categories import Categories
from gradwood._table.column import Column
from gradwood._types import Array

_MOST_CLASSES = 2**16


@dataclass(frozen=True)
class Reading:
    categorical: Categorical
    missing: float
    class_weights: tuple[Categories, Array] | None = None
    # As for `Rows.mapped`, with each partition's first row at that time.
    mapping: tuple[Callable[[Rows, int], Rows], dict[int, int]] | None = None


@dataclass(frozen=True)
class Part:
    """How to read a partition."""

    index: int
    first: int  # the number of its first row, once that is known
    reading: Reading
    kept: Array | None  # a bit for each row

    def open(self, fields: dict[str, Any]) -> Rows | None:
        return data if isinstance(data := self.read(fields), Rows) else None

    def read(self, fields: dict[str, Any]) -> Rows | NoRows:
        X, y, weight, group, offset = map(fields.get, ("X", "y", "weight", "group", "offset"))
        with naming_part(f"partition {self.index}"):
            data = open_part(
                X, y, weight, group, offset, self.reading.categorical, self.reading.missing
            )
            if isinstance(data, Rows) and self.reading.mapping is not None:
                function, firsts = self.reading.mapping
                data = function(data, firsts[self.index])
        if isinstance(data, Rows) and self.kept is not None:
            rows = np.flatnonzero(np.unpackbits(self.kept))
            data = data.subset(rows) if len(rows) else NoRows()
        if isinstance(data, NoRows) or self.reading.class_weights is None:
            return data
        classes, weights = self.reading.class_weights
        factors = weights[classes.encode(data.labels)]
        return data.weighted(factors) if factors.any() else NoRows()


def ask(question: Callable[..., Any], part: Part, fields: dict[str, Any], *arguments: Any) -> Any:
    """question(dataset, its first row's number, *arguments), or what a part without rows has."""
    data = part.read(fields)
    return question(data, part.first, *arguments) if isinstance(data, Rows) else data


@dataclass(frozen=True)
class Summary:
    rows: int
    example: Rows  # of one row
    labels: Column  # the different ones, or if they cannot be classes: the lowest, mean and highest
    totals: Array  # the weight of each of those
    has_whole_weights: bool


def summary_of(data: Rows, first: int) -> Summary:
    weights = np.ones(len(data)) if data.weights is None else data.weights
    labels, totals = _digest(data.labels, weights)
    is_whole = bool(np.array_equal(weights, np.trunc(weights)))
    return Summary(len(data), detached(data.subset(np.arange(1))), labels, totals, is_whole)


def _digest(labels: Column, weights: Array) -> tuple[Column, Array]:
    values = labels.values
    low, high = values.min(axis=0), values.max(axis=0)
    if values.dtype.kind != "f" or np.all(
        (values == np.trunc(values)) | (values == low) | (values == high)
    ):
        codes = (
            labels.as_codes()[0]
            if values.ndim == 1
            else np.unique(values, axis=0, return_inverse=True)[1].ravel()
        )
        totals = np.bincount(codes, weights)
        if labels.categories is not None or np.count_nonzero(totals) <= _MOST_CLASSES:
            one_of = np.empty(len(totals), np.intp)
            one_of[codes] = np.arange(len(codes))
            return labels.take(one_of[totals > 0]), totals[totals > 0]
    mean = np.average(values, axis=0, weights=weights)
    return Column(labels.kind, np.array([low, mean, high])), np.array([0, weights.sum(), 0])


def sample_of(data: Rows, first: int, share: float, by_group: bool) -> Rows:
    return detached(data if share >= 1 else data.drawn(share, by_group, first))


def result_of(data: Rows, first: int, function: Callable[[Rows], Any]) -> Any:
    return function(data)


def beyond(data: Rows, first: int, column: int, low: float, high: float) -> Rows | None:
    rows = data.beyond(column, low, high)
    return None if rows is None else detached(rows)


def groups_of(data: Rows, first: int) -> tuple[Column, Array]:
    """The different ids, and the rows of each."""
    assert data.groups is not None
    ids = Categories.used_in(data.groups)
    counts = np.bincount(ids.encode(data.groups))
    return Column(data.groups.kind, np.arange(len(ids)), ids.values), counts


@dataclass(frozen=True)
class Piece:
    """Some rows, with their numbers in the whole table."""

    data: Rows
    numbers: Array | range

    def runs(self) -> list[tuple[int, int]]:
        if isinstance(self.numbers, range):
            return [(self.numbers.start, self.numbers.stop)]
        runs = np.split(self.numbers, np.flatnonzero(np.diff(self.numbers) != 1) + 1)
        return [(int(run[0]), int(run[-1]) + 1) for run in runs]


@dataclass(frozen=True)
class Homes:
    """The queries that lie in several partitions. Each belongs to the first of those."""

    queries: Categories
    firsts: Array  # the number of that partition's first row

    def divide(self, data: Rows, first: int) -> dict[int, Piece]:
        """A partition's rows, by where they belong."""
        assert data.groups is not None
        home_of = np.append(self.firsts, first)[self.queries.encode(data.groups)]
        rows_at = {int(home): np.flatnonzero(home_of == home) for home in np.unique(home_of)}
        return {home: Piece(data.subset(rows), first + rows) for home, rows in rows_at.items()}


def strays_of(data: Rows, first: int, homes: Homes) -> dict[int, Piece]:
    pieces = homes.divide(data, first)
    return {home: Piece(detached(x.data), x.numbers) for home, x in pieces.items() if home != first}
