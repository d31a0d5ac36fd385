"""The distinct values of a category or of the classes, which are always matched by value."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from gradwood._table.column import Column, as_texts
from gradwood._table.spelling import by_spelling, is_number, spelling
from gradwood._types import Array


class Categories:
    """Ascending integers, floats or text. A value's code is its position."""

    def __init__(self, values: list[Any]) -> None:
        is_text = bool(values) and isinstance(values[0], str)
        self.values: Array = np.array(values, dtype=object if is_text else None)

    @classmethod
    def used_in(cls, column: Column, missing: float = np.nan) -> Categories:
        codes, categories = column.as_codes()
        is_used = np.zeros(len(categories) + 1, dtype=bool)
        is_used[codes] = True
        used = categories[is_used[:-1]]
        if column.is_text():
            check_is_unicode(used)
            return cls(sorted(set(used.tolist())))
        return cls(_simplest(np.unique(used[used != missing])).tolist())

    def __len__(self) -> int:
        return len(self.values)

    def is_text(self) -> bool:
        return self.values.dtype == object

    def hashes(self) -> Array:
        """Of each value, whatever the others are."""
        texts = (str(value).removesuffix(".0") for value in self.values.tolist())
        return np.array([zlib.crc32(text.encode()) for text in texts], dtype=np.uint64)

    def merged(self, other: Categories) -> Categories:
        if self.is_text() or other.is_text():
            return Categories(
                sorted({*as_texts(self.values.tolist()), *as_texts(other.values.tolist())})
            )
        return Categories(_simplest(np.union1d(self.values, other.values)).tolist())

    def encode(self, column: Column, *, follows_order: bool = False) -> Array:
        """Each row's code, or -1 for a missing value or a value that is not among these.

        With `follows_order`, such a value of an ordered column gets its nearest neighbour's."""
        codes, categories = column.as_codes()
        compact = np.min_scalar_type(-len(self) - 1)
        places = self.match(categories)
        if follows_order and column.is_ordered and (places >= 0).any():
            places = places[nearest_known(places >= 0)]
        encoded: Array = np.append(places, -1).astype(compact).take(codes)
        return encoded

    def match(self, values: Array) -> Array:
        """As `find`, but a value may be spelt another way, if only one of these fits it."""
        codes = self.find(values)
        if len(self) and (self.is_text() or values.dtype == object):
            for place in np.flatnonzero(codes < 0).tolist():
                codes[place] = self._spellings.get(spelling(values[place]), -1)
        return codes

    def has_numbers(self) -> bool:
        return not self.is_text() or any(map(is_number, self.values[:: 1 + len(self) // 1000]))

    def find(self, values: Array) -> Array:
        if self.is_text() and values.dtype != object:
            values = as_texts(values.tolist())
        if len(self) == 0 or self.is_text() != (values.dtype == object):
            return np.full(len(values), -1)
        if self.is_text():
            return np.array([self._codes.get(text, -1) for text in values.tolist()], dtype=np.intp)
        values = _simplest(values)
        codes = _search(self.values, values)
        if self.values.dtype.kind == "f":  # 0.1 is one category, whichever side was float32
            codes = np.where(codes < 0, _search(self.values, _as_float32(values)), codes)
            codes = np.where(codes < 0, _search(_as_float32(self.values), values), codes)
        return codes

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(self.values.tolist())}

    @cached_property
    def _spellings(self) -> dict[str, int]:
        return by_spelling(self.values.tolist())


def nearest_known(is_known: Array) -> Array:
    """For each position, the nearest one that is known; the lower, of two."""
    known = np.flatnonzero(is_known)
    nearest: Array = known[np.searchsorted((known[1:] + known[:-1]) / 2, np.arange(len(is_known)))]
    return nearest


def check_is_unicode(texts: Iterable[str]) -> None:
    """Raises now for what could not be saved after training."""
    try:
        "".join(texts).encode()
    except UnicodeEncodeError as error:
        near = error.object[max(error.start - 10, 0) : error.end + 10]
        raise ValueError(
            f"the text {near!a} is not valid Unicode; read its file with the right encoding"
        ) from None


def _search(ascending: Array, values: Array) -> Array:
    places = np.searchsorted(ascending, values).clip(max=len(ascending) - 1)
    return np.where(ascending[places] == values, places, -1)


def _as_float32(numbers: Array) -> Array:
    with np.errstate(over="ignore"):
        return numbers.astype(np.float32)


def _simplest(numbers: Array) -> Array:
    """As int64 if that loses nothing, so that 10 and 10.0 are one value, and as float64 if not."""
    if numbers.dtype.kind != "f":
        return numbers.astype(np.int64)
    floats = numbers.astype(np.float64)
    is_whole = np.all((floats == np.trunc(floats)) & (np.abs(floats) < 2.0**63))
    return floats.astype(np.int64) if is_whole else floats
