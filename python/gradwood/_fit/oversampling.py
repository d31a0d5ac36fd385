"""Undoing the oversampling of a rare class.

Its copies bring nothing new. A model that learns from them either learns those rows by heart, or
gives the class far too high a probability on new rows.
"""

from functools import partial

import numpy as np

from gradwood._data.rows import Rows
from gradwood._fit.task import Task
from gradwood._fit.vetting import row_keys
from gradwood._params.resolved import BoostParams
from gradwood._table.categories import Categories
from gradwood._table.schema import Schema
from gradwood._types import Array

_ROWS_TO_LOOK_AT = 300_000
_HARDLY_COPIED, _COPIED = 1.1, 1.5  # a class's rows, over its different rows


def without_oversampling(data: Rows, task: Task, params: BoostParams) -> Rows:
    """Each row once, if a rarer class is much copied while the commonest is not."""
    applies = task.objective in ("logistic", "softmax") and task.classes and task.columns == 1
    is_wanted = params.filled(drop_oversampled=not params.is_plain).drop_oversampled
    if not (applies and is_wanted):
        return data
    threads = params.threads
    share = min(_ROWS_TO_LOOK_AT / len(data), 1)
    sample = data.sample(share)
    if (originals := sample.originals(threads)) is None:
        return data
    keys, codes = _keys_and_classes(data.schema(), task, threads, sample)
    kept = _firsts(keys * np.uint64(3) + originals.astype(np.uint64))
    # A sample has few of a row's copies, so it can only raise the suspicion.
    if not _is_oversampled(codes, kept, 1 if share == 1 else 2 / share):
        return data
    if share < 1:
        parts = data.of_parts(partial(_keys_and_classes, data.schema(), task, threads))
        keys, codes = map(np.concatenate, zip(*parts, strict=True))
        if not _is_oversampled(codes, kept := _firsts(keys), 1):
            return data
    return data.subset(kept)


def _keys_and_classes(schema: Schema, task: Task, threads: int, data: Rows) -> tuple[Array, Array]:
    """Rows have the same key if they are equal in features, label and group."""
    keys = row_keys(data, schema, task, threads)
    if data.groups is not None:
        groups = Categories.used_in(data.groups)
        keys = keys * np.uint64(5) + groups.hashes()[groups.encode(data.groups)]
    return keys, task.encode(data).astype(np.int16)


def _firsts(keys: Array) -> Array:
    return np.sort(np.unique(keys, return_index=True)[1])


def _is_oversampled(codes: Array, kept: Array, magnified: float) -> bool:
    rows = np.bincount(codes)
    different = np.bincount(codes[kept], minlength=len(rows))
    copies = rows / different.clip(1)
    is_copied = 1 + magnified * (copies.max() - 1) >= _COPIED
    return bool(is_copied and copies[different.argmax()] <= _HARDLY_COPIED)
