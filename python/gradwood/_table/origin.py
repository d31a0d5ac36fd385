"""How a training column was given, beyond its kind and the categories that its rows have."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from gradwood._table.categories import Categories, nearest_known
from gradwood._table.column import Column
from gradwood._table.notation import Notation
from gradwood._types import Array


@dataclass(frozen=True)
class Origin:
    notation: Notation = field(default_factory=Notation)
    dtype: str | None = None  # of the categories, if the column's own type declared them
    # All of those, if it ordered them, and those that no row had.
    order: list[str] | list[float] = field(default_factory=list)
    unused: list[str] | list[float] = field(default_factory=list)
    is_partial: bool = False  # whether the model has dropped some that it does not need
    # Of an imported model. Its library knew only the column's codes, or else takes an array's
    # numbers for codes that are not the categories themselves.
    is_coded: bool = False
    needs_frame: bool = False

    @classmethod
    def of(cls, column: Column, used: Categories) -> Origin:
        if column.dtype is None or column.categories is None:
            return cls()
        if len(used) == len(column.categories) and not column.is_ordered:
            return cls(dtype=column.dtype)
        declared = Categories.used_in(replace(column, values=np.arange(len(column.categories))))
        order = (
            declared.values[declared.find(column.categories)] if column.is_ordered else np.zeros(0)
        )
        unused = declared.values[used.find(declared.values) < 0]
        return cls(dtype=column.dtype, order=order.tolist(), unused=unused.tolist())

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Origin:
        return replace(cls(**stored), notation=Notation(**stored.get("notation", {})))

    def as_json(self) -> dict[str, Any]:
        fields = vars(self) | {"notation": {k: v for k, v in asdict(self.notation).items() if v}}
        return {name: value for name, value in fields.items() if value}

    def merged(self, own: Categories | None, other: Origin, theirs: Categories | None) -> Origin:
        """With that of more rows. Each side's categories are beside it."""
        unused: set[Any] = {*self.unused, *other.unused}
        for origin, categories in ((self, own), (other, theirs)):
            if unused and categories:
                unused -= set(categories.values.tolist()) - set(origin.unused)
        return replace(
            self,
            notation=self.notation.filled_from(other.notation),
            dtype=self.dtype or other.dtype,
            order=max(self.order, other.order, key=len),
            unused=sorted(unused, key=str),
        )

    def leaders(self, categories: Categories) -> Array | None:
        """For each code, the one to follow: an ordered category without rows has a neighbour's."""
        if not self.order or not self.unused:
            return None
        unused, codes = set(self.unused), categories.match(Categories(self.order).values)
        is_used = np.array([value not in unused for value in self.order])[codes >= 0]
        leaders, codes = np.arange(len(categories)), codes[codes >= 0]
        if is_used.any():
            leaders[codes] = codes[nearest_known(is_used)]
        return leaders
