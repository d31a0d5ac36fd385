"""Fitting all of a forest's leaf values together, as a linear function of the leaves."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.column import Array
from gradwood._data.dataset import Dataset, check_dataset
from gradwood._model import Model, assemble
from gradwood._threads import thread_count
from gradwood._training import presets
from gradwood._training.constraints import directions_of
from gradwood._training.descent import Descent, Position, Problem
from gradwood._training.given import explicit, for_the_record
from gradwood._training.loop import Callbacks, list_callbacks, run_rounds
from gradwood._training.loss_settings import typical_deviation
from gradwood._training.parameters import BETWEEN_ROWS, DescentParameters, plain_values
from gradwood._training.rules import BadParameter
from gradwood._training.scoreboard import Scoreboard
from gradwood._training.standardise import Units
from gradwood._training.task import Task
from gradwood._training.totals import balancing_shifts
from gradwood._training.validation import (
    Valid,
    complete_sets,
    name_sets,
    vet_sets,
    watch_sets,
    weigh_classes,
)
from gradwood.optim._rules import BY_NAME, Optimizer

_DEFAULTS: dict[str, Any] = {"epochs": 40, "early_stopping_rounds": 4, "validation_fraction": 0.2}
_PENALTIES = (10.0, 100.0)


def refit(
    model: Model, data: Dataset, valid: Valid, callbacks: Any, given: dict[str, Any]
) -> Model:
    model._require_trees("refit")
    check_dataset(data)
    data = data._whole_for("refit")
    given = explicit(given, DescentParameters)
    params = plain_values(DescentParameters) | _DEFAULTS | given
    params["reg_alpha"] = 0.0
    _check_objective(model.params["objective"])
    model._check_offsets(data._offsets)
    task = Task.resume(given, data, model, None)
    sets, has_valid = vet_sets(name_sets(valid), data, task, given, model)
    if not sets and params["validation_fraction"] is None:
        raise BadParameter("refit needs rows to validate on; give valid= or a validation_fraction")
    has_valid |= params["validation_fraction"] is None  # which insists on the training rows
    presets.settle_validation(params, has_valid=has_valid, has_stopper=True)
    weighing = {name: model.params[name] for name in ("class_weight", "scale_pos_weight")} | given
    data, sets = weigh_classes(data, sets, task, weighing)
    refitter = _Refitter(model, task, *complete_sets(data, sets, task, params), params)
    listed = list_callbacks(callbacks, params["early_stopping_rounds"], params["verbose"])
    trials = [refitter.run(params | choice, listed) for choice in refitter.choices()]
    best = min(trials, key=lambda trial: trial[0])[1]
    is_balanced = model.params.get("balance_totals") and model._engine.link is _core.Link.LOG
    if best is model or not is_balanced:
        return best
    shifts = balancing_shifts(best, data, thread_count(params["n_jobs"]))
    return best._revised({}, base=(best._engine.forest.base + shifts).tolist())


def _check_objective(objective: str) -> None:
    if objective == "gini":
        raise ValueError(
            "refit cannot keep a random forest's leaves as probabilities; use calibrate"
        )
    if objective not in _core.objective_names() or objective in BETWEEN_ROWS:
        raise ValueError(
            f"refit needs a built-in objective of single rows, but the model had {objective}"
        )


class _Refitter:
    def __init__(
        self,
        model: Model,
        task: Task,
        data: Dataset,
        sets: dict[str, Dataset],
        params: dict[str, Any],
    ) -> None:
        self._model, self._task, self._params = model, task, params
        self._threads = thread_count(params["n_jobs"])
        self._needs_offsets = data._offsets is not None
        labels, weights = task.encode(data), data._weights
        objective = task.engine_objective(labels)
        self._total_weight = float(
            len(data) if weights is None else weights.sum() * presets.weight_scale(weights, "auto")
        )
        self._encoder, margins = self._encode(data._table(model._schema), data)
        columns = labels.reshape(len(data), -1)
        mean = np.average(columns, axis=0, weights=weights)
        spread = np.sqrt(np.average((columns - margins) ** 2, axis=0, weights=weights))
        if task.objective in ("absolute_error", "huber", "quantile"):
            spread = np.minimum(spread, 3 * typical_deviation(columns - margins, weights))
        units = Units.of(task, objective, spread, mean)
        # A probability's margins range further, and its loss has a fifth of the curvature or less.
        is_soft = objective.link in (_core.Link.LOGIT, _core.Link.SOFTMAX)
        reach, self._curvature = (2, 0.2) if is_soft else (1, units.curvature)
        scaling = _core.Scaling(
            [], [], [], list(reach * units.margin), list(reach * units.gradient)
        )
        targets = task.targets(data, labels, presets.scale_to_mean_one(weights), margins)
        # A class that these rows lack would be shifted without end.
        self._shift = np.clip(
            objective.intercept(targets, self._threads), *((-3, 3) if is_soft else (None, np.inf))
        )
        self._directions = directions_of(model.params["monotone_constraints"], model._schema)
        self._problem = Problem(self._encoder, targets, len(data), objective, scaling)
        self._sets: list[tuple[_core.Encoder, _core.Targets]] = []
        self._watched = watch_sets(sets, data, model._schema, task, self._add_set)

    def choices(self) -> Iterator[dict[str, Any]]:
        params, problem = self._params, self._problem
        given, size, penalty = params["optimizer"], params["batch_size"], params["reg_lambda"]
        size = min(max(problem.rows // 16, 16), 1024) if size == "auto" else size
        penalties = [self._curvature * x for x in _PENALTIES] if penalty == "auto" else [penalty]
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
        if self._directions:
            descent.project = lambda values: self._encoder.hold_monotone(values, self._directions)
        for encoder, targets in self._sets:
            descent.engine.watch(encoder, targets)
        metrics = self._task.metrics(objective, params["eval_metric"])
        descent.scoreboard = Scoreboard.of(descent.engine, objective, self._watched, metrics)
        descent.scoreboard.enter_start()
        start.base[:] = self._shift  # a change of level would take many steps on few rows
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
        self._sets.append((encoder, self._task.targets(valid, labels, offsets=margins)))

    def _to_model(self, position: Position, params: dict[str, Any]) -> Model:
        model = self._model
        if position.epochs == 0:
            return model
        used = {name: params[name] for name in ("optimizer", "batch_size", "reg_lambda")}
        notes = model._notes()
        notes["params"]["refit"] = for_the_record(used, ())["params"] | {"epochs": position.epochs}
        notes["chosen"] = sorted({*notes["chosen"], "refit"})
        return assemble(
            self._encoder.plus(position.base, position.coefficients, self._directions),
            model._engine.link,
            model._schema,
            model._classes,
            needs_offsets=self._needs_offsets,
            notes=notes | {"history": {}, "out_of_bag": {}},  # those scores were of other leaves
        )
