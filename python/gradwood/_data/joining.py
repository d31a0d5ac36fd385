"""The parts of a table, and how they are made one."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gradwood._core import Kind
from gradwood._data.per_row import possible_classes
from gradwood._data.rows import Categorical, Rows
from gradwood._table.column import Column, as_texts
from gradwood._table.notation import Notation
from gradwood._table.source import Columns, Source, open_table, read_vector
from gradwood._table.zones import joined_zone
from gradwood._types import Array

_TRAITS: dict[str, Callable[[Rows], object]] = {
    "columns, in the same order": lambda data: data.source.names or data.source.width,
    "form, sparse or dense": lambda data: (data.source.csr is None, data.source.is_sparse_frame),
    "categorical= and missing=": lambda data: (data.declared, str(data.missing)),
}


@dataclass(frozen=True)
class PerRow:
    """What a dataset has of each row besides its features."""

    labels: Column
    weights: Array | None
    offsets: Array | None
    groups: Column | None

    @classmethod
    def of(cls, data: Rows) -> PerRow:
        return cls(data.labels, data.weights, data.offsets, data.groups)

    @classmethod
    def joined(cls, parts: Sequence[PerRow]) -> PerRow:
        def each(field: str) -> list[Any]:
            present = [value for part in parts if (value := getattr(part, field)) is not None]
            if 0 < len(present) < len(parts):
                raise ValueError(f"only some parts of the table have {field}; give them to all")
            return present

        weights, offsets, groups = each("weights"), each("offsets"), each("groups")
        if len({part.labels.values.shape[1:] for part in parts}) > 1:
            raise ValueError("y must have equally many columns in every part of the table")
        return cls(
            join_columns(each("labels"), "y"),
            np.concatenate(weights) if weights else None,
            np.concatenate(offsets) if offsets else None,
            join_columns(groups, "group", as_category=True) if groups else None,
        )

    def has_at(self, first: int, part: PerRow) -> bool:
        """Whether its rows from `first` on are those of the part."""
        rows = slice(first, first + len(part.labels.values))
        pairs = zip(vars(self).values(), vars(part).values(), strict=True)
        return all(
            _are_equal(_cells(own, rows), _cells(theirs, slice(None))) for own, theirs in pairs
        )

    def put_in(self, data: Rows) -> None:
        data.labels, data.weights = self.labels, self.weights
        data.offsets, data.groups = self.offsets, self.groups


@dataclass(frozen=True)
class NoRows:
    """A part in which no row counts, though its classes do."""

    unweighted_labels: tuple[Column, ...] = ()


def open_part(
    X: Any, y: Any, weight: Any, group: Any, offset: Any, categorical: Categorical, missing: float
) -> Rows | NoRows:
    if (rows := (source := open_table(X)).rows) == 0:
        return NoRows()
    if weight is not None and not read_vector(weight, "weight", rows).as_numbers().any():
        return NoRows(possible_classes(y, np.ones(rows, bool)))
    return Rows(source, y, weight, group, offset, categorical, missing)


@contextmanager
def naming_part(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"in {name}: {error}") from None


def _cells(field: Column | Array | None, rows: slice) -> Any:
    if not isinstance(field, Column):
        return None if field is None else field[rows]
    return field.values[rows] if field.categories is None else field.categories[field.values[rows]]


def _are_equal(own: Array | None, theirs: Array | None) -> bool:
    if own is not None and theirs is not None and own.dtype == object != theirs.dtype:
        theirs = as_texts(theirs.tolist())
    return np.array_equal(own, theirs)  # type: ignore[arg-type]


def join_columns(parts: Sequence[Column], name: str, *, as_category: bool = False) -> Column:
    """A part of only missing values fits any other, and numeric categories fit their digits."""
    if len(parts) == 1:
        return parts[0]
    if parts[0].is_derived:
        return replace(parts[0], values=np.concatenate([part.values for part in parts]))
    filled = [part for part in parts if not part.is_missing().all()] or parts[:1]
    first, notation = filled[0], _joined_notation(filled, name)
    texts = [part for part in filled if part.is_text()]
    is_text, is_mixed = bool(texts), 0 < len(texts) < len(filled)
    if len({part.kind in (Kind.DATE, Kind.DURATION) for part in filled}) > 1 or (
        is_mixed and not as_category and any(part.categories is None for part in filled)
    ):
        raise unlike(name)
    if all(part.categories is None for part in filled):
        numbers = [
            part.values
            if part.categories is None
            else np.full(len(part.values), np.nan, np.float32)
            for part in parts
        ]
        zone = joined_zone(part.zone for part in filled)
        return Column(first.kind, np.concatenate(numbers), notation=notation, zone=zone)
    if first.is_ordered and all(np.array_equal(x.categories, first.categories) for x in parts):  # type: ignore[arg-type]
        return replace(first, values=np.concatenate([part.values for part in parts]))
    coded = [
        (np.full(len(part.values), -1), np.zeros(0)) if part.is_missing().all() else part.as_codes()
        for part in parts
    ]
    if is_text:
        coded = [
            (codes, own if own.dtype == object else as_texts(own.tolist())) for codes, own in coded
        ]
    categories = np.unique(np.concatenate([own for _, own in coded if len(own)] or [np.zeros(0)]))
    compact = np.min_scalar_type(-len(categories) - 1)
    places = (np.append(np.searchsorted(categories, own), -1).astype(compact) for _, own in coded)
    codes = [place[own] for place, (own, _) in zip(places, coded, strict=True)]
    kind = Kind.TEXT if first.kind is Kind.TEXT else Kind.CATEGORY
    return Column(kind, np.concatenate(codes), categories, notation, first.dtype)


def _joined_notation(parts: Sequence[Column], name: str) -> Notation | None:
    joined = None
    for notation in filter(None, (part.notation for part in parts)):
        if joined and joined.contradicts(notation):
            raise unlike(name)
        joined = notation.filled_from(joined or notation)
    return joined


def unlike(name: str) -> ValueError:
    return ValueError(
        f"{name} is of another type or notation in some parts of the table; give it one in all, "
        "or list it in `categorical`"
    )


def detached(data: Rows) -> Rows:
    """With a copy of its own rows' features, and no hold on X."""
    source, rows = data.source, np.arange(len(data)) if data.row_ids is None else data.row_ids
    part = copy.copy(data)
    part.forget()
    if source.csr is not None:
        part.source = open_table(source.csr[rows])
    elif source.is_sparse_frame:
        part.source = open_table(source.table.iloc[rows])
    else:
        declared = data.declared or ()
        columns = (source.column(i, as_category=i in declared) for i in range(source.width))
        part.source = Columns([column.take(rows) for column in columns], source.names).source()
    part.row_ids = None
    return part


def join(parts: Sequence[Rows]) -> Rows:
    """One dataset of parts that are detached."""
    for part in parts:
        check_alike(parts[0], part)
    whole = copy.copy(parts[0])
    whole.forget()
    whole.source = _join_sources([part.source for part in parts], whole.declared or ())
    PerRow.joined(list(map(PerRow.of, parts))).put_in(whole)
    whole.unweighted_labels = tuple(x for part in parts for x in part.unweighted_labels)
    return whole


def check_alike(first: Rows, other: Rows) -> None:
    for what, trait in _TRAITS.items():
        if trait(first) != trait(other):
            raise ValueError(f"the parts of the table must all have the same {what}")


def _join_sources(sources: Sequence[Source], declared: Collection[int]) -> Source:
    first = sources[0]
    if first.csr is not None:
        from scipy import sparse

        return open_table(sparse.vstack([source.csr for source in sources], format="csr"))
    if first.is_sparse_frame:
        return open_table(sys.modules["pandas"].concat([source.table for source in sources]))
    columns = [
        join_columns(
            [source.fetch(i) for source in sources], first.describe(i), as_category=i in declared
        )
        for i in range(first.width)
    ]
    return Columns(columns, first.names).source()
