"""One training, from the datasets to the engine's booster and back to a model."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.column import Array
from gradwood._data.dataset import Dataset
from gradwood._data.schema import Schema
from gradwood._model import Model, assemble
from gradwood._threads import thread_count
from gradwood._training.parameters import for_the_record
from gradwood._training.presets import weight_scale
from gradwood._training.rules import BadParameter
from gradwood._training.scoreboard import Scoreboard, Watched
from gradwood._training.task import Task, starting_forest


class Run:
    def __init__(
        self,
        data: Dataset,
        sets: dict[str, Dataset],
        task: Task,
        params: dict[str, Any],
        given: Collection[str],
        init_model: Model | None,
    ) -> None:
        labels = task.encode(data)
        objective = task.engine_objective(labels)
        self._task = task
        self._chosen = [name for name in params if name not in given]
        self.has_own_loss = callable(task.objective)
        self._link = objective.link
        self._needs_offsets = data._offsets is not None
        if init_model is None:
            self._schema, start = data._schema(), starting_forest(params["base_score"], objective)
        else:
            _check_resumable(init_model, data, objective, params)
            self._schema, start = _extend(init_model, data)

        threads = thread_count(params["n_jobs"])
        targets = _targets(data, labels, weight_scale(data._weights, params["preset"]))
        table = data._prepare(self._schema, targets, params.get("max_bin"), threads)
        self.booster = _core.Booster(
            table, targets, objective, start, params, params["random_state"], threads
        )
        watched = [self._watch(name, valid) for name, valid in sets.items()]

        metrics = objective.metric if params["eval_metric"] == "auto" else params["eval_metric"]
        self._params = for_the_record(
            params | {"objective": task.objective, "eval_metric": metrics}
        )
        metrics = list(metrics) if isinstance(metrics, list | tuple) else [metrics]
        self.scoreboard = Scoreboard(self.booster, self._link, watched, metrics)
        if init_model is not None and init_model.n_rounds > 0:
            self.scoreboard.resume(init_model.history, init_model.n_rounds)

    def model(self, rounds: int) -> Model:
        return assemble(
            self.booster.forest.head(rounds),
            self._link,
            self._schema,
            self._task.classes,
            needs_offsets=self._needs_offsets,
            params=self._params,
            chosen=[name for name in self._params if name in self._chosen],
            history=self.scoreboard.history,
        )

    def _watch(self, name: str, valid: Dataset) -> Watched:
        with naming_set(name):
            if (valid._offsets is not None) != self._needs_offsets:
                raise ValueError("give an offset to both it and the training data, or to neither")
            labels = self._task.encode(valid)
            self.booster.watch(valid._table(self._schema), _targets(valid, labels, 1.0))
        return Watched(name, labels, valid._weights)


@contextmanager
def naming_set(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"in validation set {name!r}: {error}") from None


def _targets(data: Dataset, labels: Array, scale: float) -> _core.Targets:
    weights = None if data._weights is None else data._weights * scale
    return _core.Targets(labels, weights, data._offsets, data._rows)


def _check_resumable(
    model: Model, data: Dataset, objective: _core.Objective, params: dict[str, Any]
) -> None:
    if model._engine.link is not objective.link:
        raise BadParameter(
            f"init_model was trained with objective {model.params['objective']!r}, whose margins "
            "mean something else; keep that objective"
        )
    if params["base_score"] not in ("auto", model.params["base_score"]):
        raise BadParameter("base_score cannot change where init_model started; leave it unset")
    if model._engine.needs_offsets and data._offsets is None:
        raise ValueError("init_model was trained with offsets; pass offset=, or zeros for none")


def _extend(model: Model, data: Dataset) -> tuple[Schema, _core.Forest]:
    """The model's schema and forest, with any new categories of the data."""
    schema = model._schema.extended(data._source, data._rows, data._declared or ())
    forest = model._engine.forest
    for feature, old in model._schema.levels.items():
        new = schema.levels[feature]
        if len(new) > len(old):
            forest = forest.recoded(feature, new.find(old.values).astype(np.uint32), len(new))
    return schema, forest
