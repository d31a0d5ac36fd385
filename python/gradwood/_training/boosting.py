"""One training of boosted trees, from the datasets to the engine's booster and back to a model."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.dataset import Dataset
from gradwood._data.schema import Schema
from gradwood._model import Model, assemble
from gradwood._threads import thread_count
from gradwood._training.constraints import check_was_constrained, with_constraints
from gradwood._training.given import for_the_record
from gradwood._training.presets import weight_scale
from gradwood._training.rules import BadParameter
from gradwood._training.scoreboard import Scoreboard
from gradwood._training.task import Task, starting_forest
from gradwood._training.validation import watch_sets
from gradwood.optim._schedules import rate_at


class Boosting:
    def __init__(
        self,
        data: Dataset,
        sets: dict[str, Dataset],
        task: Task,
        params: dict[str, Any],
        given: Collection[str],
        init_model: Model | None,
    ) -> None:
        task.check_learnable(data)
        labels = task.encode(data)
        objective = task.engine_objective(labels)
        self._task = task
        self._link = objective.link
        self._rate = params["learning_rate"]
        self._needs_offsets = data._offsets is not None
        if init_model is None:
            self._schema, start = data._schema(), starting_forest(params["base_score"], objective)
        else:
            _check_resumable(init_model, data, objective, task.recorded_in(params))
            self._schema, start = _extend(init_model, data)

        params = with_constraints(params, self._schema)
        if init_model is not None:
            check_was_constrained(init_model, params)

        threads = thread_count(params["n_jobs"])
        targets = task.targets(data, labels, weight_scale(data._weights, params["preset"]))
        table = data._prepare(self._schema, params.get("max_bin"), threads)
        self._booster = booster = _core.Booster(
            table, targets, objective, start, params, params["random_state"], threads
        )
        watched = watch_sets(
            sets,
            data,
            self._schema,
            task,
            lambda X, rows, y: booster.watch(X, task.targets(rows, y)),
        )

        metrics = objective.metric if params["eval_metric"] == "auto" else params["eval_metric"]
        self._notes = for_the_record(task.recorded_in(params) | {"eval_metric": metrics}, given)
        self.scoreboard = Scoreboard.of(booster, objective, watched, metrics)
        if init_model is not None and init_model.n_rounds > 0:
            self.scoreboard.resume(init_model.history, init_model.n_rounds)

    def advance(self, index: int) -> None:
        rate = rate_at(self._rate, index)
        if rate >= 2 and not callable(self._task.objective):
            raise BadParameter(
                f"learning_rate is {rate:g}, but from 2 up each tree overshoots by more than it "
                "corrects; use at most 1"
            )
        self._booster.boost(rate)

    def model(self, rounds: int) -> Model:
        return assemble(
            self._booster.forest.head(rounds),
            self._link,
            self._schema,
            self._task.classes,
            needs_offsets=self._needs_offsets,
            notes=self._notes | {"history": self.scoreboard.history},
        )


def _check_resumable(
    model: Model, data: Dataset, objective: _core.Objective, params: dict[str, Any]
) -> None:
    if model._engine.link is not objective.link:
        raise BadParameter(
            f"init_model was trained with objective {model.params['objective']!r}, whose margins "
            "mean something else; keep that objective"
        )
    if params["objective"] == "quantile" and not np.array_equal(
        params["quantiles"], model.params.get("quantiles", params["quantiles"])
    ):
        raise BadParameter("quantiles cannot change from those of init_model; leave it unset")
    if params["base_score"] not in ("auto", model.params.get("base_score")):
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
