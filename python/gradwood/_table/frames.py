"""Columns of data frames: pandas by its own methods, and any other library through narwhals."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from gradwood._table.column import Column, from_array, from_distinct, from_objects, nested_cells
from gradwood._types import Array


def is_pandas(thing: Any, kind: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(thing, getattr(pandas, kind))


def read_pandas(series: Any, name: str, *, as_category: bool) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return from_array(series.to_numpy(), name, as_category=as_category)
    if dtype.kind in "Mm" and not dtype.name.startswith(("date32", "date64")):
        own = getattr(dtype, "pyarrow_dtype", dtype)
        unit = f"{dtype.kind}8[{getattr(own, 'unit', 'us')}]"
        column = from_array(series.to_numpy(unit, na_value=np.array("NaT", unit)[()]), name)
        return replace(column, zone=getattr(own, "tz", None))
    if dtype.kind in "biuf" and not as_category:
        if series.hasnans:
            return from_array(series.to_numpy(np.float64, na_value=np.nan), name)
        return from_array(np.asarray(series), name)
    if dtype.name.startswith("period"):
        return from_array(series.dt.to_timestamp().to_numpy(), name)
    if dtype.name == "category":
        column = from_distinct(
            series.array.codes, dtype.categories.tolist(), name, as_category=True
        )
        return _declared(column, dtype.categories.dtype, bool(dtype.ordered))
    if dtype.name.startswith("dictionary"):
        return _read_dictionary(sys.modules["pyarrow"].array(series), name)
    try:
        codes, distinct = series.factorize()
    except (TypeError, NotImplementedError) as error:
        raise nested_cells(name) from error
    return from_distinct(codes, distinct.tolist(), name, as_category=as_category)


def stored_in_pandas(series: Any) -> tuple[Array, Array] | None:
    """Of a sparse column of numbers: its stored rows, and their values and then the others'."""
    if not is_sparse_pandas(series.dtype):
        return None
    array = series.array
    return array.sp_index.to_int_index().indices, np.append(array.sp_values, array.fill_value)


def is_sparse_pandas(dtype: Any) -> bool:
    return is_pandas(dtype, "SparseDtype") and dtype.kind in "biuf"


def _read_dictionary(array: Any, name: str) -> Column:
    array = array.combine_chunks() if hasattr(array, "chunks") else array
    codes = array.indices.cast("int64").fill_null(-1).to_numpy()
    column = from_distinct(codes, array.dictionary.to_pylist(), name, as_category=True)
    return _declared(column, array.type.value_type, array.type.ordered)


def _declared(column: Column, dtype: Any, is_ordered: bool) -> Column:
    name = str(dtype).lower().removesuffix("[pyarrow]")
    is_text = name in ("object", "str") or "string" in name
    return replace(
        column, dtype="text" if is_text and column.is_text() else name, is_ordered=is_ordered
    )


def read_narwhals(series: Any, name: str, *, as_category: bool) -> Column:
    import narwhals.stable.v2 as nw

    dtype = series.dtype
    if dtype.is_nested():
        raise nested_cells(name)
    if dtype == nw.Categorical and series.implementation.is_pyarrow():
        return _read_dictionary(series.to_native(), name)
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        texts, is_enum = series.cast(nw.String), dtype == nw.Enum
        cells = list(dtype.categories) if is_enum else texts.drop_nulls().unique().to_list()
        codes = np.full(len(series), -1)
        if series.null_count() < len(series):
            places = list(range(len(cells)))
            coded = texts.replace_strict(cells, places, default=-1, return_dtype=nw.Int32)
            codes = coded.fill_null(-1).to_numpy()
        column = from_distinct(codes, cells, name, as_category=True)
        return column if dtype == nw.String else _declared(column, "str", is_enum)
    # With missing values, integers become floats, in which large ids would run together.
    is_plain = dtype.is_float() or dtype in (nw.Date, nw.Datetime, nw.Duration)
    is_integer = dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)
    if is_plain or (is_integer and not (as_category and series.null_count() > 0)):
        column = from_array(series.to_numpy(), name, as_category=as_category)
        return replace(column, zone=dtype.time_zone) if dtype == nw.Datetime else column
    if dtype == nw.Boolean:
        return from_array(
            (series.cast(nw.UInt8) if series.null_count() else series).to_numpy(), name
        )
    return from_objects(series.to_list(), name, as_category=as_category)


def to_narwhals(thing: Any) -> Any:
    """A narwhals frame or series, or None for anything else."""
    if isinstance(thing, np.ndarray | list | tuple):
        return None
    import narwhals.stable.v2 as nw

    if (arrow := sys.modules.get("pyarrow")) is not None and isinstance(thing, arrow.RecordBatch):
        thing = arrow.table(thing)
    wrapped = nw.from_native(thing, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        return wrapped.collect()
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def check_same_order(**arguments: Any) -> None:
    """Rows are paired by position. Where pandas would pair them otherwise, either may be meant."""
    indexes = [
        (name, value.index)
        for name, value in arguments.items()
        if is_pandas(value, "Series") or is_pandas(value, "DataFrame")
    ]
    for name, index in indexes[1:]:
        first, own = indexes[0]
        if len(index) != len(own) or index.equals(own) or index.nlevels != own.nlevels:
            continue
        if index.isin(own).all() and own.isin(index).all():
            raise ValueError(
                f"the index of {name} has the labels of {first}'s in another order; pass "
                f"{name}.loc[{first}.index] to pair the rows by label, or {name}.to_numpy() to "
                "pair them by position"
            )
