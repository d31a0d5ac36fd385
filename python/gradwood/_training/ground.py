"""The rows of a training as the engine takes them. Any number of boosters may share them."""

from __future__ import annotations

from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.dataset import Dataset
from gradwood._data.schema import Schema
from gradwood._model import Model
from gradwood._threads import thread_count
from gradwood._training.constraints import with_constraints
from gradwood._training.presets import weight_scale
from gradwood._training.task import Task, starting_forest
from gradwood._warn import warn


class Ground:
    """Under "auto", its table has stand-ins for categories; see cpp/train/level_effects.h."""

    def __init__(
        self, data: Dataset, task: Task, params: dict[str, Any], init_model: Model | None
    ) -> None:
        task.check_learnable(data)
        # A row's stand-in may lead it to another leaf than its category does, and spoil the counts.
        counts_rows = params["min_samples_leaf"] > 1
        has_stand_ins = params["preset"] == "auto" and data._is_small() and not counts_rows
        if has_stand_ins and (data._schema() if init_model is None else init_model._schema).levels:
            data = data._in_memory()
        labels = task.encode(data)
        self.data, self.task, self.init_model = data, task, init_model
        self.objective = task.engine_objective(labels)
        self.threads = thread_count(params["n_jobs"])
        self.targets = task.targets(data, labels, weight_scale(data._weights, params["preset"]))
        if init_model is None:
            self.schema = data._schema()
            self.start = starting_forest(params["base_score"], self.objective)
        else:
            self.schema, self.start = _extend(init_model, data)
        self._stand_ins: _core.StandIns | None = None
        if has_stand_ins and self.schema.levels:
            self._fit_stand_ins(params["random_state"])
        self.table = self._prepare(params.get("max_bin"))

    def restated(self, table: _core.Table) -> _core.Table:
        """Other rows, with the training table's columns."""
        return table if self._stand_ins is None else self._stand_ins.restate(table, False)

    def on_own_columns(self, forest: _core.Forest) -> _core.Forest:
        if self._stand_ins is not None:
            self._stand_ins.to_sets(forest)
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
        }

    def _fit_stand_ins(self, seed: int) -> None:
        """Earlier rounds that were not grown on these very stand-ins rule them out."""
        table, counts = self.data._table(self.schema), self.schema.level_counts().tolist()
        fitted = _core.StandIns(
            table,
            counts,
            self.targets,
            self.objective,
            self.data._group_codes(),
            seed,
            self.threads,
        )
        start = self.start.head(self.start.rounds)
        if any(map(fitted.stands_in, range(len(fitted.sources)))) and fitted.to_thresholds(start):
            self._stand_ins, self.start = fitted, start

    def _prepare(self, max_bin: int | None) -> _core.TrainingTable:
        if (stand_ins := self._stand_ins) is None:
            return self.data._prepare(self.schema, max_bin, self.threads)
        counts = self.schema.level_counts()[stand_ins.sources]
        counts[list(map(stand_ins.stands_in, range(len(counts))))] = 0
        table = stand_ins.restate(self.data._table(self.schema), True)
        return _core.TrainingTable(table, self.data._weights, counts, max_bin, self.threads)


def warn_without_stand_ins(data: Dataset) -> None:
    if not data._is_small() and data._schema().levels:
        warn(
            "the table comes in parts and is too large to gather, so preset='auto' splits its "
            "categories as 'plain' does; the model may differ from that of a whole table, and a "
            "column of very many levels, such as an id, is best left out"
        )


def _extend(model: Model, data: Dataset) -> tuple[Schema, _core.Forest]:
    """The model's schema and forest, with any new categories of the data."""
    schema = data._extended(model._schema)
    forest = model._engine.forest
    for feature, old in model._schema.levels.items():
        new = schema.levels[feature]
        if len(new) > len(old):
            forest = forest.recoded(feature, new.find(old.values).astype(np.uint32), len(new))
    return schema, forest
