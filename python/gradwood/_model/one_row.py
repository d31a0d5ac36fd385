"""The short path of a single row. What it is unsure of, it leaves to the general one."""

import math
from operator import itemgetter
from typing import Any

import numpy as np

from gradwood._core import Kind
from gradwood._table.frames import is_pandas
from gradwood._table.schema import Schema

_NUMBERS = {float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_}
_DOUBLE = np.dtypes.Float64DType


class RowReader:
    def __init__(self, schema: Schema) -> None:
        self._names = names = schema.names
        self._is_imported = schema.is_imported  # and so a frame's types matter
        self._is_possible = (
            math.isnan(schema.missing)
            and not schema.derived
            and all(kind in (Kind.NUMBER, Kind.CATEGORY) for kind in schema.kinds)
            and not any(each.needs_frame for each in schema.origins.values())
        )
        self._pick = itemgetter(*names) if len(names) > 1 else lambda row: [row[names[0]]]
        self._codes = [
            (feature, {value: code for code, value in enumerate(categories.values.tolist())})
            for feature, categories in schema.categories.items()
        ]

    def read(self, X: Any) -> list[Any] | None:
        """The row as numbers and codes, if X is one row that plainly suits the model."""
        if not self._is_possible:
            return None
        if type(X) is np.ndarray:
            if X.shape != (1, len(self._names)) or X.dtype.kind not in "fiub":
                return None
            return self._coded(X.tolist()[0]) if self._codes else X.tolist()[0]
        try:
            if type(X) is dict:
                return self._coded(list(self._pick(X)))
            if getattr(X, "shape", None) != (1, len(self._names)):
                return None
            if self._is_imported and (self._codes or {*map(type, X.dtypes)} != {_DOUBLE}):
                return None
            if is_pandas(X, "DataFrame") and X.columns.tolist() == self._names:
                return self._coded(X.to_numpy(object).tolist()[0])
            if type(X).__module__.startswith("polars") and X.columns == self._names:
                return self._coded(list(X.row(0)))
        except (KeyError, TypeError, AttributeError):
            pass
        return None

    def _coded(self, cells: list[Any]) -> list[Any] | None:
        for feature, codes in self._codes:
            cell = cells[feature]
            if (code := codes.get(cell)) is not None:
                cells[feature] = code
            elif cell is not None and cell == cell:
                return None
        if _NUMBERS.issuperset(map(type, cells)):
            return cells
        cells = [math.nan if cell is None else cell for cell in cells]
        return cells if _NUMBERS.issuperset(map(type, cells)) else None
