"""A table's target encoding, applied a part at a time; see cpp/encode/category_effects.h."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gradwood import _core
from gradwood._core import Kind
from gradwood._table.categories import Categories
from gradwood._table.column import Column
from gradwood._table.schema import Schema
from gradwood._types import Array


@dataclass(frozen=True)
class RowFolds:
    """A training row's fold goes by its group's id, or else by the number of its original."""

    seed: int
    copies: Array  # the ascending numbers of the rows that are copies
    originals: Array  # of those
    run: int = 1  # the consecutive rows that share a fold

    def of(self, numbers: Array | range, groups: Column | None) -> Array:
        if groups is not None:
            ids = Categories.used_in(groups)
            return _core.effect_folds(ids.hashes()[ids.encode(groups)], self.seed)
        is_range = isinstance(numbers, range)
        keys = np.arange(numbers[0], numbers[-1] + 1) if is_range else np.asarray(numbers)
        if len(self.copies):
            places = np.searchsorted(self.copies, keys).clip(max=len(self.copies) - 1)
            keys = np.where(self.copies[places] == keys, self.originals[places], keys)
        return _core.effect_folds(keys // self.run, self.seed)


@dataclass(frozen=True, eq=False)
class TargetEncoding:
    original: Schema
    encoder: _core.TargetEncoder
    folds: RowFolds | None  # None to encode rows as predictions do

    @cached_property
    def schema(self) -> Schema:
        """Of an encoded table."""
        original, sources = self.original, self.encoder.sources
        categories = {
            i: each for i, each in original.categories.items() if not self.encoder.is_encoded(i)
        }
        kinds = [Kind.CATEGORY if i in categories else Kind.NUMBER for i in range(len(sources))]
        return replace(
            original, names=[original.names[i] for i in sources], kinds=kinds, categories=categories
        )

    def as_served(self) -> TargetEncoding:
        return replace(self, folds=None)

    def apply(
        self, table: _core.Table, numbers: Array | range, groups: Column | None
    ) -> _core.Table:
        """To the rows that have these numbers among the training rows."""
        folds = None if self.folds is None else self.folds.of(numbers, groups)
        return self.encoder.encode(table, folds)
