"""Fitting all of a forest's leaf values together, as a linear function of the leaves."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._boosting.budget import Budget
from gradwood._data.rows import Rows
from gradwood._data.weights import scale_to_mean_one, weight_scale
from gradwood._fit.constraints import directions_of
from gradwood._fit.loop import Callbacks, run_rounds
from gradwood._fit.loss_settings import typical_deviation
from gradwood._fit.scoreboard import Scoreboard
from gradwood._fit.task import Task
from gradwood._fit.validation import Problem, reader, watch_sets
from gradwood._linear.descent import Descent, LinearProblem, Position
from gradwood._linear.standardise import Units
from gradwood._model.data import ModelData, assemble, with_base
from gradwood._params.arguments import BETWEEN_ROWS, DISTRIBUTIONS, DescentArguments
from gradwood._params.given import explicit
from gradwood._params.optimizers import BY_NAME, Optimizer
from gradwood._params.resolved import BoostParams, LinearParams, as_json
from gradwood._params.rules import BadParameter
from gradwood._posthoc.totals import balancing_shifts
from gradwood._presets.deriving import with_derived_features
from gradwood._types import Array

_PENALTIES = (10.0, 100.0)


def refit(
    model: ModelData,
    data: Rows,
    sets: dict[str, Rows],
    callbacks: Callbacks,
    arguments: dict[str, Any],
) -> ModelData:
    data, old = data.whole_for("refit"), model.params
    params = LinearParams.of(explicit(arguments, DescentArguments))
    params = params.filled(epochs=40, early_stopping_rounds=4, validation_fraction=0.2)
    _check_objective(old["objective"])
    params = params.filled(
        class_weight=old["class_weight"], scale_pos_weight=old["scale_pos_weight"]
    )
    model.check_offsets(data.offsets)
    task = Task.of(params, data, None, model)
    if any(each.is_text for each in model.schema.derived):
        own = {name: old[name] for name in ("text", "random_state")} | {"n_jobs": params.n_jobs}
        data, sets = with_derived_features(data, sets, task, BoostParams.of(own), model, Budget())
    problem = Problem.of(task, data, sets, model, params.threads)
    if not sets and params.validation_fraction is None:
        raise BadParameter("refit needs rows to validate on; give valid= or a validation_fraction")
    if problem.has_valid:
        params = replace(params, validation_fraction=None)
    problem = problem.with_class_weights(params)
    if not problem.has_valid and _was_validated_on(model, problem.data, task, params.threads):
        return model
    refitter = _Refitter(model, problem.with_holdout(params), params)
    callbacks = callbacks.completed(params.early_stopping_rounds, params.verbose)
    best = min((refitter.run(x, callbacks) for x in refitter.choices()), key=lambda x: x[0])[1]
    is_balanced = old.get("balance_totals") and model.engine.link is _core.Link.LOG
    if best is model or not is_balanced:
        return best
    forest, shifts = best.engine.forest, balancing_shifts(best, problem.data, params.threads)
    return best.revised(forest=with_base(forest, forest.base + shifts))


def _was_validated_on(model: ModelData, data: Rows, task: Task, threads: int) -> bool:
    """Whether these seem to be its training rows, which it learnt as far as validation allowed.

    Its splits follow their noise, so larger leaf values would gain even on those held out."""
    labels, engine = task.encode(data), model.engine
    objective = task.engine_objective(labels)
    if (expected := model.expected_loss.get(objective.metric)) is None:
        return False
    targets = task.targets(data, labels)
    if not np.allclose(objective.intercept(targets, threads), engine.forest.base, 1e-9, 0):
        return False
    table = data.table(model.schema_for(data))
    margins = engine.predict(table, data.offsets, model.n_rounds, True, threads)
    loss = objective.score(objective.metric, targets, _core.respond(objective.link, margins.T))
    # Other rows may well have the same shares of the classes, but hardly the same mean.
    return loss < expected + (0.05 if task.classes is None else -0.05) * abs(expected)


def _check_objective(objective: str) -> None:
    if objective == "gini":
        raise ValueError(
            "refit cannot keep a random forest's leaves as probabilities; use calibrate"
        )
    if objective not in _core.objective_names() or objective in BETWEEN_ROWS + DISTRIBUTIONS:
        raise ValueError(
            f"refit needs a built-in objective of single rows and no spread, not {objective}"
        )


class _Refitter:
    def __init__(self, model: ModelData, problem: Problem, params: LinearParams) -> None:
        task, data, sets = problem.task, problem.data, problem.sets
        self._model, self._task, self._params = model, task, params
        self._threads = params.threads
        self._needs_offsets = data.offsets is not None
        labels, weights = task.encode(data), data.weights
        objective = task.engine_objective(labels)
        self._total_weight = float(
            len(data) if weights is None else weights.sum() * weight_scale(weights)
        )
        self._encoder, margins = self._encode(data.table(schema := model.schema_for(data)), data)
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
        targets = task.targets(data, labels, scale_to_mean_one(weights), margins)
        # A class that these rows lack would be shifted without end.
        self._shift = np.clip(
            objective.intercept(targets, self._threads), *((-3, 3) if is_soft else (None, np.inf))
        )
        self._directions = directions_of(model.params["monotone_constraints"], model.schema.wide)
        self._problem = LinearProblem(self._encoder, targets, len(data), objective, scaling)
        self._sets: list[tuple[_core.Encoder, _core.Targets]] = []
        self._watched = watch_sets(sets, data, reader(schema), task, self._add_set)

    def choices(self) -> Iterator[LinearParams]:
        params, problem = self._params, self._problem
        given, size, penalty = params.optimizer, params.batch_size, params.reg_lambda
        size = min(max(problem.rows // 16, 16), 1024) if size == "auto" else size
        penalties = [self._curvature * x for x in _PENALTIES] if penalty == "auto" else [penalty]
        for optimizer in [given] if isinstance(given, Optimizer) else self._optimizers(given):
            for penalty in penalties:
                yield replace(params, optimizer=optimizer, batch_size=size, reg_lambda=penalty)

    def run(self, params: LinearParams, callbacks: Callbacks) -> tuple[float, ModelData]:
        """The best validation loss, and its model."""
        objective = self._problem.objective
        start = Position.at(
            [0] * objective.outputs, np.zeros((objective.outputs, self._encoder.terms))
        )
        of_mean = replace(params, reg_lambda=float(params.reg_lambda or 0) / self._total_weight)
        descent = Descent(self._problem, start, of_mean, lambda at: self._to_model(at, params))
        if self._directions:
            descent.project = lambda values: self._encoder.hold_monotone(values, self._directions)
        for encoder, targets in self._sets:
            descent.engine.watch(encoder, targets)
        metrics = self._task.metrics(objective, params.eval_metric)
        descent.scoreboard = Scoreboard.of(descent.engine, objective, self._watched, metrics)
        descent.scoreboard.enter_start()
        start.base[:] = self._shift  # a change of level would take many steps on few rows
        model = run_rounds(descent, range(int(params.epochs)), callbacks, keeps_best=True)
        return descent.scoreboard.best_loss, model

    def _optimizers(self, name: str) -> list[Optimizer]:
        name = "adam" if name == "auto" else name
        rounds = max(self._model.n_rounds, 1)
        adaptive = {"adam": 0.03, "rmsprop": 0.03, "adagrad": 0.3}
        rate = adaptive[name] / math.sqrt(rounds) if name in adaptive else 1 / rounds
        return [BY_NAME[name](rate / 6), BY_NAME[name](rate)]

    def _encode(self, table: _core.Table, data: Rows) -> tuple[_core.LeafEncoder, Array]:
        """The rows' leaves, and their margins under the model as it is."""
        engine, rounds = self._model.engine, self._model.n_rounds
        leaves = engine.find_leaves(table, rounds, self._threads)
        margins = engine.predict(table, data.offsets, rounds, True, self._threads)
        return _core.LeafEncoder(engine.forest, leaves), margins

    def _add_set(self, table: _core.Table, valid: Rows, labels: Array) -> None:
        encoder, margins = self._encode(table, valid)
        self._sets.append((encoder, self._task.targets(valid, labels, offsets=margins)))

    def _to_model(self, position: Position, params: LinearParams) -> ModelData:
        model = self._model
        if position.epochs == 0:
            return model
        used = {name: getattr(params, name) for name in ("optimizer", "batch_size", "reg_lambda")}
        metadata = replace(
            model.metadata,
            params={**model.params, "refit": as_json(used) | {"epochs": position.epochs}},
            chosen=sorted({*model.metadata.chosen, "refit"}),
            history={},  # those scores were of other leaves
            out_of_bag=None,
        )
        forest = self._encoder.plus(position.base, position.coefficients, self._directions)
        link, schema = model.engine.link, model.schema
        return assemble(
            forest, link, schema, model.classes, metadata, needs_offsets=self._needs_offsets
        )
