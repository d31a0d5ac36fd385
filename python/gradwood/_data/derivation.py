"""Rows with their derived features as further columns, on which training goes as on any others."""

import copy
from dataclasses import dataclass

import numpy as np

from gradwood._core import Kind
from gradwood._data.rows import Rows
from gradwood._data.target_encoding import RowFolds
from gradwood._table.schema import Schema
from gradwood._types import Array


@dataclass(frozen=True)
class Derivation:
    schema: Schema  # of the user's columns, with what is derived from them
    threads: int
    folds: RowFolds | None = None  # of the training rows, for scores of text
    ignored: frozenset[int] = frozenset()  # the dates by which themselves no tree should split

    def of_training(self, data: Rows, first: int = 0) -> Rows:
        """Of the rows that have the numbers from `first` on."""
        numbers = range(first, first + len(data))
        return self.widened(
            data, None if self.folds is None else self.folds.of(numbers, data.groups)
        )

    def of_others(self, data: Rows, first: int = 0) -> Rows:
        return self.widened(data, None)

    def widened(self, data: Rows, folds: Array | None) -> Rows:
        """With each row's fold, if they are training rows."""
        if folds is not None and data.row_ids is not None:
            own, folds = folds, np.zeros(data.source.rows, np.uint8)
            folds[data.row_ids] = own
        schema, wide = self.schema, copy.copy(data)
        positions = range(len(schema.names)) if data.derived else schema.locate(data.source)
        wide.forget()
        wide.source = schema.widened(data.source, positions, folds, self.threads)
        wide.derived = tuple(each.as_served() for each in schema.derived)
        wide.ignored, wide.may_change = self.ignored, False
        if data.declared is not None:
            listed = (i for i, position in enumerate(positions) if position in data.declared)
            wide.declared = {i for i in listed if schema.kinds[i] is not Kind.TEXT}
        return wide
