"""Fitting all of a forest's leaf values together, as a linear function of the leaves."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.column import Array
from gradwood._data.dataset import Dataset, check_is_dataset
from gradwood._model import Model, assemble
from gradwood._threads import thread_count
from gradwood._training import presets
from gradwood._training.descent import Descent, Position, Problem
from gradwood._training.loop import Callbacks, list_callbacks, run_rounds
from gradwood._training.parameters import DescentParameters, explicit, for_the_record, plain_values
from gradwood._training.rules import BadParameter
from gradwood._training.scoreboard import Scoreboard
from gradwood._training.task import Task
from gradwood._training.validation import Valid, complete_sets, name_sets, watch_sets
from gradwood.optim._rules import BY_NAME, Optimizer

_DEFAULTS: dict[str, Any] = {"epochs": 40, "early_stopping_rounds": 4, "validation_fraction": 0.2}
_PENALTIES = (10.0, 100.0)


def refit(
    model: Model, data: Dataset, valid: Valid, callbacks: Any, given: dict[str, Any]
) -> Model:
    model._require_trees("refit")
    check_is_dataset(data)
    given = explicit(given, DescentParameters)
    params = plain_values(DescentParameters) | _DEFAULTS | given
    params["reg_alpha"] = 0.0
    sets = name_sets(valid)
    if not sets and params["validation_fraction"] is None:
        raise BadParameter("refit needs rows to validate on; give valid= or a validation_fraction")
    presets.settle_validation(params, has_valid=bool(sets), has_stopper=True)
    objective = model.params["objective"]
    if objective not in _core.objective_names():
        raise ValueError(f"refit needs a built-in objective, but the model had {objective}")
    if model._engine.needs_offsets and data._offsets is None:
        raise ValueError("this model was trained with offsets; pass offset=, or zeros for none")

    task = Task(objective, model._classes)
    refitter = _Refitter(model, task, *complete_sets(data, sets, task, params), params)
    listed = list_callbacks(callbacks, params["early_stopping_rounds"], params["verbose"])
    trials = [refitter.run(params | choice, listed) for choice in refitter.choices()]
    return min(trials, key=lambda trial: trial[0])[1]


class _Refitter:
    def __init__(
        self,
        model: Model,
        task: Task,
        data: Dataset,
        sets: dict[str, Dataset],
        params: dict[str, Any],
    ) -> None:
        self._model, self._params = model, params
        self._threads = thread_count(params["n_jobs"])
        self._needs_offsets = data._offsets is not None
        labels, weights = task.encode(data), data._weights
        objective = task.engine_objective(labels)
        self._total_weight = float(
            len(data) if weights is None else weights.sum() * presets.weight_scale(weights, "auto")
        )
        self._encoder, margins = self._encode(data._table(model._schema), data)
        unit = 2.0
        if objective.link is _core.Link.IDENTITY:
            unit = math.sqrt(np.average((labels - margins[:, 0]) ** 2, weights=weights)) or 1.0
        targets = data._targets(labels, 1.0 if weights is None else 1 / weights.mean(), margins)
        scaling = _core.Scaling([], [], [], unit)
        self._problem = Problem(self._encoder, targets, len(data), objective, scaling)
        self._sets: list[tuple[_core.Encoder, _core.Targets]] = []
        self._watched = watch_sets(sets, data, model._schema, task, self._add_set)

    def choices(self) -> Iterator[dict[str, Any]]:
        params, problem = self._params, self._problem
        given, size, penalty = params["optimizer"], params["batch_size"], params["reg_lambda"]
        size = min(max(problem.rows // 16, 16), 1024) if size == "auto" else size
        # A probability's loss has a fifth of the curvature, or less.
        softness = 1 if problem.objective.link is _core.Link.IDENTITY else 0.2
        penalties = [softness * x for x in _PENALTIES] if penalty == "auto" else [penalty]
        for optimizer in [given] if isinstance(given, Optimizer) else self._optimizers(given):
            for penalty in penalties:
                yield {"optimizer": optimizer, "batch_size": size, "reg_lambda": penalty}

    def run(self, params: dict[str, Any], callbacks: Callbacks) -> tuple[float, Model]:
        """The best validation loss, and its model."""
        objective = self._problem.objective
        start = Position.at(
            [0] * objective.outputs, np.zeros((objective.outputs, self._encoder.terms))
        )
        of_mean = params | {"reg_lambda": (params["reg_lambda"] or 0) / self._total_weight}
        descent = Descent(self._problem, start, of_mean, lambda at: self._to_model(at, params))
        for encoder, targets in self._sets:
            descent.engine.watch(encoder, targets)
        metrics = objective.metric if params["eval_metric"] == "auto" else params["eval_metric"]
        descent.scoreboard = Scoreboard.of(descent.engine, objective.link, self._watched, metrics)
        descent.scoreboard.enter_start()
        model = run_rounds(descent, range(params["epochs"]), callbacks, keeps_best=True)
        return descent.scoreboard.best_loss, model

    def _optimizers(self, name: str) -> list[Optimizer]:
        name = "adam" if name == "auto" else name
        rounds = max(self._model.n_rounds, 1)
        adaptive = {"adam": 0.03, "rmsprop": 0.03, "adagrad": 0.3}
        rate = adaptive[name] / math.sqrt(rounds) if name in adaptive else 1 / rounds
        return [BY_NAME[name](rate / 6), BY_NAME[name](rate)]

    def _encode(self, table: _core.Table, data: Dataset) -> tuple[_core.LeafEncoder, Array]:
        """The rows' leaves, and their margins under the model as it is."""
        engine, rounds = self._model._engine, self._model.n_rounds
        leaves = engine.find_leaves(table, rounds, self._threads)
        margins = engine.predict(table, data._offsets, rounds, True, self._threads)
        return _core.LeafEncoder(engine.forest, leaves), margins

    def _add_set(self, table: _core.Table, valid: Dataset, labels: Array) -> None:
        encoder, margins = self._encode(table, valid)
        self._sets.append((encoder, valid._targets(labels, offsets=margins)))

    def _to_model(self, position: Position, params: dict[str, Any]) -> Model:
        model = self._model
        if position.epochs == 0:
            return model
        used = {name: params[name] for name in ("optimizer", "batch_size", "reg_lambda")}
        notes = model._notes()
        notes["params"]["refit"] = for_the_record(used, ())["params"] | {"epochs": position.epochs}
        notes["chosen"] = sorted({*notes["chosen"], "refit"})
        return assemble(
            self._encoder.plus(position.base, position.coefficients),
            model._engine.link,
            model._schema,
            model._classes,
            needs_offsets=self._needs_offsets,
            notes=notes | {"history": {}},  # the rounds' scores were of other leaves
        )
