"""Fitting the target encoding of preset="auto"."""

import numpy as np

from gradwood import _core
from gradwood._data import batched
from gradwood._data.rows import Rows
from gradwood._data.target_encoding import RowFolds, TargetEncoding
from gradwood._fit.task import Task
from gradwood._model.data import ModelData
from gradwood._model.recoding import with_categories
from gradwood._params.ensemble import sees_all_columns
from gradwood._params.resolved import BoostParams
from gradwood._types import Array

_FEWEST_SAMPLED = 100_000


def fit_encoding(
    data: Rows, task: Task, params: BoostParams, start: ModelData | None
) -> TargetEncoding | None:
    """None if no column needs one, or if a finished `start` was not grown on this very one.

    A table that is too large to gather has it fitted to a sample."""
    if params.is_plain or sees_all_columns(params.mixture):
        return None
    if not (data.schema() if start is None else start.schema.wide).categories:
        return None
    schema = data.schema() if start is None else data.extended_schema(start.schema.wide)
    share, threads = share_to_gather(data), params.threads
    sample = data.sample(share)
    folds, of_sample = folds_by(sample, len(data), share, params)
    labels = task.encode(sample, params.label_range)
    encoder = _core.TargetEncoder(
        sample.table(schema),
        schema.category_counts().tolist(),
        task.targets(sample, labels, sample.weight_scale()),
        task.engine_objective(labels),
        of_sample,
        threads,
    )
    is_fit = any(map(encoder.is_encoded, range(len(encoder.sources))))
    if is_fit and start is not None and (data.is_in_parts or not _is_midway(start)):
        is_fit = encoder.to_thresholds(
            with_categories(start.engine.forest, start.schema.wide, schema)
        )
    return TargetEncoding(schema, encoder, folds) if is_fit else None


def share_to_gather(data: Rows) -> float:
    rows = max(batched.MOST_CELLS_TO_GATHER / data.source.width, _FEWEST_SAMPLED)
    return 1.0 if data.is_small() else min(rows / len(data), 1.0)


def folds_by(
    sample: Rows, rows: int, share: float, params: BoostParams, run: int = 1
) -> tuple[RowFolds, Array]:
    """For a table of so many rows, from that share of them, and then each sampled row's."""
    numbers = np.arange(len(sample))
    if share < 1 and sample.groups is None:
        numbers = _core.sampled_rows(0, rows, share)
    originals = sample.originals(params.threads) if sample.groups is None else None
    firsts = np.arange(len(sample)) if originals is None else originals
    is_copy = firsts != np.arange(len(sample))
    folds = RowFolds(params.random_state, numbers[is_copy], numbers[firsts[is_copy]], run)
    return folds, folds.of(numbers, sample.groups)


def _is_midway(model: ModelData) -> bool:
    """Whether it has rounds to go of a plan that relies on an encoding."""
    metadata = model.metadata
    if metadata.has_raw_categories or metadata.was_planned_on_valid:
        return False
    return model.n_rounds < (metadata.planned_rounds or 0)
