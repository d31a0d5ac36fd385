"""A user's table as XGBoost reads it: in float32, and missing where a sparse table has no entry."""

import os
import sys
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs

import numpy as np

from gradwood._core import Kind
from gradwood._table.frames import is_pandas
from gradwood._table.notation import Notation
from gradwood._table.source import Columns, open_table
from gradwood.xgboost._errors import Lacking, XGBoostError


def read_libsvm(uri: Any) -> tuple[Any, Any, Any]:
    """The table, the labels and the queries' ids."""
    from sklearn.datasets import load_svmlight_file

    path, _, query = os.fspath(uri).partition("?")
    if parse_qs(query) != {"format": ["libsvm"]}:
        raise Lacking(
            f"reading {os.fspath(uri)!r}; it reads only files given as 'path?format=libsvm'"
        )
    X, y, queries = load_svmlight_file(path, zero_based=True, query_id=True)
    return X, y, queries if len(queries) else None


def read_table(
    data: Any, missing: Any, enable_categorical: bool
) -> tuple[Any, list[str] | None, list[str] | None]:
    """The table, and a data frame's names and types."""
    missing = np.nan if missing is None else missing
    if is_pandas(data, "Series"):
        data = data.to_frame()
    if is_pandas(data, "DataFrame") and isinstance(data.columns, sys.modules["pandas"].MultiIndex):
        data = data.set_axis([" ".join(map(str, parts)) for parts in data.columns], axis=1)
    if isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.ndim == 1):
        data = np.asarray(data)
        data = data[:, None] if data.ndim == 1 else data
    source = open_table(data)
    if source.csr is not None:
        csr = source.csr.copy()
        csr.data = _narrow(csr.data, missing)
        return csr, None, None
    if source.names is None:
        return _narrow(np.ma.filled(np.ma.asarray(data, np.float32), np.nan), missing), None, None
    columns = [source.as_given(i) for i in range(source.width)]
    for name, column in zip(source.names, columns, strict=True):
        if column.kind is not Kind.NUMBER and not (
            column.kind is Kind.CATEGORY and enable_categorical
        ):
            raise XGBoostError(
                f"column {name!r} must hold numbers, or with enable_categorical=True, categories"
            )
    types = [
        "c" if x.kind is Kind.CATEGORY else {"f": "float", "b": "i"}.get(x.values.dtype.kind, "int")
        for x in columns
    ]
    narrow = [
        replace(x, notation=Notation())
        if x.kind is Kind.CATEGORY
        else replace(x, values=_narrow(x.values, missing))
        for x in columns
    ]
    return Columns(narrow), source.names, types


def _narrow(values: Any, missing: float) -> Any:
    with np.errstate(over="ignore"):
        values = np.array(values, np.float32)
    if not np.isnan(missing):
        values[values == np.float32(missing)] = np.nan
    if np.isinf(values).any():
        raise XGBoostError(
            "Input data contains `inf` or a value too large, while `missing` is not set to `inf`"
        )
    return values
