"""Undoing the oversampling of a rare class.

Its copies bring nothing new. A model that learns from them either learns those rows by heart, or
gives the class far too high a probability on new rows.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.column import Array
from gradwood._data.dataset import Dataset
from gradwood._threads import thread_count
from gradwood._training.task import Task

_ROWS_TO_LOOK_AT = 300_000
_HARDLY_COPIED, _COPIED = 1.1, 1.5  # a class's rows, over its different rows


def without_oversampling(data: Dataset, task: Task, given: dict[str, Any]) -> Dataset:
    """Each row once, if a rarer class is much copied while the commonest is not."""
    applies = task.objective in ("logistic", "softmax") and task.classes and task.columns == 1
    is_wanted = given.get("drop_oversampled", given.get("preset", "auto") == "auto")
    if not (applies and is_wanted and data._is_small()):
        return data
    threads = thread_count(given.get("n_jobs"))
    sample = data._sample(_ROWS_TO_LOOK_AT / len(data))
    if (kept := _different_rows(sample, task, threads)) is None:
        return data
    codes = task.encode(sample).astype(np.intp)
    rows = np.bincount(codes)
    different = np.bincount(codes[kept], minlength=len(rows))
    copies = rows / different.clip(1)
    if copies[different.argmax()] > _HARDLY_COPIED or copies.max() < _COPIED:
        return data
    whole = data._in_memory()
    kept = kept if sample is whole else _different_rows(whole, task, threads)
    return data if kept is None else whole._subset(kept)


def _different_rows(data: Dataset, task: Task, threads: int) -> Array | None:
    """The positions of the rows that are no exact copy of an earlier one, unless that is all."""
    if (originals := data._originals(threads)) is None:
        return None
    keys = [originals, _core.row_hashes(data._table(data._schema()), threads), task.encode(data)]
    keys += [] if data._groups is None else [data._groups.values]
    order = np.lexsort(keys)
    is_first = np.any([np.append(True, key[order][1:] != key[order][:-1]) for key in keys], axis=0)
    return None if is_first.all() else np.sort(order[is_first])
