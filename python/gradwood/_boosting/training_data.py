"""Training rows as the engine takes them: encoded and binned. Many boosters may share them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._boosting.encoding import fit_encoding
from gradwood._boosting.resuming import check_resumable
from gradwood._core import Link
from gradwood._data.rows import Rows
from gradwood._data.target_encoding import TargetEncoding
from gradwood._fit.task import Task
from gradwood._fit.validation import reader
from gradwood._model.data import ModelData
from gradwood._model.recoding import with_categories
from gradwood._params.ensemble import sees_all_columns
from gradwood._params.growth import Constraints, Growth, without_features
from gradwood._params.resolved import BoostParams
from gradwood._params.rules import BadParameter
from gradwood._table.positions import positions_of


def prepare(data: Rows, task: Task, params: BoostParams, start: ModelData | None) -> TrainingData:
    if not params.is_plain and data.is_small() and data.schema().categories:
        data = data.in_memory()
    return TrainingData(data, task, params, start, fit_encoding(data, task, params, start))


def prepares_alike(first: BoostParams, second: BoostParams) -> bool:
    """Of parameters that differ only in what pilot runs choose."""
    is_same_encoding = sees_all_columns(first.mixture) == sees_all_columns(second.mixture)
    return is_same_encoding and first.bins == second.bins


class TrainingData:
    def __init__(
        self,
        data: Rows,
        task: Task,
        params: BoostParams,
        start: ModelData | None,
        encoding: TargetEncoding | None = None,
    ) -> None:
        task.check_learnable(data)
        labels = task.encode(data, params.label_range)
        self.data, self.task, self.start, self._params = data, task, start, params
        self.objective = task.engine_objective(labels, keeps_spread_level=params.shifts_spread)
        self.threads = threads = params.threads
        self.targets = task.targets(data, labels, 1.0 if params.is_plain else data.weight_scale())
        if start is None:
            self.schema = data.schema()
            self.forest = _starting_forest(params.base_score, self.objective)
        else:
            self.schema = data.extended_schema(start.schema.wide)
            self.forest = with_categories(start.engine.forest, start.schema.wide, self.schema)
            if params.as_xgboost is None:
                check_resumable(start, params, task, self.objective.link, data)
        self.users_schema = self.schema.narrowed(data.derived)
        self.read = reader(self.schema)
        self._encoder = None if encoding is None else encoding.encoder
        self.unencoded_rounds = 0  # of the start, that were grown on another encoding
        self.served: _core.TrainingTable | None = None
        self._additive_models: dict[tuple[Any, ...], _core.Forest] = {}
        if encoding is None:
            self.table = data.prepare(self.schema, params.bins, threads)
            return
        if encoding.encoder.to_thresholds(encoded := self.forest.head(self.forest.rounds)):
            self.forest = encoded
        else:
            self.unencoded_rounds = self.forest.rounds
        self.table = data.prepare_encoded(encoding, params.bins, threads)
        # A row's out-of-fold value may lead it to another leaf than its category does.
        if params.min_samples_leaf > 1:
            self.served = data.prepare_encoded(encoding, params.bins, threads, self.table)

    @property
    def replaces_categories(self) -> bool:
        encoder = self._encoder
        return encoder is not None and any(map(encoder.is_encoded, self.schema.categories))

    @cached_property
    def unencoded(self) -> TrainingData:
        """The same rows, with every column of categories."""
        if not self.replaces_categories:
            return self
        return TrainingData(self.data, self.task, self._params, self.start)

    def additive_model(self, growth: Growth, penalty: float) -> _core.Forest:
        """For new boosters to start from. Those of one fit differ only in their features."""
        key = (penalty, *growth.feature_outputs)
        if self.forest.rounds or not self.task.is_smooth:
            return _core.Forest([])
        if key not in self._additive_models:
            self._additive_models[key] = _core.additive_model(
                self.table,
                self.targets,
                self.objective,
                self.forest,
                growth,
                penalty,
                self.threads,
                self.data.peers,
            )
        return self._additive_models[key]

    def encoded(self, table: _core.Table) -> _core.Table:
        """Other rows, with the training table's columns."""
        return table if self._encoder is None else self._encoder.encode(table, None)

    def on_own_columns(self, forest: _core.Forest) -> _core.Forest:
        if self._encoder is not None:
            self._encoder.to_sets(forest, self.unencoded_rounds)
        return forest

    def on_encoded_columns(self, constraints: Constraints, unused: Sequence[Any]) -> Constraints:
        """A derived or encoded column may share a path with its source, and whatever that may."""
        schema, encoder = self.users_schema, self._encoder
        width, names = len(schema.names), schema.names if schema.named else None
        owners: list[tuple[int, ...]] = [(column,) for column in range(width)]
        owners += [each.sources for each in self.data.derived for _ in each.features()]
        owners = owners if encoder is None else [owners[source] for source in encoder.sources]
        sources = [each[0] for each in owners]
        skipped = set(positions_of(unused, names, width, "unused_columns"))
        directions, sets = constraints.directions, constraints.interactions
        if sets:
            sets = [*sets, *([x] for x in sorted(set(sources[width:])))]
        return Constraints(
            directions and [directions[source] for source in sources],
            [np.flatnonzero(np.isin(sources, each)).tolist() for each in sets],
            without_features(
                [] if encoder is None else encoder.feature_outputs,
                [not skipped.isdisjoint(each) for each in owners] if skipped else (),
            ),
            [len(each) > 1 for each in owners],
        )


def _starting_forest(base_score: Any, objective: _core.Objective) -> _core.Forest:
    if base_score == "auto":
        return _core.Forest([])
    if objective.link is Link.SOFTMAX:
        raise BadParameter("base_score cannot set several classes' shares; leave it, or use offset")
    if objective.metric == "nll":
        raise BadParameter("base_score cannot set a centre and a spread; leave it, or use offset")
    if objective.link is Link.LOGIT and not 0 < base_score < 1:
        raise BadParameter(
            f"base_score is {base_score}, but must be a probability above 0 and below 1"
        )
    if objective.link is Link.LOG and base_score <= 0:
        raise BadParameter(f"base_score is {base_score}, but this objective needs one above 0")
    return _core.Forest([_core.margin_of(objective.link, base_score)] * objective.outputs)
