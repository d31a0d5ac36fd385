"""The classes of a classifier, which are returned as they were given."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gradwood._data.column import Array, Column
from gradwood._data.levels import Levels
from gradwood._data.per_row import reject_rows

MAX_CLASSES = 10_000


@dataclass(frozen=True)
class Classes:
    levels: Levels
    dtype: str

    @classmethod
    def of(cls, labels: Column) -> Classes:
        given = labels.values if labels.levels is None else labels.levels
        levels = Levels.used_in(labels)
        if len(levels) > MAX_CLASSES:
            raise ValueError(
                f"y has {len(levels):,} different values, but at most {MAX_CLASSES:,} classes are "
                "allowed; if it is a quantity use regression, or else merge the rare classes"
            )
        return cls(levels, given.dtype.name)

    def with_unweighted(self, labels: Iterable[Column]) -> Classes:
        """A class keeps its column of probabilities when all its rows weigh 0."""
        levels = self.levels
        for more in map(Levels.used_in, labels):
            levels = levels.merged(more) if more.is_text() == levels.is_text() else levels
        is_sound = len(levels) <= MAX_CLASSES and levels.values.dtype == self.levels.values.dtype
        return Classes(levels, self.dtype) if is_sound else self

    def __len__(self) -> int:
        return len(self.levels)

    def values(self) -> Array:
        return self.levels.values.astype(self.dtype)

    def encode(self, labels: Column, sources: Array | None) -> Array:
        codes = self.levels.encode(labels)
        if (codes < 0).any():
            first = labels.take(np.flatnonzero(codes < 0)[:1])
            value = Levels.used_in(first).values.tolist()[0]
            known = ", ".join(map(repr, self.levels.values[:10].tolist()))
            fix = f"{value!r} is not among the training classes ({known})"
            reject_rows(codes < 0, "y", "an unknown class", fix, sources)
        return codes.astype(np.float64)
