"""One column of any origin, as numbers or as codes of categories."""

from __future__ import annotations

import datetime as dt
import decimal
import numbers
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gradwood._core import Kind
from gradwood._table.notation import Notation
from gradwood._table.zones import Zone, zone_of
from gradwood._types import Array


@dataclass(frozen=True)
class Column:
    """Numbers, with NaN if missing. Or with `categories`, positions among those, and -1 if missing.

    Dates and durations are seconds. Categories are numbers or text, in any order, and maybe unused.
    """

    kind: Kind
    values: Array
    categories: Array | None = None
    notation: Notation | None = None  # once its text has been judged; see text.py
    dtype: str | None = None  # of the categories, if the column's own type declares them
    is_ordered: bool = False  # whether it also declares their order, which `categories` then has
    zone: Zone = None  # of dates, whose values are in UTC all the same
    is_derived: bool = False  # and so has no `missing=`, and keeps all its categories in any rows

    def is_missing(self) -> Array:
        return np.isnan(self.values) if self.categories is None else self.values < 0

    def is_text(self) -> bool:
        return self.categories is not None and self.categories.dtype == object

    def take(self, rows: Array | slice | None) -> Column:
        return self if rows is None else replace(self, values=self.values[rows])

    def as_codes(self) -> tuple[Array, Array]:
        """The codes and categories, also of a column of numbers."""
        if self.categories is not None:
            return self.values, self.categories
        if (few := self.as_few_codes()) is not None:
            return few
        categories, codes = np.unique(self.values, return_inverse=True)
        return np.where(np.isnan(self.values), -1, codes), categories[~np.isnan(categories)]

    def as_few_codes(self) -> tuple[Array, Array] | None:
        """The same without sorting, and in a byte a row, for small whole numbers."""
        values = self.values
        if not values.size or not -1 <= values.min() <= values.max() < 100:
            return None
        codes = values.astype(np.int8)
        if not np.array_equal(codes, values):
            return None
        low = codes.min()
        return codes - low, np.arange(low, codes.max() + 1).astype(values.dtype)

    def as_numbers(self) -> Array:
        """The values, also of categories, which must not be text."""
        if self.categories is None:
            return self.values
        numbers: Array = np.append(self.categories.astype(np.float64), np.nan)[self.values]
        return numbers


def from_array(array: Array, name: str, *, as_category: bool = False) -> Column:
    """Reads a one-dimensional array. Plain numbers are not copied."""
    if isinstance(array, np.ma.MaskedArray):
        column = from_array(array.data, name, as_category=as_category)
        if as_category and column.kind is Kind.NUMBER:
            column = Column(Kind.CATEGORY, *column.as_codes())
        blank = np.nan if column.categories is None else -1
        return Column(column.kind, np.where(array.mask, blank, column.values), column.categories)
    kind = array.dtype.kind
    is_huge = kind == "u" and array.itemsize == 8 and as_category and array.max(initial=0) >= 2**63
    if is_huge or (as_category and kind == "f" and array.itemsize > 8):
        distinct, codes = np.unique(array, return_inverse=True)
        return from_distinct(codes, distinct.tolist(), name, as_category=True)
    if kind in "biuf":
        is_readable = array.dtype.isnative and array.itemsize <= 8
        plain = np.float64 if kind == "f" and array.itemsize > 8 else array.dtype.newbyteorder("=")
        return Column(Kind.NUMBER, array if is_readable else array.astype(plain))
    if kind in "Mm":
        return Column(Kind.DATE if kind == "M" else Kind.DURATION, _seconds(array))
    if kind == "c":
        raise ValueError(f"Complex data not supported: split {name} into two real columns")
    return from_objects(array.tolist(), name, as_category=as_category)


def from_objects(cells: Iterable[Any], name: str, *, as_category: bool) -> Column:
    """Reads Python objects, one a row."""
    places: dict[Any, int] = {}
    try:
        codes = np.fromiter((places.setdefault(cell, len(places)) for cell in cells), np.int32)
    except TypeError as error:
        raise nested_cells(name) from error
    return from_distinct(codes, list(places), name, as_category=as_category)


def from_distinct(codes: Array, cells: list[Any], name: str, *, as_category: bool) -> Column:
    """Reads positions among distinct Python objects, whose types decide the column's kind."""
    if set(map(type, cells)) == {str}:
        return Column(Kind.CATEGORY, codes, np.array(cells, dtype=object))
    is_present = np.array([not _is_missing(cell) for cell in cells] + [False])
    codes = np.where(is_present, np.cumsum(is_present) - 1, -1)[codes]
    cells = [cell for cell, present in zip(cells, is_present, strict=False) if present]

    examples = {_kind_of(cell): cell for cell in reversed(cells)}
    if not as_category and (len(examples) > 1 or None in examples):
        shown = " and ".join(f"{cell!r} ({type(cell).__name__})" for cell in examples.values())
        raise ValueError(
            f"{name} holds {shown}, but a column must be all numbers, text, dates or durations; "
            "convert it, or list it in `categorical` to read every cell as text"
        )
    kind = next(iter(examples), Kind.NUMBER) if len(examples) <= 1 else None
    is_inexact = as_category and kind is Kind.NUMBER and not _fit_one_dtype(cells)
    if kind is None or kind is Kind.CATEGORY or is_inexact:
        return Column(Kind.CATEGORY, codes, as_texts(cells))
    coded = Column(Kind.CATEGORY, codes, to_numbers(cells, kind))
    zone = zone_of(cells) if kind is Kind.DATE else None
    return coded if as_category else Column(kind, coded.as_numbers(), zone=zone)


def as_texts(cells: Iterable[Any]) -> Array:
    return np.array(list(map(_to_text, cells)), dtype=object)


def nested_cells(name: str) -> TypeError:
    return TypeError(f"{name} holds lists or records, but each cell must be one value; flatten it")


def _to_text(cell: Any) -> str:
    if isinstance(cell, float | np.floating | decimal.Decimal) and _is_whole(cell):
        return str(int(cell))
    return cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else str(cell)


def _is_whole(number: Any) -> bool:
    return bool(abs(number) < 1e300 and number == int(number))


def _are_int64(cells: list[Any]) -> bool:
    return all(_is_whole(cell) and -(2**63) <= int(cell) < 2**63 for cell in cells)


def _fit_one_dtype(cells: list[Any]) -> bool:
    """Identifiers that neither int64 nor float64 can hold are kept as their digits."""
    return _are_int64(cells) or all(
        isinstance(cell, float) or (abs(cell) < 2**53 and len(str(cell)) <= 17) for cell in cells
    )


def _is_missing(cell: Any) -> bool:
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def _kind_of(cell: Any) -> Kind | None:
    if isinstance(cell, str | bytes):
        return Kind.CATEGORY
    if isinstance(cell, dt.date | np.datetime64):
        return Kind.DATE
    if isinstance(cell, dt.timedelta | dt.time | np.timedelta64):
        return Kind.DURATION
    is_number = isinstance(cell, numbers.Number | np.bool_) and not isinstance(cell, complex)
    return Kind.NUMBER if is_number else None


def to_numbers(cells: list[Any], kind: Kind) -> Array:
    if kind is Kind.NUMBER:
        array = np.array(cells)
        if array.dtype.kind in "biu" or (array.dtype.kind == "f" and np.all(abs(array) < 2**53)):
            return array
        return np.array(list(map(int, cells))) if _are_int64(cells) else array.astype(np.float64)
    unit = "datetime64[us]" if kind is Kind.DATE else "timedelta64[us]"
    return _seconds(np.array([_without_zone(cell) for cell in cells], dtype=unit))


def _without_zone(cell: Any) -> Any:
    """A date in UTC, or a time of day as the duration since midnight."""
    if isinstance(cell, dt.time):
        return dt.datetime.combine(dt.date.min, cell, tzinfo=None) - dt.datetime.min
    if isinstance(cell, dt.datetime) and cell.tzinfo is not None:
        return cell.astimezone(dt.UTC).replace(tzinfo=None)
    return cell


def _seconds(times: Array) -> Array:
    """Whole seconds and the rest are converted apart, so that the array's unit does not matter."""
    second = np.timedelta64(1, "s")
    whole = times.astype(f"{times.dtype.kind}8[s]")
    rest = (times.astype(np.result_type(times, whole)) - whole) / second
    seconds: Array = whole.astype(np.int64) + rest
    return seconds
