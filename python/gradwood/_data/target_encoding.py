"""A table with its categories target-encoded, a part at a time; see cpp/train/level_effects.h."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gradwood import _core
from gradwood._core import Kind
from gradwood._data.column import Array, Column
from gradwood._data.levels import Levels
from gradwood._data.schema import Schema


@dataclass(frozen=True)
class RowFolds:
    """A training row's fold goes by its group's id, or else by the number of its original."""

    seed: int
    copies: Array  # the ascending numbers of the rows that are copies
    originals: Array  # of those

    def of(self, numbers: Array | range, groups: Column | None) -> Array:
        if groups is not None:
            ids = Levels.used_in(groups)
            return _core.effect_folds(ids.hashes()[ids.encode(groups)], self.seed)
        is_range = isinstance(numbers, range)
        keys = np.arange(numbers[0], numbers[-1] + 1) if is_range else np.asarray(numbers)
        if len(self.copies):
            places = np.searchsorted(self.copies, keys).clip(max=len(self.copies) - 1)
            keys = np.where(self.copies[places] == keys, self.originals[places], keys)
        return _core.effect_folds(keys, self.seed)


@dataclass(frozen=True, eq=False)
class TargetEncoding:
    original: Schema
    stand_ins: _core.StandIns
    folds: RowFolds | None  # None to encode rows as predictions do

    @cached_property
    def schema(self) -> Schema:
        """Of an encoded table."""
        original, sources = self.original, self.stand_ins.sources
        levels = {i: each for i, each in original.levels.items() if not self.stand_ins.stands_in(i)}
        kinds = [Kind.CATEGORY if i in levels else Kind.NUMBER for i in range(len(sources))]
        return replace(
            original, names=[original.names[i] for i in sources], kinds=kinds, levels=levels
        )

    def as_served(self) -> TargetEncoding:
        return replace(self, folds=None)

    def apply(
        self, table: _core.Table, numbers: Array | range, groups: Column | None
    ) -> _core.Table:
        """To the rows that have these numbers among the training rows."""
        folds = None if self.folds is None else self.folds.of(numbers, groups)
        return self.stand_ins.restate(table, folds)
