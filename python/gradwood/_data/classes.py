"""The classes of a classifier, which are returned as they were given."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gradwood._data.per_row import reject_rows
from gradwood._table.categories import Categories
from gradwood._table.column import Column
from gradwood._types import Array

MAX_CLASSES = 10_000


@dataclass(frozen=True)
class Classes:
    categories: Categories
    dtype: str

    @classmethod
    def of(cls, labels: Column) -> Classes:
        given = labels.values if labels.categories is None else labels.categories
        categories = Categories.used_in(labels)
        if len(categories) > MAX_CLASSES:
            raise ValueError(
                f"y has {len(categories):,} different values, but at most {MAX_CLASSES:,} classes "
                "are allowed; if it is a quantity use regression, or else merge the rare classes"
            )
        return cls(categories, given.dtype.name)

    def with_unweighted(self, labels: Iterable[Column]) -> Classes:
        """A class keeps its column of probabilities when all its rows weigh 0."""
        categories = self.categories
        for more in map(Categories.used_in, labels):
            if more.is_text() == categories.is_text():
                categories = categories.merged(more)
        is_sound = (
            len(categories) <= MAX_CLASSES
            and categories.values.dtype == self.categories.values.dtype
        )
        return Classes(categories, self.dtype) if is_sound else self

    def __len__(self) -> int:
        return len(self.categories)

    def values(self) -> Array:
        return self.categories.values.astype(self.dtype)

    def encode(self, labels: Column, sources: Array | None) -> Array:
        codes = self.categories.encode(labels)
        if (codes < 0).any():
            first = labels.take(np.flatnonzero(codes < 0)[:1])
            value = Categories.used_in(first).values.tolist()[0]
            known = ", ".join(map(repr, self.categories.values[:10].tolist()))
            fix = f"{value!r} is not among the training classes ({known})"
            reject_rows(codes < 0, "y", "an unknown class", fix, sources)
        return codes.astype(np.float64)
