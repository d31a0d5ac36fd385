"""Fitting the target encoding of preset="auto"."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data import batched
from gradwood._data.dataset import Dataset
from gradwood._data.target_encoding import RowFolds, TargetEncoding
from gradwood._model import Model
from gradwood._recoding import with_categories
from gradwood._threads import thread_count
from gradwood._training.mixture import is_unsampled
from gradwood._training.presets import weight_scale
from gradwood._training.task import Task

_FEWEST_SAMPLED = 100_000


def fit_encoding(
    data: Dataset, task: Task, params: dict[str, Any], start: Model | None
) -> TargetEncoding | None:
    """None if no column needs one, or if a finished `start` was not grown on this very one.

    A table that is too large to gather has it fitted to a sample."""
    if params["preset"] != "auto" or is_unsampled(params["mixture"]):
        return None
    if not (data._schema() if start is None else start._schema).levels:
        return None
    schema = data._schema() if start is None else data._extended(start._schema)
    share, threads = 1.0, thread_count(params["n_jobs"])
    if not data._is_small():
        rows = max(batched.MOST_CELLS_TO_GATHER / data._source.width, _FEWEST_SAMPLED)
        share = min(rows / len(data), 1.0)
    sample = data._sample(share)
    numbers = np.arange(len(sample))
    if share < 1 and sample._groups is None:
        numbers = _core.sampled_rows(0, len(data), share)
    originals = sample._originals(threads) if sample._groups is None else None
    firsts = np.arange(len(sample)) if originals is None else originals
    is_copy = firsts != np.arange(len(sample))
    folds = RowFolds(params["random_state"], numbers[is_copy], numbers[firsts[is_copy]])
    labels = task.encode(sample, params["label_range"])
    stand_ins = _core.StandIns(
        sample._table(schema),
        schema.level_counts().tolist(),
        task.targets(sample, labels, weight_scale(sample._weights, "auto")),
        task.engine_objective(labels),
        folds.of(numbers, sample._groups),
        threads,
    )
    is_fit = any(map(stand_ins.stands_in, range(len(stand_ins.sources))))
    if is_fit and start is not None and (data._is_in_parts or not _is_midway(start)):
        is_fit = stand_ins.to_thresholds(
            with_categories(start._engine.forest, start._schema, schema)
        )
    return TargetEncoding(schema, stand_ins, folds) if is_fit else None


def _is_midway(model: Model) -> bool:
    """Whether it has rounds to go of a plan that relies on an encoding."""
    notes = model._notes()
    if (plan := notes.get("plan")) is None or notes.get("has_raw_categories"):
        return False
    return not plan["has_valid"] and model.n_rounds < plan["last_round"]
