"""Training a linear model, at once or batch by batch."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.batched import Batched
from gradwood._data.column import Array
from gradwood._data.dataset import Dataset
from gradwood._data.terms import term_count, term_leaders, term_places
from gradwood._model import Model, assemble
from gradwood._threads import thread_count
from gradwood._training import presets
from gradwood._training.descent import Descent, Position, Problem
from gradwood._training.given import explicit, for_the_record
from gradwood._training.linear_plan import plan, plan_for_stream
from gradwood._training.loop import Callbacks, list_callbacks, run_rounds
from gradwood._training.loss_settings import typical_deviation
from gradwood._training.parameters import LinearParameters, plain_values
from gradwood._training.rules import BadParameter
from gradwood._training.scoreboard import Scoreboard
from gradwood._training.standardise import Moments, Units
from gradwood._training.task import Goal, Task
from gradwood._training.validation import (
    Valid,
    complete_sets,
    name_sets,
    validated_on,
    vet_sets,
    watch_sets,
    weigh_classes,
)

_ROWS_TO_CHECK = 10_000


@dataclass(frozen=True)
class Learnt:
    """A model with what `partial_fit` goes on from. A model file has only the model."""

    model: Model
    position: Position
    moments: tuple[Moments, Moments] | None = None  # of the features and the labels
    highest_start: float = 0.0  # of the losses before training on each batch

    @classmethod
    def of(cls, model: Model) -> Learnt:
        base = model._engine.forest.base
        position = Position.at(base, model._engine.coefficients().reshape(len(base), -1))
        position.epochs = model.n_rounds
        return cls(model, position)


def fit_linear(
    goal: Goal, data: Dataset, valid: Valid, callbacks: Any, given: dict[str, Any]
) -> Learnt:
    given = explicit(given, LinearParameters)
    params = plain_values(LinearParameters) | given
    data = data._in_memory() if data._is_small() else data
    task = Task.of(given, data, goal)
    sets, has_valid = vet_sets(name_sets(valid), data, task, given, None)
    listed = list_callbacks(callbacks, params["early_stopping_rounds"], params["verbose"])
    if listed.stops_early and "validation_fraction" not in given:
        params["validation_fraction"] = presets.holdout_share(len(data))
    presets.settle_validation(params, has_valid=has_valid, has_stopper=listed.stops_early)
    data, sets = complete_sets(*weigh_classes(data, sets, task, params), task, params)
    params["_validated_on"] = validated_on(sets, params, has_valid=has_valid)
    if isinstance(data, Batched):
        from gradwood._training.linear_passes import fit_in_passes

        return fit_in_passes(data, sets, task, params, given, listed)
    return LinearTraining(data, sets, task, params, given, None, is_stream=False).run(listed)


def continue_linear(
    task: Task, data: Dataset, past: Learnt | None, given: dict[str, Any]
) -> Learnt:
    for name in ("early_stopping_rounds", "validation_fraction"):
        if given.get(name) is not None:
            raise BadParameter(f"partial_fit makes one pass and holds nothing out; unset {name}")
    params = plain_values(LinearParameters) | given
    presets.settle_validation(params, has_valid=False, has_stopper=False)
    if past is not None and past.model._engine.needs_offsets != (data._offsets is not None):
        raise ValueError("give an offset to every batch, or to none")
    if params["class_weight"] == "balanced":
        raise BadParameter("one batch cannot tell what is 'balanced'; give class_weight as a dict")
    data, sets = complete_sets(*weigh_classes(data, {}, task, params), task, params)
    return LinearTraining(data, sets, task, params, given, past, is_stream=True).run(Callbacks([]))


class LinearTraining:
    def __init__(
        self,
        data: Dataset,
        sets: dict[str, Dataset],
        task: Task,
        params: dict[str, Any],
        given: dict[str, Any],
        past: Learnt | None,
        *,
        is_stream: bool,
    ) -> None:
        task.check_learnable(data)
        self._data, self._task, self._past, self._is_stream = data, task, past, is_stream
        self._schema = data._schema() if past is None else data._extended(past.model._schema)
        terms = _core.Terms(self._schema.features())
        problem, position = self._pose(terms, thread_count(params["n_jobs"]))
        self._objective = objective = problem.objective

        length = self._moments[0].squared_length(self._schema, self._total_weight)
        if is_stream:
            params = params | plan_for_stream(params, len(data), length)
        else:
            params = params | plan(params, len(data), length, problem.encoder.terms)
        if params["reg_lambda"] == "auto":
            params["reg_lambda"] = self._units.curvature / self._total_weight
        params["eval_metric"] = task.metrics(objective, params["eval_metric"])
        self._epochs = params["epochs"]
        named = {"optimizer": given["optimizer"]} if "optimizer" in given else {}
        self._notes = for_the_record(task.recorded_in(params) | named, given)
        self._notes["validated_on"] = params.get("_validated_on")

        self._descent = descent = Descent(problem, position, params, self._to_model)

        def watch(table: _core.Table, valid: Dataset, labels: Any) -> None:
            descent.engine.watch(_core.TableEncoder(table, terms), task.targets(valid, labels))

        watched = watch_sets(sets, data, self._schema, task, watch)
        descent.scoreboard = Scoreboard.of(
            descent.engine, objective, watched, params["eval_metric"]
        )
        self._terms, self._threads = terms, thread_count(params["n_jobs"])

    def run(self, callbacks: Callbacks) -> Learnt:
        descent = self._descent
        start = copy.deepcopy(descent.position)
        model = run_rounds(
            descent, range(self._epochs), callbacks, keeps_best=callbacks.stops_early
        )
        highest_start = self._check_loss_fell(start)
        kept = descent.position if self._is_stream else descent.position_after(model.n_rounds)
        return Learnt(model, kept, self._moments, highest_start)

    def _check_loss_fell(self, start: Position) -> float:
        """Steps that are far too long need not overflow. Returns the loss that it was held to."""
        end, rows = self._descent.position, len(self._data)
        # A short pass may be a little worse by luck.
        slack = 10 if self._is_stream or end.epochs < self._epochs else 1.25
        rounding = (
            0 if self._objective.link is _core.Link.IDENTITY else 1e-9 * self._units.gradient.max()
        )
        for stride in (1 + rows // _ROWS_TO_CHECK, 1):  # a sample can acquit, but not convict
            before, after = self._losses(self._data._subset(np.arange(0, rows, stride)), start, end)
            before = max(before, self._past.highest_start if self._past else 0)
            if after <= slack * before + rounding:
                return before
        metric = self._objective.metric
        raise self._descent.divergence(
            f"the training {metric} rose from {before:.4g} to {after:.4g}"
        )

    def _losses(self, data: Dataset, *positions: Position) -> list[float]:
        encoder = _core.TableEncoder(data._select(self._table), self._terms)
        targets = self._task.targets(data, self._task.encode(data))
        return [
            _core.linear_loss(
                encoder, targets, self._objective, at.base, at.coefficients, self._threads
            )
            for at in positions
        ]

    def _pose(self, terms: _core.Terms, threads: int) -> tuple[Problem, Position]:
        data, schema, past = self._data, self._schema, self._past
        labels = self._task.encode(data)
        objective = self._task.engine_objective(labels)
        targets = self._task.targets(data, labels, presets.scale_to_mean_one(data._weights))
        if past is None:
            base = np.array(objective.intercept(targets, threads))
            if self._is_stream and self._task.classes is not None:  # some may be yet to come
                base = base.clip(-math.log(len(data) + 1), math.log(len(data) + 1))
            position = Position.at(base, np.zeros((len(base), term_count(schema))))
        else:
            places = term_places(past.model._schema, schema)
            position = past.position.spread(places, term_count(schema))

        self._table = data._whole_table(schema)
        encoder = _core.TableEncoder(data._select(self._table), terms)
        self._measure(encoder, labels.reshape(len(data), -1), objective, threads)
        ranges = None
        if objective.link is _core.Link.LOG:
            ranges = np.array(_core.value_ranges(data._select(self._table), threads))
        scaling = self._moments[0].scaling(
            schema,
            self._units,
            ranges,
            is_sparse=data._source.csr is not None or data._source.is_sparse_frame,
        )
        return Problem(encoder, targets, len(data), objective, scaling), position

    def _measure(
        self, encoder: _core.TableEncoder, labels: Array, objective: _core.Objective, threads: int
    ) -> None:
        weights, offsets = self._data._weights, self._data._offsets
        if weights is not None:
            weights = weights * presets.weight_scale(weights, "auto")
        if offsets is not None and objective.link in (_core.Link.IDENTITY, _core.Link.SORTED):
            labels = labels - offsets[:, : labels.shape[1]]
        of_X, of_y = Moments(*encoder.moments(weights, threads)), Moments.of_labels(labels, weights)
        if self._past is not None and self._past.moments is not None:
            of_X, of_y = self._past.moments[0].merged(of_X), self._past.moments[1].merged(of_y)
        spread = of_y.deviation
        if self._task.objective in ("absolute_error", "huber", "quantile") and not self._is_stream:
            spread = np.minimum(spread, 3 * typical_deviation(labels, weights))
        self._moments: tuple[Moments, Moments] = (of_X, of_y)
        self._total_weight = float(of_y.weight[0])
        self._units = Units.of(self._task, objective, spread, of_y.mean)

    def _to_model(self, position: Position) -> Model:
        history = self._descent.scoreboard.history
        of_X = self._moments[0]
        is_far = (of_X.deviation > 0) & (np.abs(of_X.mean) > 100 * of_X.deviation)
        far = {
            "far_from_zero": [
                i for i in np.flatnonzero(is_far).tolist() if i not in self._schema.levels
            ]
        }
        return assemble(
            _core.Forest(position.base.tolist()),
            self._objective.link,
            self._schema,
            self._task.classes,
            needs_offsets=self._data._offsets is not None,
            notes=self._notes | far | {"history": history, "epochs": position.epochs},
            coefficients=position.coefficients.reshape(len(position.base), -1)[
                :, term_leaders(self._schema)
            ],
        )
