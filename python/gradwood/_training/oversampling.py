"""Undoing the oversampling of a rare class.

Its copies bring nothing new. A model that learns from them either learns those rows by heart, or
gives the class far too high a probability on new rows.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gradwood._data.column import Array
from gradwood._data.dataset import Dataset
from gradwood._data.levels import Levels
from gradwood._data.schema import Schema
from gradwood._threads import thread_count
from gradwood._training.task import Task
from gradwood._training.vetting import row_keys

_ROWS_TO_LOOK_AT = 300_000
_HARDLY_COPIED, _COPIED = 1.1, 1.5  # a class's rows, over its different rows


def without_oversampling(data: Dataset, task: Task, given: dict[str, Any]) -> Dataset:
    """Each row once, if a rarer class is much copied while the commonest is not."""
    applies = task.objective in ("logistic", "softmax") and task.classes and task.columns == 1
    is_wanted = given.get("drop_oversampled", given.get("preset", "auto") == "auto")
    if not (applies and is_wanted):
        return data
    threads = thread_count(given.get("n_jobs"))
    share = min(_ROWS_TO_LOOK_AT / len(data), 1)
    sample = data._sample(share)
    if (originals := sample._originals(threads)) is None:
        return data
    keys, codes = _keys_and_classes(data._schema(), task, threads, sample)
    kept = _firsts(keys * np.uint64(3) + originals.astype(np.uint64))
    # A sample has few of a row's copies, so it can only raise the suspicion.
    if not _is_oversampled(codes, kept, 1 if share == 1 else 2 / share):
        return data
    if share < 1:
        parts = data._of_parts(partial(_keys_and_classes, data._schema(), task, threads))
        keys, codes = map(np.concatenate, zip(*parts, strict=True))
        if not _is_oversampled(codes, kept := _firsts(keys), 1):
            return data
    return data._subset(kept)


def _keys_and_classes(
    schema: Schema, task: Task, threads: int, data: Dataset
) -> tuple[Array, Array]:
    """Rows have the same key if they are equal in features, label and group."""
    keys = row_keys(data, schema, task, threads)
    if data._groups is not None:
        groups = Levels.used_in(data._groups)
        keys = keys * np.uint64(5) + groups.hashes()[groups.encode(data._groups)]
    return keys, task.encode(data).astype(np.int16)


def _firsts(keys: Array) -> Array:
    return np.sort(np.unique(keys, return_index=True)[1])


def _is_oversampled(codes: Array, kept: Array, magnified: float) -> bool:
    rows = np.bincount(codes)
    different = np.bincount(codes[kept], minlength=len(rows))
    copies = rows / different.clip(1)
    is_copied = 1 + magnified * (copies.max() - 1) >= _COPIED
    return bool(is_copied and copies[different.argmax()] <= _HARDLY_COPIED)
