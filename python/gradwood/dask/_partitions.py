"""Dask's arrays and frames, as partitions of whole rows."""

import math
from dataclasses import dataclass
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.dataframe.utils import make_meta
from distributed import Client, Future, futures_of

from gradwood.dask._cluster import Cluster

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
    return X.rechunk({1: -1}) if isinstance(X, da.Array) else _settled(X)


def divided_like(client: Client, lengths: tuple[int, ...], values: Any, name: str) -> Any:
    """In partitions of those lengths. What is not Dask's yet is divided here."""
    if not isinstance(values, da.Array) and is_partitioned(values):
        values = _settled(values)
        if lengths_of(client, values) == lengths:
            return values
        values = values.map_partitions(np.asarray)
    if not isinstance(values, da.Array):
        values = da.from_array(np.asarray(values), chunks=-1, name=False)
    if values.ndim == 0:
        raise ValueError(
            f"{name} is a single value, but must have one a row; give the column itself"
        )
    if math.isnan(values.shape[0]):
        chunks = (lengths_of(client, values), *values.chunks[1:])
        values = values.map_blocks(lambda block: block, chunks=chunks, dtype=values.dtype)
    if values.shape[0] != sum(lengths):
        raise ValueError(f"{name} has {values.shape[0]} values, but X has {sum(lengths)} rows")
    return values.rechunk((lengths, *(-1 for _ in values.shape[1:])))


def persist(cluster: Cluster, data: Dataset) -> list[Partition]:
    """Computes the partitions, wherever Dask likes."""
    if data.y is None:
        raise ValueError("training requires y to be passed, but the target y is None")
    client, given = cluster.client, vars(data) | {"X": in_whole_rows(data.X)}
    held = {k: client.persist(_settled(v)) for k, v in given.items() if is_partitioned(v)}
    cluster.locate(futures_of(list(held.values())))
    lengths = lengths_of(client, held["X"])
    fields = {
        k: v if k == "X" else client.persist(divided_like(client, lengths, v, k))
        for k, v in (given | held).items()
        if v is not None
    }
    columns = (
        sorted(futures_of(each), key=lambda future: future.key[1:]) for each in fields.values()
    )
    return [dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True)]


def _settled(values: Any) -> Any:
    """With its final partitions.

    Dask fuses those of a Parquet frame by the columns that are read, so even X and y may differ. It
    does so only once some step follows the reading, and until then counts them wrongly.
    """
    if isinstance(values, da.Array):
        return values
    if not futures_of(values):
        values = values.map_partitions(
            lambda part: part, meta=make_meta(values), enforce_metadata=False
        )
    return values.optimize()


def lengths_of(client: Client, values: Any) -> tuple[int, ...]:
    """The client is asked by name, since `compute` prefers any scheduler in Dask's settings."""
    if not isinstance(values, da.Array):
        return tuple(client.compute(values.map_partitions(len), sync=True))
    if not math.isnan(values.shape[0]):
        return tuple(values.chunks[0])
    blocks = values.to_delayed().reshape(values.numblocks[0], -1)[:, 0]
    return tuple(client.compute([dask.delayed(len)(block) for block in blocks], sync=True))
