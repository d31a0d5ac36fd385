"""A mergeable summary for binning: what the cuts need of a table that is seen a part at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._core import Kind
from gradwood._data.joining import unlike
from gradwood._data.rows import Rows
from gradwood._data.target_encoding import TargetEncoding
from gradwood._table.origin import Origin
from gradwood._table.schema import Schema
from gradwood._types import Array

PAGE_BYTES = 2**22  # few enough to stay in cache while they are used
# Among the fields of cpp/data/column_stats.h; the rest are counts.
_LOWEST, _HIGHEST, _MISSING = range(3)


@dataclass(frozen=True)
class Binning:
    """As in cpp/binning/training_table.h."""

    schema: Schema
    rows: int
    stats: Array
    cuts: list[list[float]]

    def bin(
        self, tables: Callable[[], Iterable[_core.Table]], rows: int, threads: int, folder: str = ""
    ) -> _core.TrainingTable:
        """So many of the table's rows: into pages in the folder, or else into memory."""
        categories = self.schema.category_counts().tolist()
        return _core.bin_batches(
            tables,
            rows,
            self.rows,
            self.stats,
            self.cuts,
            categories,
            os.fsencode(folder),
            PAGE_BYTES,
            threads,
        )


@dataclass(frozen=True)
class BinningSummary:
    """Of some consecutive rows. It is the same however they were divided."""

    schema: Schema
    rows: int
    stats: Array  # a row for each feature
    heaviest: float
    numbers: Array  # of the sampled rows
    weights: Array | None
    values: Any  # a matrix, dense or sparse
    absent: Array | None  # if it is sparse, each feature's value where none is stored

    @classmethod
    def of(
        cls,
        part: Rows,
        first: int,
        fewest: int,
        start: Schema | TargetEncoding | None,
        threads: int,
    ) -> BinningSummary:
        """Of the rows from `first` in a table of at least `fewest`.

        It extends a schema to `start` from, or is of the rows under that encoding."""
        if isinstance(start, TargetEncoding):
            schema, numbers = start.schema, range(first, first + len(part))
            table = start.apply(part.table(start.original), numbers, part.groups)
        else:
            schema = part.schema() if start is None else part.extended_schema(start)
            table = part.table(schema)
        sampled = _core.sampled_rows(
            first, len(part), _core.sample_share(fewest, len(schema.names))
        )
        values, absent = _core.copy_rows(table, sampled), None
        if isinstance(values, tuple):
            from scipy import sparse

            starts, features, entries, absent = values
            values = sparse.csr_array((entries, features, starts), (len(sampled), len(absent)))
        weights = part.weights
        return cls(
            schema,
            len(part),
            _core.column_stats(table, threads),
            1.0 if weights is None else float(weights.max()),
            first + sampled,
            None if weights is None else weights[sampled],
            values,
            absent,
        )

    @classmethod
    def joined(cls, parts: Sequence[BinningSummary]) -> BinningSummary:
        """Of a table's first parts, in order."""
        from scipy import sparse

        first, rows = parts[0], sum(part.rows for part in parts)
        share = _core.sample_share(rows, len(first.stats))
        kept = [(part, _core.is_sampled(part.numbers, share)) for part in parts]

        def sample(field: str, stack: Any = np.concatenate) -> Any:
            if getattr(first, field) is None:
                return None
            return stack([getattr(part, field)[is_kept] for part, is_kept in kept])

        stack_sparse = partial(sparse.vstack, format="csr")
        return replace(
            reduce(BinningSummary._counted_with, parts),
            numbers=sample("numbers"),
            weights=sample("weights"),
            values=sample("values", np.concatenate if first.absent is None else stack_sparse),
        )

    def binning(self, max_bin: int, threads: int) -> Binning:
        if self.absent is None:
            table = _core.Table.matrix(self.values, np.nan)
        else:
            csr = self.values
            table = _core.Table.sparse(csr.indptr, csr.indices, csr.data, np.nan, self.absent)
        categories = self.schema.category_counts()
        cuts = _core.cuts_of_sample(
            table, self.weights, self.heaviest, self.rows, self.stats, categories, max_bin, threads
        )
        return Binning(self.schema, self.rows, self.stats, cuts)

    def _counted_with(self, other: BinningSummary) -> BinningSummary:
        """All but the sample."""
        if (self.weights is None) != (other.weights is None):
            raise ValueError("only some parts of the table have weights; give them to all")
        stats = self.stats + other.stats
        stats[:, _LOWEST] = np.minimum(self.stats[:, _LOWEST], other.stats[:, _LOWEST])
        stats[:, _HIGHEST] = np.maximum(self.stats[:, _HIGHEST], other.stats[:, _HIGHEST])
        return replace(
            self,
            schema=self._schema_with(other),
            rows=self.rows + other.rows,
            stats=stats,
            heaviest=max(self.heaviest, other.heaviest),
        )

    def _schema_with(self, other: BinningSummary) -> Schema:
        """Where a column has only missing values, its type says nothing."""
        own, theirs = self.schema, other.schema
        kinds, categories = list(own.kinds), dict(own.categories)
        for feature, kind in enumerate(theirs.kinds):
            if kind is kinds[feature] is not Kind.CATEGORY or other._is_blank(feature):
                continue
            old, new = categories.pop(feature, None), theirs.categories.get(feature)
            if self._is_blank(feature) and not old:
                kinds[feature] = kind
            elif (
                old
                and new
                and (old.is_text() == new.is_text() or new.has_numbers() & old.has_numbers())
            ):
                new = old.merged(new)
            else:
                raise unlike(f"column {own.names[feature]!r}")
            if new is not None:
                categories[feature] = new
        return replace(
            own,
            kinds=kinds,
            categories=dict(sorted(categories.items())),
            origins={i: _joined_origin(own, theirs, i) for i in {*own.origins, *theirs.origins}},
            rows=self.rows + other.rows,
            had_stored_nan=own.had_stored_nan or theirs.had_stored_nan,
        )

    def _is_blank(self, feature: int) -> bool:
        return bool(self.stats[feature, _MISSING] == self.rows)


def _joined_origin(own: Schema, theirs: Schema, feature: int) -> Origin:
    first, second = own.origin(feature), theirs.origin(feature)
    if first.notation.contradicts(second.notation):
        raise unlike(f"column {own.names[feature]!r}")
    return first.merged(own.categories.get(feature), second, theirs.categories.get(feature))
