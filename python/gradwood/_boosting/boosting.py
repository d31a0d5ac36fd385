"""One training of boosted trees, from its rows to the engine's boosters and back to a model."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from gradwood import _core
from gradwood._boosting.plan import Plan
from gradwood._boosting.training_data import TrainingData, prepare
from gradwood._data.per_row import for_each_margin
from gradwood._data.rows import Rows
from gradwood._fit.constraints import by_name, constraints_of
from gradwood._fit.scoreboard import Scoreboard
from gradwood._fit.task import Task
from gradwood._fit.validation import watch_sets
from gradwood._model.data import ModelData, assemble, with_base
from gradwood._model.metadata import Metadata
from gradwood._model.survival import with_baseline
from gradwood._params.growth import boosters_of
from gradwood._params.resolved import BoostParams
from gradwood._params.rules import BadParameter
from gradwood._params.schedules import rate_at
from gradwood._table.source import Source
from gradwood._types import Array


class Boosting:
    """A `Trainer` of an ensemble of boosters, in this process."""

    def __init__(
        self,
        prepared: TrainingData,
        sets: dict[str, Rows],
        params: BoostParams,
        scoreboard_of: Callable[..., Scoreboard] = Scoreboard.of,
    ) -> None:
        self._prepared, self._params = prepared, params
        task, objective, schema = prepared.task, prepared.objective, prepared.schema
        self._shifts = _checked_shifts(params, task)
        forest, start = prepared.forest, prepared.start
        if start is not None and self._shifts and start.params.get(str(task.shift_name)):
            forest = with_base(forest, start.metadata.unshifted_base)
        self._constraints = constraints = constraints_of(params, prepared.users_schema)
        self.engine = _core.Ensemble(
            prepared.table,
            prepared.targets,
            objective,
            forest,
            boosters_of(
                params,
                prepared.on_encoded_columns(constraints, params.unused_columns or ()),
                prepared.additive_model,
            ),
            params.random_state,
            prepared.threads,
            prepared.data.peers,
            prepared.data.table(schema) if prepared.unencoded_rounds else None,
        )
        if prepared.served is not None:
            self.engine.count_rows_in(prepared.served)
        self._targets: list[_core.Targets] = []
        self._sets = list(sets.values())
        self._watched = watch_sets(
            sets,
            prepared.data,
            prepared.read,
            task,
            lambda X, rows, y: self._watch(X, task.targets(rows, y, offsets=self._shifted(rows))),
        )
        self._metrics = task.metrics(objective, params.eval_metric)
        self.scoreboard = scoreboard_of(self.engine, objective, self._watched, self._metrics)
        if sets and start is not None and start.n_rounds > 0:
            self.scoreboard.resume(start.metadata.history, start.n_rounds)

    @cached_property
    def metadata(self) -> Metadata:
        prepared, task, schema = self._prepared, self._prepared.task, self._prepared.schema
        own = by_name(self._constraints, schema) | {"eval_metric": self._metrics}
        return replace(
            Metadata.of_fit("boosted", task.shaping(self._params) | own, self._params),
            has_raw_categories=bool(schema.categories) and not prepared.replaces_categories,
            is_one_query=task.is_one_query,
        )

    @classmethod
    def of(cls, plan: Plan) -> Boosting:
        problem = plan.problem
        prepared = plan.prepared or prepare(problem.data, problem.task, plan.params, plan.start)
        return cls(prepared, problem.sets, plan.params)

    def advance(self, index: int) -> None:
        advance_together([self], index)

    def rates(self, index: int) -> list[float]:
        rate = rate_at(self._params.learning_rate, index)
        if rate >= 2 and not callable(self._prepared.task.objective):
            raise BadParameter(
                f"learning_rate is {rate:g}, but from 2 up each tree overshoots by more than it "
                "corrects; use at most 1"
            )
        return [rate * member.pace for member in self._params.mixture or ()] or [rate]

    def end_round(self, index: int) -> None:
        params = self._params
        first = self._prepared.forest.rounds - params.pilot_rounds  # those of any init_model
        if params.residual_forest and index + 1 == first + params.n_estimators:
            self.engine.add_residual_forest(params.residual_forest)

    def training_margins(self) -> Array:
        return self.engine.training_margins().reshape(len(self._prepared.data), -1).T

    def residual_steps(self, margins: Array, left_out: Array) -> list[Array]:
        """What a residual forest would add for the training rows, and for the set that decides, if
        it were fitted at these margins and without those rows."""
        steps = self.engine.residual_steps(margins.T, left_out)
        return [each.reshape(-1, len(margins)).T for each in steps]

    def follow(self, source: Source, offsets: Array | None) -> Callable[[], Array]:
        """What gives the margins of more rows, as they are after the latest round."""
        self._watch(
            self._prepared.schema.encode(source),
            _core.Targets(np.zeros(0), None, offsets, None, None, None),
        )
        return partial(self.engine.margins, len(self._targets) - 1)

    def last_margins(self) -> Array:
        """Of the set that decides."""
        return self.engine.margins(len(self._watched) - 1)

    def squared_errors(self, margins: Array) -> Array:
        """Of each output's responses, for each row of the set that decides, with its weight."""
        watched, responses = (
            self._watched[-1],
            _core.respond(self._prepared.objective.link, margins),
        )
        labels = watched.labels.T
        if labels.ndim == 1:
            labels = labels == np.arange(len(responses))[:, None]
        errors: Array = (responses - labels) ** 2
        return errors if watched.weights is None else errors * watched.weights

    def best_shifts(self, margins: Array) -> list[float]:
        """What to add to these margins of the set that decides, for the least loss."""
        task, valid = self._prepared.task, self._sets[-1]
        if task.shift_name == "spread_shift":
            objective = self._prepared.objective
            responses = _core.respond(objective.link, margins)
            return [0.0, math.log(objective.best_spread_factor(self._targets[-1], responses))]
        targets = task.targets(valid, task.encode(valid), offsets=margins.T)
        return self._prepared.objective.intercept(targets, 1)

    def scoreboard_at(self, margins: Array) -> Scoreboard:
        """Of the set that decides, at other margins."""
        objective = self._prepared.objective
        scored = _Scored(objective, self._targets[-1], _core.respond(objective.link, margins))
        return Scoreboard.of(scored, objective, self._watched[-1:], self._metrics)

    def model(self, rounds: int, *, keeps_categories: bool = False) -> ModelData:
        """Unless it keeps them all, it has only the categories that its trees need."""
        prepared = self._prepared
        forest = prepared.on_own_columns(self.engine.forest(rounds))
        metadata = replace(self.metadata, history=self.scoreboard.whole_history)
        if self._shifts:
            metadata = replace(metadata, unshifted_base=forest.base)
            forest = with_base(forest, np.add(forest.base, self._shifts))
        keeps_categories |= self._params.as_xgboost is not None
        model = assemble(
            forest,
            prepared.objective.link,
            prepared.users_schema,
            prepared.task.classes,
            metadata,
            needs_offsets=prepared.data.offsets is not None,
            trained_rows=None if keeps_categories else prepared.data.rows_of_all_peers(),
        )
        if prepared.task.objective != "cox" or self._params.as_xgboost is not None:
            return model
        return with_baseline(model, prepared.data, prepared.threads)

    def _shifted(self, valid: Rows) -> Array | None:
        """Its offsets, with what the model adds to the trees."""
        if not self._shifts:
            return None
        shifts: Array = np.tile(self._shifts, (len(valid), 1))
        offsets = for_each_margin(valid.offsets, self._prepared.task.objective)
        return shifts if offsets is None else shifts + offsets

    def _watch(self, table: _core.Table, targets: _core.Targets) -> None:
        original = table if self._prepared.unencoded_rounds else None
        self.engine.watch(self._prepared.encoded(table), targets, original)
        self._targets.append(targets)


def _checked_shifts(params: BoostParams, task: Task) -> list[float]:
    shifts = params.quantile_shifts
    if shifts is not None and (task.objective != "quantile" or len(shifts) != task.outputs):
        raise BadParameter("quantile_shifts needs objective='quantile', and one value an output")
    if params.spread_shift is not None and task.shift_name != "spread_shift":
        raise BadParameter(
            "spread_shift needs an objective that is a distribution, such as 'normal'"
        )
    return params.shifts


def advance_together(trainings: Sequence[Boosting], index: int) -> None:
    """A round of each, shared among the threads."""
    _core.Ensemble.boost(
        [each.engine for each in trainings],
        [rate for each in trainings for rate in each.rates(index)],
    )
    for each in trainings:
        each.end_round(index)


class _Scored:
    def __init__(
        self, objective: _core.Objective, targets: _core.Targets, responses: Array
    ) -> None:
        self._objective, self._targets, self._responses = objective, targets, responses

    def score(self, watched: int, metric: str, /) -> float:
        return self._objective.score(metric, self._targets, self._responses)

    def responses(self, watched: int, /) -> Array:
        return self._responses
