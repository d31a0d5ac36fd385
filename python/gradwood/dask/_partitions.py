"""Dask's arrays and frames, as partitions of whole rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, Future, futures_of

Partition = dict[str, Future]  # X, and whichever of y, weight, group and offset there are


@dataclass(frozen=True, eq=False)
class Dataset:
    """A validation set that has more than `(X, y)`. Its fields are as for `train`."""

    X: Any
    y: Any
    weight: Any = None
    group: Any = None
    offset: Any = None


def is_partitioned(values: Any) -> bool:
    return dask.is_dask_collection(values) and hasattr(values, "npartitions")


def in_whole_rows(X: Any) -> Any:
    if not is_partitioned(X):
        raise TypeError(f"X is a {type(X).__name__}, but must be a Dask array or data frame")
    if X.ndim != 2:
        raise ValueError(f"X has shape {X.shape}, but must have rows and columns")
    return X.rechunk({1: -1}) if isinstance(X, da.Array) else X


def divided_like(X: Any, values: Any, name: str) -> Any:
    """With the rows of X's partitions. What is not Dask's yet is divided here."""
    if not isinstance(values, da.Array) and is_partitioned(values):
        if values.npartitions == X.npartitions and not isinstance(X, da.Array):
            return values
        values = values.map_partitions(np.asarray)
    lengths = _lengths(X)
    if not isinstance(values, da.Array):
        values = da.from_array(np.asarray(values), chunks=-1, name=False)
    elif math.isnan(values.shape[0]):
        values = values.copy().compute_chunk_sizes()
    if values.shape[0] != sum(lengths):
        raise ValueError(f"{name} has {values.shape[0]} values, but X has {sum(lengths)} rows")
    return values.rechunk((lengths, *(-1 for _ in values.shape[1:])))


def persist(client: Client, data: Dataset) -> list[Partition]:
    """Starts to compute the partitions, wherever Dask likes."""
    if data.y is None:
        raise ValueError("training requires y to be passed, but the target y is None")
    with client.as_current():
        X = client.persist(in_whole_rows(data.X))
        others = {k: v for k, v in vars(data).items() if k != "X" and v is not None}
        fields = {"X": X} | {k: client.persist(divided_like(X, v, k)) for k, v in others.items()}
    columns = (
        sorted(futures_of(each), key=lambda future: future.key[1:]) for each in fields.values()
    )
    return [dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True)]


def _lengths(X: Any) -> tuple[int, ...]:
    if isinstance(X, da.Array):
        return tuple((X.copy().compute_chunk_sizes() if math.isnan(X.shape[0]) else X).chunks[0])
    return tuple(X.map_partitions(len).compute())
