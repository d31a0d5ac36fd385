"""The rows of a training as the engine takes them. Any number of boosters may share them."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.dataset import Dataset
from gradwood._data.target_encoding import TargetEncoding
from gradwood._model import Model
from gradwood._recoding import with_categories
from gradwood._threads import thread_count
from gradwood._training.constraints import with_constraints
from gradwood._training.presets import weight_scale
from gradwood._training.task import Task, starting_forest


class Ground:
    def __init__(
        self,
        data: Dataset,
        task: Task,
        params: dict[str, Any],
        init_model: Model | None,
        encoding: TargetEncoding | None = None,
    ) -> None:
        task.check_learnable(data)
        labels = task.encode(data, params["label_range"])
        self.data, self.task, self.init_model = data, task, init_model
        self._params = params
        self.objective = task.engine_objective(labels)
        self.threads = threads = thread_count(params["n_jobs"])
        self.targets = task.targets(data, labels, weight_scale(data._weights, params["preset"]))
        if init_model is None:
            self.schema = data._schema()
            self.start = starting_forest(params["base_score"], self.objective)
        else:
            self.schema = data._extended(init_model._schema)
            self.start = with_categories(init_model._engine.forest, init_model._schema, self.schema)
        self._stand_ins = None if encoding is None else encoding.stand_ins
        self.unencoded_rounds = 0  # of the start, that were grown on another encoding
        self.served: _core.TrainingTable | None = None
        max_bin = params.get("max_bin")
        if encoding is None:
            self.table = data._prepare(self.schema, max_bin, threads)
            return
        if encoding.stand_ins.to_thresholds(encoded := self.start.head(self.start.rounds)):
            self.start = encoded
        else:
            self.unencoded_rounds = self.start.rounds
        self.table = data._prepare_encoded(encoding, max_bin, threads)
        # A row's out-of-fold value may lead it to another leaf than its category does.
        if params["min_samples_leaf"] > 1:
            self.served = data._prepare_encoded(encoding, max_bin, threads, self.table)

    @property
    def replaces_categories(self) -> bool:
        stand_ins = self._stand_ins
        return stand_ins is not None and any(map(stand_ins.stands_in, self.schema.levels))

    @cached_property
    def unencoded(self) -> Ground:
        """The same rows, with every column of categories."""
        if not self.replaces_categories:
            return self
        return Ground(self.data, self.task, self._params, self.init_model)

    def restated(self, table: _core.Table) -> _core.Table:
        """Other rows, with the training table's columns."""
        return table if self._stand_ins is None else self._stand_ins.restate(table, None)

    def on_own_columns(self, forest: _core.Forest) -> _core.Forest:
        if self._stand_ins is not None:
            self._stand_ins.to_sets(forest, self.unencoded_rounds)
        return forest

    def constrained(self, params: dict[str, Any]) -> dict[str, Any]:
        """A stand-in may share a path with its source, and with whatever that may."""
        params = with_constraints(params, self.schema)
        if self._stand_ins is None:
            return params
        sources = self._stand_ins.sources
        directions, sets = params["_directions"], params["_interactions"]
        if sets:
            restated = sorted(set(sources[len(self.schema.names) :]))
            sets = [*sets, *([source] for source in restated)]
        return params | {
            "_directions": directions and [directions[source] for source in sources],
            "_interactions": [np.flatnonzero(np.isin(sources, each)).tolist() for each in sets],
            "_feature_outputs": self._stand_ins.feature_outputs,
        }
