"""A user's table as XGBoost reads it: in float32, and missing where a sparse table has no entry."""

import sys
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

import numpy as np

from gradwood._core import Kind
from gradwood._table.frames import is_pandas
from gradwood._table.notation import Notation
from gradwood._table.source import Columns, open_table
from gradwood.xgboost._errors import Lacking, XGBoostError


def read_text_file(uri: str) -> tuple[Any, Any, Any]:
    """The table, and any labels and queries' ids."""
    path, _, query = uri.partition("?")
    options = dict(parse_qsl(query))
    form = options.pop("format", None)
    if form == "libsvm" and options.keys() <= {"indexing_mode"}:
        from sklearn.datasets import load_svmlight_file

        is_from_zero = {"0": True, "1": False}.get(options.get("indexing_mode", "0"), "auto")
        X, y, queries = load_svmlight_file(path, zero_based=is_from_zero, query_id=True)
        return X, y, queries if len(queries) else None
    if form != "csv" or not options.keys() <= {"label_column", "delimiter"}:
        raise Lacking(f"reading {uri!r}; give 'path?format=libsvm' or 'path?format=csv'")
    cells = np.loadtxt(
        path,
        delimiter=options.get("delimiter", ","),
        converters=lambda cell: float(cell.strip() or "nan"),
        encoding="utf-8-sig",
        ndmin=2,
    )
    if (column := int(options.get("label_column", -1))) < 0:
        return cells, None, None
    return np.delete(cells, column, axis=1), cells[:, column], None


def as_csr(table: Any) -> Any:
    """Of a table from `read_table`: its cells that are not missing, with categories as codes."""
    from scipy import sparse

    if isinstance(table, Columns):
        table = np.transpose([np.where(x.is_missing(), np.nan, x.values) for x in table.columns])
    if isinstance(table, np.ndarray):
        cells, (rows, columns) = table.ravel(), np.indices(table.shape).reshape(2, -1)
    else:
        cells, rows, columns = (getattr(table.tocoo(), name) for name in ("data", "row", "col"))
    kept = ~np.isnan(cells)
    return sparse.csr_matrix((cells[kept], (rows[kept], columns[kept])), table.shape, np.float32)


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
