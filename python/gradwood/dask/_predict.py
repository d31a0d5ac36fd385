"""Predicting each partition where it lies."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import dask
import dask.array as da
import numpy as np
from dask.dataframe.utils import make_meta
from distributed import Client

from gradwood._api.model import Model, data_of, model_in
from gradwood._types import Array
from gradwood.dask._partitions import divided_like, in_whole_rows, lengths_of
from gradwood.dask._train import check_client


def predict(
    client: Client,
    model: Model,
    X: Any,
    output: Literal["response", "margin", "label", "leaf"] = "response",
    *,
    offset: Any = None,
    rounds: int | None = None,
) -> da.Array:
    """A lazy Dask array of what `model.predict` gives, with the partitions of `X`."""
    model = model_in(model)
    return map_rows(
        client, partial(model.predict, output=output, rounds=rounds, n_jobs=1), model, X, offset
    )


def map_rows(
    client: Client, method: Callable[..., Array], model: Model, X: Any, offset: Any
) -> da.Array:
    """A call on no rows finds the result's shape, and any mistake, before the work."""
    check_client(client)
    X, is_array = in_whole_rows(X), isinstance(X, da.Array)
    no_offsets = None if offset is None else np.zeros((0, len(data_of(model).engine.forest.base)))
    empty = method(np.zeros((0, X.shape[1])) if is_array else make_meta(X), offset=no_offsets)
    offsets = (
        [None] * X.npartitions
        if offset is None
        else _blocks(divided_like(client, lengths_of(client, X), offset, "offset"))
    )
    shared = dask.delayed(_Shared(method), traverse=False)
    lengths = X.chunks[0] if is_array else [math.nan] * X.npartitions
    blocks = [
        da.from_delayed(
            dask.delayed(_Shared.call)(shared, rows, own), (length, *empty.shape[1:]), meta=empty
        )
        for rows, own, length in zip(_blocks(X), offsets, lengths, strict=True)
    ]
    return da.concatenate(blocks)


class _Shared:
    """It keeps the model out of each task, so that it travels to a worker only once."""

    def __init__(self, method: Callable[..., Array]) -> None:
        self._method = method

    def call(self, rows: Any, offset: Any) -> Array:
        return self._method(rows, offset=offset)


def _blocks(values: Any) -> list[Any]:
    blocks = values.to_delayed()
    return list(blocks.ravel() if isinstance(values, da.Array) else blocks)
