"""One training of a linear model on rows in memory: a whole fit, or a pass over one batch."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.rows import Rows
from gradwood._data.weights import scale_to_mean_one, weight_scale
from gradwood._fit.loop import Callbacks, run_rounds
from gradwood._fit.loss_settings import typical_deviation
from gradwood._fit.scoreboard import Scoreboard
from gradwood._fit.validation import Problem, reader, watch_sets
from gradwood._linear.descent import Descent, LinearProblem, Position
from gradwood._linear.plan import plan_for_fit, plan_for_stream
from gradwood._linear.standardise import Moments, Units
from gradwood._model.data import ModelData, assemble
from gradwood._model.metadata import Metadata
from gradwood._model.terms import term_count, term_leaders, term_places
from gradwood._params.resolved import LinearParams
from gradwood._types import Array

_ROWS_TO_CHECK = 10_000


@dataclass(frozen=True)
class Learnt:
    """A model with what `partial_fit` goes on from. A model file has only the model."""

    model: ModelData
    position: Position
    moments: tuple[Moments, Moments] | None = None  # of the features and the labels
    highest_start: float = 0.0  # of the losses before training on each batch

    @classmethod
    def of(cls, model: ModelData, state: dict[str, Any] | None = None) -> Learnt:
        if state is not None:
            moments = state["moments"] and tuple(Moments(**each) for each in state["moments"])
            return cls(model, Position(**state["position"]), moments, state["highest_start"])
        base = model.engine.forest.base
        position = Position.at(base, model.engine.coefficients().reshape(len(base), -1))
        position.epochs = model.n_rounds
        return cls(model, position)

    def state(self) -> dict[str, Any]:
        """All but the model, as plain data for an estimator to pickle."""
        return {
            "position": vars(self.position),
            "moments": self.moments and list(map(vars, self.moments)),
            "highest_start": self.highest_start,
        }


class LinearTraining:
    def __init__(
        self, problem: Problem, params: LinearParams, past: Learnt | None, *, is_stream: bool
    ) -> None:
        data, task = problem.data, problem.task
        task.check_learnable(data)
        self._data, self._task, self._past, self._is_stream = data, task, past, is_stream
        self._schema = data.schema() if past is None else data.extended_schema(past.model.schema)
        self._terms, self._threads = _core.Terms(self._schema.features()), params.threads
        labels = task.encode(data)
        self._objective = objective = task.engine_objective(labels)
        posed, position = self._pose(labels)

        named = {"optimizer": params.optimizer} if params.is_given("optimizer") else {}
        length = self._moments[0].squared_length(self._schema, self._total_weight)
        if is_stream:
            params = plan_for_stream(params, len(data), length)
        else:
            params = plan_for_fit(params, len(data), length, posed.encoder.terms)
        if params.reg_lambda == "auto":
            params = replace(params, reg_lambda=self._units.curvature / self._total_weight)
        params = params.filled(eval_metric=task.metrics(objective, params.eval_metric))
        self._epochs = int(params.epochs)
        metadata = Metadata.of_fit("linear", task.shaping(params) | named, params)
        self._metadata = replace(metadata, validated_on=problem.validated_on)

        self._descent = descent = Descent(posed, position, params, self._to_model)

        def watch(table: _core.Table, valid: Rows, labels: Any) -> None:
            encoder = _core.TableEncoder(table, self._terms)
            descent.engine.watch(encoder, task.targets(valid, labels))

        watched = watch_sets(problem.sets, data, reader(self._schema), task, watch)
        descent.scoreboard = Scoreboard.of(descent.engine, objective, watched, params.eval_metric)

    def run(self, callbacks: Callbacks) -> Learnt:
        descent = self._descent
        start = copy.deepcopy(descent.position)
        model = run_rounds(descent, range(self._epochs), callbacks)
        highest_start = self._check_loss_fell(start)
        kept = descent.position if self._is_stream else descent.best.after(model.n_rounds)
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
            before, after = self._losses(self._data.subset(np.arange(0, rows, stride)), start, end)
            before = max(before, self._past.highest_start if self._past else 0)
            if after <= slack * before + rounding:
                return before
        metric = self._objective.metric
        raise self._descent.divergence(
            f"the training {metric} rose from {before:.4g} to {after:.4g}"
        )

    def _losses(self, data: Rows, *positions: Position) -> list[float]:
        encoder = _core.TableEncoder(data.select(self._table), self._terms)
        targets = self._task.targets(data, self._task.encode(data))
        return [
            _core.linear_loss(
                encoder, targets, self._objective, at.base, at.coefficients, self._threads
            )
            for at in positions
        ]

    def _pose(self, labels: Array) -> tuple[LinearProblem, Position]:
        data, schema, past, objective = self._data, self._schema, self._past, self._objective
        targets = self._task.targets(data, labels, scale_to_mean_one(data.weights))
        if past is None:
            base = np.array(objective.intercept(targets, self._threads))
            if self._is_stream and self._task.classes is not None:  # some may be yet to come
                base = base.clip(-math.log(len(data) + 1), math.log(len(data) + 1))
            position = Position.at(base, np.zeros((len(base), term_count(schema))))
        else:
            places = term_places(past.model.schema, schema)
            position = past.position.spread(places, term_count(schema))

        self._table = data.whole_table(schema)
        table = data.select(self._table)
        encoder = _core.TableEncoder(table, self._terms)
        self._measure(encoder, labels.reshape(len(data), -1))
        ranges = None
        if objective.link is _core.Link.LOG:
            ranges = np.array(_core.value_ranges(table, self._threads))
        is_sparse = data.source.csr is not None or data.source.is_sparse_frame
        scaling = self._moments[0].scaling(schema, self._units, ranges, is_sparse=is_sparse)
        return LinearProblem(encoder, targets, len(data), objective, scaling), position

    def _measure(self, encoder: _core.TableEncoder, labels: Array) -> None:
        weights, offsets, objective = self._data.weights, self._data.offsets, self._objective
        if weights is not None:
            weights = weights * weight_scale(weights)
        if offsets is not None and objective.link in (_core.Link.IDENTITY, _core.Link.SORTED):
            labels = labels - offsets[:, : labels.shape[1]]
        of_X = Moments(*encoder.moments(weights, self._threads))
        of_y = Moments.of_labels(labels, weights)
        if self._past is not None and self._past.moments is not None:
            of_X, of_y = self._past.moments[0].merged(of_X), self._past.moments[1].merged(of_y)
        spread = of_y.deviation
        if self._task.objective in ("absolute_error", "huber", "quantile") and not self._is_stream:
            spread = np.minimum(spread, 3 * typical_deviation(labels, weights))
        self._moments: tuple[Moments, Moments] = (of_X, of_y)
        self._total_weight = float(of_y.weight[0])
        self._units = Units.of(self._task, objective, spread, of_y.mean)

    def _to_model(self, position: Position) -> ModelData:
        history = self._descent.scoreboard.history
        of_X = self._moments[0]
        is_far = (of_X.deviation > 0) & (np.abs(of_X.mean) > 100 * of_X.deviation)
        far = [i for i in np.flatnonzero(is_far).tolist() if i not in self._schema.categories]
        return assemble(
            _core.Forest(position.base.tolist()),
            self._objective.link,
            self._schema,
            self._task.classes,
            replace(self._metadata, far_from_zero=far, history=history, epochs=position.epochs),
            needs_offsets=self._data.offsets is not None,
            coefficients=position.coefficients[:, term_leaders(self._schema)],
        )
