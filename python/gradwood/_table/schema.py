"""What a model knows of its table: the columns' names, kinds and categories."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._core import Kind
from gradwood._table.categories import Categories, check_is_unicode
from gradwood._table.column import Column, from_array
from gradwood._table.derived import Derived, as_free_text, texts_of
from gradwood._table.origin import Origin
from gradwood._table.source import Source, check_unique
from gradwood._table.spelling import find_names
from gradwood._threads import thread_count
from gradwood._types import Array
from gradwood._warn import warn

MAX_CATEGORIES = 16_000_000
_PLAIN = Origin()
_FEWEST_ROWS_TO_WARN_OF = 10
_EXTRAS = ("absent_is_missing", "was_sparse", "had_stored_nan", "is_imported", "rows")


@dataclass(frozen=True, eq=False)
class Schema:
    names: list[str]
    named: bool  # if not, the names are made up and columns match by position
    kinds: list[Kind]
    categories: dict[int, Categories]  # of each categorical feature
    missing: float
    absent_is_missing: bool = False  # of what a sparse table does not store, as in XGBoost
    origins: dict[int, Origin] = field(default_factory=dict)
    was_sparse: bool = False  # whether the training table was a sparse matrix
    had_stored_nan: bool = False  # and then, whether it had NaN among its entries
    is_imported: bool = False
    rows: int = 0  # of the training table, if that is known
    derived: tuple[Derived, ...] = ()
    ignored: frozenset[int] = frozenset()  # while trees grow, the dates that they see as missing

    @classmethod
    def infer(
        cls, source: Source, rows: Array | None, declared: Collection[int] | None, missing: float
    ) -> Schema:
        """From the given rows. `declared` columns are categories too; None allows no categories."""
        kinds = [Kind.NUMBER] * source.width
        categories, origins = {}, {}
        for position in range(source.width) if source.csr is None else declared or ():
            is_declared = declared is not None and position in declared
            if not is_declared and source.stored(position) is not None:
                continue
            column = source.column(position, as_category=is_declared)
            is_allowed = declared is not None or column.is_derived
            if is_declared or (column.kind is Kind.CATEGORY and is_allowed):
                kinds[position] = Kind.CATEGORY
                categories[position], origins[position] = _categories_of(column.take(rows), missing)
            elif column.kind is not Kind.CATEGORY:
                kinds[position] = column.kind
                origins[position] = Origin(column.notation) if column.notation else _PLAIN
        names = source.names or [f"x{position}" for position in range(source.width)]
        check_is_unicode(names)
        entries = None if source.csr is None else source.csr.data
        return cls(
            names,
            source.names is not None,
            kinds,
            categories,
            missing,
            origins={i: origin for i, origin in origins.items() if origin != _PLAIN},
            rows=source.rows if rows is None else len(rows),
            was_sparse=entries is not None,
            had_stored_nan=entries is not None and bool(np.any(entries != entries)),
        )

    @classmethod
    def of_model(cls, model: _core.Model, extras: dict[str, Any]) -> Schema:
        names, kinds, values = zip(*model.features, strict=True)
        categories = {
            i: Categories(list(values[i])) for i, kind in enumerate(kinds) if kind is Kind.CATEGORY
        }
        origins = {int(i): Origin.from_json(x) for i, x in extras.get("origins", {}).items()}
        rest: dict[str, Any] = extras | {"origins": origins}
        rest["derived"] = tuple(Derived(*each).coded_by(categories) for each in model.derived())
        return cls(list(names), model.named, list(kinds), categories, model.missing, **rest)

    def extras(self) -> dict[str, Any]:
        """The fields that the engine does not keep, for JSON."""
        origins = {i: x for i, each in sorted(self.origins.items()) if (x := each.as_json())}
        return {name: getattr(self, name) for name in _EXTRAS} | {"origins": origins}

    @cached_property
    def wide(self) -> Schema:
        """Of the table that the trees see, whose last columns are the derived features."""
        if not self.derived:
            return self
        names, kinds, categories = list(self.names), list(self.kinds), dict(self.categories)
        for each in self.derived:
            for what, count in each.features():
                if count:
                    categories[len(names)] = Categories(list(range(count)))
                first, *other = (self.names[source] for source in each.sources)
                name = " ".join([f"{first}: {what}", *other])
                names.append(f"{name} (derived)" if name in self.names else name)
                kinds.append(Kind.CATEGORY if count else Kind.NUMBER)
        return replace(self, names=names, kinds=kinds, categories=categories, derived=())

    def derived_features(self) -> Iterator[tuple[Derived, range]]:
        """With their positions in the wide schema."""
        end = len(self.names)
        for each in self.derived:
            yield each, range(end, end := end + len(each.features()))

    def narrowed(self, derived: tuple[Derived, ...]) -> Schema:
        """The schema that has these derived features, of which this one is the wide one."""
        if not derived and not self.ignored:
            return self
        width = len(self.names) - sum(len(each.features()) for each in derived)
        return replace(
            self,
            names=self.names[:width],
            kinds=self.kinds[:width],
            categories={i: each for i, each in self.categories.items() if i < width},
            origins={i: each for i, each in self.origins.items() if i < width},
            derived=tuple(each.as_served() for each in derived),
            ignored=frozenset(),
        )

    def origin(self, feature: int) -> Origin:
        return self.origins.get(feature, _PLAIN)

    def features(self) -> list[tuple[str, Kind, Sequence[Any]]]:
        values = {
            feature: categories.values.tolist() for feature, categories in self.categories.items()
        }
        return [(name, self.kinds[i], values.get(i, ())) for i, name in enumerate(self.names)]

    def category_counts(self) -> Array:
        """0 for an ordered feature, and at least 1 for a categorical one."""
        counts = np.zeros(len(self.names), dtype=np.uint32)
        for feature, categories in self.categories.items():
            if len(categories) > MAX_CATEGORIES:
                raise ValueError(
                    f"column {self.names[feature]!r} has {len(categories):,} categories, but at "
                    f"most {MAX_CATEGORIES:,} are allowed; drop it or merge its rare values"
                )
            counts[feature] = max(len(categories), 1)
        return counts

    def extended(self, source: Source, rows: Array | None, declared: Collection[int]) -> Schema:
        """With the categories that first appear in the given rows."""
        positions = self.locate(source)
        for feature, position in enumerate(positions):
            if position in declared and feature not in self.categories:
                raise ValueError(
                    f"categorical lists {source.describe(position)}, but init_model takes it as "
                    "ordered; leave it out, or train anew"
                )
        categories, origins = {}, dict(self.origins)
        for feature, known in self.categories.items():
            column = self._read(source, positions[feature], feature).take(rows)
            seen, origin = _categories_of(column, self.missing)
            new = Categories(seen.values[known.match(seen.values) < 0].tolist())
            categories[feature] = (
                known.merged(new) if len(new) and len(known) else max(known, new, key=len)
            )
            origins[feature] = self.origin(feature).merged(known, origin, seen)
        return replace(
            self,
            categories=categories,
            origins=origins,
            rows=source.rows if rows is None else len(rows),
        )

    def widened(
        self, source: Source, positions: Sequence[int], folds: Array | None, threads: int
    ) -> Source:
        """Its columns, which lie at those positions, and then the derived features."""
        read = {
            feature: self._read(source, positions[feature], feature)
            for feature, kind in enumerate(self.kinds)
            if kind in (Kind.DATE, Kind.TEXT)
        }
        paired = {feature for x in self.derived if x.is_pair for feature in x.sources}
        operands = read | {x: self._operand(source, positions[x], x) for x in paired}
        added = [
            column
            for x in self.derived
            for column in x.columns(operands, source.describe(positions[x.source]), folds, threads)
        ]
        names = None if source.names is None else self.wide.names
        return source.rearranged(positions, read | dict(enumerate(added, len(positions))), names)

    def _operand(self, source: Source, position: int, feature: int) -> Column:
        """A column of a pair: categories, or numbers with NaN for the missing ones."""
        if feature in self.categories:
            return self._read(source, position, feature)
        numbers, missing = self._encoded(source, position, feature)
        return Column(Kind.NUMBER, np.where(numbers == missing, np.nan, numbers.astype(np.float64)))

    def identifying(self, source: Source, width: int) -> _core.Table:
        """Its first so many columns, with a hash for free text, to tell equal rows from others."""
        if width == len(self.names) and Kind.TEXT not in self.kinds:
            return self.encode(source)
        own = replace(self, ignored=frozenset())
        columns = [
            (_core.text_hashes(*texts_of(self._read(source, position, feature))), np.nan)
            if self.kinds[feature] is Kind.TEXT
            else own._encoded(source, position, feature)
            for feature, position in enumerate(self.locate(source)[:width])
        ]
        return _core.Table.dense(source.rows, columns)

    def encode(self, source: Source, n_jobs: int | None = None) -> _core.Table:
        """Its columns in this order, with categories as codes, and then the derived features."""
        positions = self.locate(source)
        if self.derived:
            return self.wide.encode(self.widened(source, positions, None, thread_count(n_jobs)))
        if source.csr is not None:
            return self._encode_sparse(source)
        if (
            isinstance(positions, range)
            and _is_plain_matrix(source.table)
            and source.table.shape[1] == source.width  # and so nothing is derived
            and self._has_only_numbers
        ):
            return _core.Table.matrix(source.table, self._missing_in(source.table))
        if source.is_sparse_frame:
            return self._encode_sparse_frame(source, positions)
        columns = [self._encoded(source, place, feature) for feature, place in enumerate(positions)]
        return _core.Table.dense(source.rows, columns)

    def _encoded(self, source: Source, position: int, feature: int) -> tuple[Array, float]:
        """A column's numbers or codes, and the one that stands for a missing value."""
        column, origin = self._read(source, position, feature), self.origin(feature)
        if (categories := self.categories.get(feature)) is not None:
            codes = categories.encode(column, follows_order=bool(origin.order))
            # An identifier's values are rightly new.
            is_identifier = origin.is_partial or 0 < self.rows < 2 * len(categories)
            if len(categories) and not is_identifier:
                _warn_if_mostly_unknown(
                    codes, column, categories, source.describe(position), self.missing
                )
            return codes, -1.0
        if column.is_text() or feature in self.ignored:  # free text, or only missing values
            return np.full(source.rows, np.nan, np.float32), np.nan
        numbers = column.as_numbers()
        is_users = self.kinds[feature] is Kind.NUMBER and not column.is_derived
        return numbers, self._missing_in(numbers) if is_users else np.nan

    def _encode_sparse_frame(self, source: Source, positions: Sequence[int]) -> _core.Table:
        from scipy import sparse

        rows, values, absent = [], [], []
        for feature, position in enumerate(positions):
            stored = source.stored(position)
            if stored is not None and self.kinds[feature] is Kind.NUMBER:
                (own, cells), missing = stored, self._missing_in(stored[1])
            else:
                cells, missing = self._encoded(source, position, feature)
                own, cells = np.arange(source.rows), np.append(cells, np.nan)
            cells = np.where(cells == missing, np.nan, cells.astype(np.float64))
            # The engine takes no other absent number than 0, so other fill values are stored.
            if cells[-1] != 0 and not np.isnan(cells[-1]):
                whole = np.full(source.rows + 1, cells[-1])
                whole[own], whole[-1] = cells[:-1], np.nan
                own, cells = np.arange(source.rows), whole
            rows.append(own)
            values.append(cells[:-1])
            absent.append(cells[-1])
        starts, shape = np.cumsum([0, *map(len, rows)]), (source.rows, len(positions))
        csr = sparse.csc_matrix(
            (np.concatenate(values), np.concatenate(rows), starts), shape
        ).tocsr()
        return _core.Table.sparse(csr.indptr, csr.indices, csr.data, np.nan, np.array(absent))

    @cached_property
    def _has_only_numbers(self) -> bool:
        return set(self.kinds) == {Kind.NUMBER}

    def _encode_sparse(self, source: Source) -> _core.Table:
        csr = source.csr
        values = np.ascontiguousarray(source.read(csr.data, "X").values)
        missing = self._missing_in(values)
        absent = np.full(source.width, np.nan if missing == 0 or self.absent_is_missing else 0.0)
        if self.categories:
            values = np.where(values == missing, np.nan, values.astype(np.float64))
            missing = np.nan
        for feature, categories in self.categories.items():
            self._read(source, feature, feature)
            entries = np.flatnonzero(csr.indices == feature)
            cells = np.append(csr.data[entries], np.zeros(1, csr.dtype))
            codes = categories.encode(from_array(cells, "X", as_category=True))
            coded = np.where(codes < 0, np.nan, codes)
            values[entries] = coded[:-1]
            absent[feature] = np.nan if self.absent_is_missing else coded[-1]
        return _core.Table.sparse(csr.indptr, csr.indices, values, missing, absent)

    def _missing_in(self, numbers: Array) -> float:
        """`missing` as the column would store it: -999.9 is another number in float32."""
        if numbers.dtype.kind != "f" or not abs(self.missing) <= float(np.finfo(numbers.dtype).max):
            return self.missing
        return float(numbers.dtype.type(self.missing))

    def locate(self, source: Source) -> list[int] | range:
        if not self.named or source.names is None:
            if source.width != len(self.names):
                raise ValueError(
                    f"X has {source.width} features, but Gradwood is expecting "
                    f"{len(self.names)} features as input, in the order of training"
                )
            check_unique(source.names or [])
            return range(source.width)
        wanted = set(self.names)
        check_unique([name for name in source.names if name in wanted])
        positions = find_names(self.names, source.names)
        if absent := [name for name, place in zip(self.names, positions, strict=True) if place < 0]:
            shown = ", ".join(map(repr, absent[:10])) + (", ..." if len(absent) > 10 else "")
            raise ValueError(f"X lacks {len(absent)} of the model's columns: {shown}")
        return positions

    def _read(self, source: Source, position: int, feature: int) -> Column:
        kind, origin = self.kinds[feature], self.origin(feature)
        categories = self.categories.get(feature)
        if kind is Kind.TEXT:
            return as_free_text(source.as_given(position, as_category=True))
        is_category = categories is not None or origin.is_coded
        column = source.column(position, as_category=is_category, kind=kind, usual=origin.notation)
        if self.is_imported:
            column = _as_its_library_reads(column, origin, kind, source, position)
        if categories is not None:
            wanted = "text" if categories.is_text() else "numbers"
            fits = len(categories) == 0 or column.is_text() == categories.is_text()
            if not fits and column.kind in (Kind.NUMBER, Kind.CATEGORY):
                fits = categories.has_numbers() and Categories.used_in(column).has_numbers()
        else:
            wanted = f"{kind.name.lower()}s"
            fits = not column.is_text() and column.kind in (kind, Kind.CATEGORY)
        if not fits and not column.is_missing().all():
            found = "text" if column.is_text() else "numbers"
            if column.kind in (Kind.DATE, Kind.DURATION):
                found = f"{column.kind.name.lower()}s"
            raise ValueError(
                f"{source.describe(position)} holds {found}, but the model takes {wanted} "
                "there; convert it"
            )
        return column


def _categories_of(column: Column, missing: float) -> tuple[Categories, Origin]:
    """An ordered column keeps the categories that no row has, since their neighbours speak."""
    if column.is_derived and column.categories is not None:
        return Categories(column.categories.tolist()), _PLAIN
    used = Categories.used_in(column, missing)
    origin = Origin.of(column, used)
    has_more = origin.order and origin.unused
    return used.merged(Categories(origin.unused)) if has_more else used, origin


def _as_its_library_reads(
    column: Column, origin: Origin, kind: Kind, source: Source, position: int
) -> Column:
    name = source.describe(position)
    if origin.is_coded and column.dtype is not None:
        return Column(Kind.NUMBER, np.where(column.is_missing(), np.nan, column.values))
    if origin.is_coded and column.is_text():
        return source.column(position, as_category=False, kind=Kind.NUMBER)
    is_array = source.names is None and column.dtype is None
    if origin.needs_frame and is_array and not column.is_text():
        raise ValueError(
            f"{name} holds numbers that the model's library would take for codes of categories; "
            "pass a data frame with the categories themselves"
        )
    if kind is Kind.NUMBER and column.dtype is not None:
        raise ValueError(
            f"{name} holds categories, but the imported model lists none for it; convert it to the "
            "numbers that its library saw, which for an ordered category are its codes"
        )
    return column


def _warn_if_mostly_unknown(
    codes: Array, column: Column, categories: Categories, name: str, missing: float
) -> None:
    if (negatives := int(np.count_nonzero(codes < 0))) < _FEWEST_ROWS_TO_WARN_OF:
        return
    is_unknown = (codes < 0) & ~column.is_missing()
    if not column.is_text():
        is_unknown &= column.as_numbers() != missing
    unknown = np.flatnonzero(is_unknown)
    if len(unknown) >= max(_FEWEST_ROWS_TO_WARN_OF, len(codes) - negatives + 1):
        [example] = Categories.used_in(column.take(unknown[:1])).values.tolist()
        warn(
            f"most values of {name} are unknown to the model, and count as missing: for example "
            f"{example!r}, where training had {categories.values[:1].tolist()[0]!r}"
        )


def _is_plain_matrix(X: Any) -> bool:
    return type(X) is np.ndarray and X.dtype in (np.float32, np.float64)
