"""Columns of data frames: pandas by its own methods, and any other library through narwhals."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from gradwood._data.column import Column, from_array, from_distinct, from_objects, nested_cells


def is_pandas(thing: Any, kind: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(thing, getattr(pandas, kind))


def read_pandas(series: Any, name: str, *, as_category: bool) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return from_array(series.to_numpy(), name)
    if dtype.kind in "Mm" and not dtype.name.startswith(("date32", "date64")):
        unit = f"{dtype.kind}8[{getattr(getattr(dtype, 'pyarrow_dtype', dtype), 'unit', 'us')}]"
        return from_array(series.to_numpy(unit, na_value=np.array("NaT", unit)[()]), name)
    if dtype.kind in "biuf" and not as_category:
        if series.hasnans:
            return from_array(series.to_numpy(np.float64, na_value=np.nan), name)
        return from_array(np.asarray(series), name)
    if dtype.name.startswith("period"):
        return from_array(series.dt.to_timestamp().to_numpy(), name)
    if dtype.name == "category":
        codes, cells = series.array.codes, dtype.categories.tolist()
        return from_distinct(codes, cells, name, as_category=True)
    try:
        codes, distinct = series.factorize()
    except (TypeError, NotImplementedError) as error:
        raise nested_cells(name) from error
    is_dictionary = dtype.name.startswith("dictionary")
    return from_distinct(codes, distinct.tolist(), name, as_category=as_category or is_dictionary)


def read_narwhals(series: Any, name: str, *, as_category: bool) -> Column:
    import narwhals.stable.v2 as nw

    dtype = series.dtype
    if dtype.is_nested():
        raise nested_cells(name)
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        first = [""] if dtype == nw.String else series.drop_nulls().head(1).to_list()
        if series.null_count() < len(series) and isinstance(first[0], str):
            texts = series.cast(nw.String)
            cells = texts.drop_nulls().unique().to_list()
            places = list(range(len(cells)))
            codes = texts.replace_strict(cells, places, default=-1, return_dtype=nw.Int32)
            return from_distinct(codes.fill_null(-1).to_numpy(), cells, name, as_category=True)
        return from_objects(series.to_list(), name, as_category=True)
    # With gaps, integers become floats, in which large category values would run together.
    is_plain = dtype.is_float() or dtype in (nw.Date, nw.Datetime, nw.Duration)
    is_integer = dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)
    if is_plain or (is_integer and not (as_category and series.null_count() > 0)):
        return from_array(series.to_numpy(), name)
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
