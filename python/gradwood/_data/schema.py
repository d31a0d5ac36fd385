"""What a model knows of its table: the columns' names, kinds and categories."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._core import Kind
from gradwood._data.column import Array, Column
from gradwood._data.doubtful_text import warn_of_respelling, warn_of_unparsed
from gradwood._data.levels import Levels, check_is_unicode
from gradwood._data.source import Source, check_unique

MAX_LEVELS = 16_000_000


@dataclass(frozen=True, eq=False)
class Schema:
    names: list[str]
    named: bool  # if not, the names are made up and columns match by position
    kinds: list[Kind]
    levels: dict[int, Levels]  # of each categorical feature
    missing: float
    absent_is_gap: bool = False  # for the entries that a sparse table does not store, as in XGBoost

    @classmethod
    def infer(
        cls, source: Source, rows: Array | None, declared: Collection[int] | None, missing: float
    ) -> Schema:
        """From the given rows. `declared` columns are categories too; None allows no categories."""
        kinds = [Kind.NUMBER] * source.width
        levels = {}
        for position in range(source.width) if source.csr is None else declared or ():
            is_declared = declared is not None and position in declared
            column = source.column(position, as_category=is_declared)
            if is_declared or (column.kind is Kind.CATEGORY and declared is not None):
                kinds[position] = Kind.CATEGORY
                levels[position] = Levels.used_in(column.take(rows), missing)
                if levels[position].is_text() and not is_declared:
                    warn_of_unparsed(levels[position].values, source.describe(position))
            elif column.kind is not Kind.CATEGORY:
                kinds[position] = column.kind
        names = source.names or [f"x{position}" for position in range(source.width)]
        check_is_unicode(names)
        return cls(names, source.names is not None, kinds, levels, missing)

    @classmethod
    def of_model(cls, model: _core.Model, absent_is_gap: bool) -> Schema:
        names, kinds, values = zip(*model.features, strict=True)
        levels = {
            i: Levels(list(values[i])) for i, kind in enumerate(kinds) if kind is Kind.CATEGORY
        }
        return cls(list(names), model.named, list(kinds), levels, model.missing, absent_is_gap)

    def features(self) -> list[tuple[str, Kind, Sequence[Any]]]:
        values = {feature: levels.values.tolist() for feature, levels in self.levels.items()}
        return [(name, self.kinds[i], values.get(i, ())) for i, name in enumerate(self.names)]

    def level_counts(self) -> Array:
        """0 for an ordered feature, and at least 1 for a categorical one."""
        counts = np.zeros(len(self.names), dtype=np.uint32)
        for feature, levels in self.levels.items():
            if len(levels) > MAX_LEVELS:
                raise ValueError(
                    f"column {self.names[feature]!r} has {len(levels):,} categories, but at most "
                    f"{MAX_LEVELS:,} are allowed; drop it or merge its rare values"
                )
            counts[feature] = max(len(levels), 1)
        return counts

    def extended(self, source: Source, rows: Array | None, declared: Collection[int]) -> Schema:
        """With the categories that first appear in the given rows."""
        positions = self._locate(source)
        for feature, position in enumerate(positions):
            if position in declared and feature not in self.levels:
                raise ValueError(
                    f"categorical lists {source.describe(position)}, but init_model takes it as "
                    "ordered; leave it out, or train anew"
                )
        levels = {}
        for feature, known in self.levels.items():
            seen = Levels.used_in(
                self._read(source, positions[feature], feature).take(rows), self.missing
            )
            levels[feature] = (
                known.merged(seen) if len(seen) and len(known) else max(known, seen, key=len)
            )
        return replace(self, levels=levels)

    def encode(self, source: Source) -> _core.Table:
        """The source's columns in this order, with categories as codes."""
        positions = self._locate(source)
        if source.csr is not None:
            return self._encode_sparse(source)
        if (
            isinstance(positions, range)
            and _is_plain_matrix(source.table)
            and self._has_only_numbers
        ):
            return _core.Table.matrix(source.table, self._missing_in(source.table))
        columns = []
        for feature, position in enumerate(positions):
            column = self._read(source, position, feature)
            if (levels := self.levels.get(feature)) is not None:
                codes = levels.encode(column)
                if levels.is_text() and column.is_text() and codes.max(initial=-1) < 0:
                    warn_of_respelling(levels, column, source.describe(position))
                columns.append((codes, -1.0))
            elif column.is_text():  # and so it has only gaps
                columns.append((np.full(source.rows, np.nan), np.nan))
            else:
                numbers = column.as_numbers()
                is_time = self.kinds[feature] is not Kind.NUMBER
                columns.append((numbers, np.nan if is_time else self._missing_in(numbers)))
        return _core.Table.dense(source.rows, columns)

    @cached_property
    def _has_only_numbers(self) -> bool:
        return set(self.kinds) == {Kind.NUMBER}

    def _encode_sparse(self, source: Source) -> _core.Table:
        csr = source.csr
        values = np.ascontiguousarray(source.read(csr.data, "X").values)
        missing = self._missing_in(values)
        absent = np.full(source.width, np.nan if missing == 0 or self.absent_is_gap else 0.0)
        if self.levels:
            values = np.where(values == missing, np.nan, values.astype(np.float64))
            missing = np.nan
        for feature, levels in self.levels.items():
            self._read(source, feature, feature)
            entries = np.flatnonzero(csr.indices == feature)
            codes = levels.find(np.append(csr.data[entries], np.zeros(1, csr.dtype)))
            coded = np.where(codes < 0, np.nan, codes)
            values[entries] = coded[:-1]
            absent[feature] = np.nan if self.absent_is_gap else coded[-1]
        return _core.Table.sparse(csr.indptr, csr.indices, values, missing, absent)

    def _missing_in(self, numbers: Array) -> float:
        """`missing` as the column would store it: -999.9 is another number in float32."""
        if numbers.dtype.kind != "f" or not abs(self.missing) <= float(np.finfo(numbers.dtype).max):
            return self.missing
        return float(numbers.dtype.type(self.missing))

    def _locate(self, source: Source) -> list[int] | range:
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
        places = {name: position for position, name in enumerate(source.names)}
        if absent := [name for name in self.names if name not in places]:
            shown = ", ".join(map(repr, absent[:10])) + (", ..." if len(absent) > 10 else "")
            raise ValueError(f"X lacks {len(absent)} of the model's columns: {shown}")
        return [places[name] for name in self.names]

    def _read(self, source: Source, position: int, feature: int) -> Column:
        levels = self.levels.get(feature)
        column = source.column(position, as_category=levels is not None)
        if levels is not None:
            wanted = "text" if levels.is_text() else "numbers"
            fits = len(levels) == 0 or column.is_text() == levels.is_text()
        else:
            wanted = f"{self.kinds[feature].name.lower()}s"
            fits = not column.is_text() and column.kind in (self.kinds[feature], Kind.CATEGORY)
        if not fits and not column.gaps().all():
            found = "text" if column.is_text() else "numbers"
            if column.kind in (Kind.DATE, Kind.DURATION):
                found = f"{column.kind.name.lower()}s"
            raise ValueError(
                f"{source.describe(position)} holds {found}, but the model takes {wanted} "
                "there; convert it"
            )
        return column


def _is_plain_matrix(X: Any) -> bool:
    return type(X) is np.ndarray and X.dtype in (np.float32, np.float64)
