"""Training a linear model on batches that are too many to hold, by passing over them.

Batches may be sorted by label or by time, and steps taken in that order would forget the early
ones. So each reading gathers a random share of all the rows, as many as may be held.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.batched import MOST_CELLS_TO_GATHER, Batched
from gradwood._data.column import Array
from gradwood._data.dataset import Dataset
from gradwood._data.terms import term_count
from gradwood._model import Model
from gradwood._threads import thread_count
from gradwood._training.linear import Learnt, LinearTraining
from gradwood._training.linear_plan import plan
from gradwood._training.loop import Best, Callbacks, run_rounds
from gradwood._training.scoreboard import Scoreboard
from gradwood._training.task import Task
from gradwood._training.validation import watch_sets

_FEWEST_SAMPLED, _MOST_SAMPLED = 2_000, 20_000
_CELLS_FOR_A_ROW = 4  # of the table, that may be held at once
_ENOUGH_ROWS_SEEN = 3_000_000


def fit_in_passes(
    data: Batched,
    sets: dict[str, Dataset],
    task: Task,
    params: dict[str, Any],
    given: dict[str, Any],
    callbacks: Callbacks,
) -> Learnt:
    """It starts from a fit to a sample."""
    affordable = MOST_CELLS_TO_GATHER // data._source.width
    sample = data._sample(min(max(affordable, _FEWEST_SAMPLED), _MOST_SAMPLED) / len(data))
    sample._own_schema = data._schema()
    untuned = params | dict.fromkeys(("epochs", "batch_size", "optimizer"), "auto")
    pilot = LinearTraining(sample, {}, task, untuned, given, None, is_stream=False).run(
        Callbacks([])
    )
    params = params | _plan_passes(params, len(data), len(sample), pilot)
    start = replace(pilot, position=Learnt.of(pilot.model).position)
    passes = _Passes(data, sets, task, params, given, start, _share_count(data, sample))
    model = run_rounds(passes, range(params["epochs"]), callbacks, keeps_best=callbacks.stops_early)
    return replace(passes.best.after(model.n_rounds), model=model)


def _share_count(data: Batched, sample: Dataset) -> int:
    csr = sample._source.csr
    stored = len(data) * (data._source.width if csr is None else max(csr.nnz / len(sample), 1))
    return math.ceil(stored / max(MOST_CELLS_TO_GATHER, _CELLS_FOR_A_ROW * len(data)))


def _plan_passes(
    params: dict[str, Any], rows: int, pilot_rows: int, pilot: Learnt
) -> dict[str, Any]:
    """As for one fit to all the rows, whose rate falls to zero as the last pass ends."""
    assert pilot.moments is not None
    (of_X, of_y), schema = pilot.moments, pilot.model._schema
    chosen: dict[str, Any] = {}
    if params["epochs"] == "auto":
        chosen["epochs"] = min(max(math.ceil(_ENOUGH_ROWS_SEEN / rows), 2), 10)
    if params["reg_lambda"] == "auto":
        chosen["reg_lambda"] = pilot.model.params["reg_lambda"] * pilot_rows / rows
    length = of_X.squared_length(schema, float(of_y.weight[0]))
    return chosen | plan(params | chosen, rows, length, term_count(schema))


class _Passes:
    def __init__(
        self,
        data: Batched,
        sets: dict[str, Dataset],
        task: Task,
        params: dict[str, Any],
        given: dict[str, Any],
        start: Learnt,
        shares: int,
    ) -> None:
        self._data, self._task, self._params, self._given = data, task, params, given
        self._learnt, self._shares = start, shares
        self.best = Best(lambda: self._learnt)
        self._scores = _Scores(
            task, [each._in_memory() for each in sets.values()], start.model, params
        )
        watched = watch_sets(sets, data, data._schema(), task, lambda *_: None)
        objective, metrics = self._scores.objective, params["eval_metric"]
        self.scoreboard = Scoreboard.of(
            self._scores, objective, watched, task.metrics(objective, metrics)
        )

    def advance(self, index: int) -> None:
        self.best.keep_if(self.scoreboard.best_round, index)
        order = _core.shuffled(len(self._data), self._params["random_state"], index)
        for rows in np.array_split(order, self._shares):
            batch = self._data._subset(np.sort(rows))._in_memory()
            training = LinearTraining(
                batch, {}, self._task, self._params, self._given, self._learnt, is_stream=True
            )
            self._learnt = training.run(Callbacks([]))
        self._scores.model = self._learnt.model

    def model(self, rounds: int) -> Model:
        model = self.best.after(rounds).model
        params = model.params | {"epochs": self._params["epochs"]}
        return model._revised(
            {"epochs": rounds, "history": self.scoreboard.history, "params": params}
        )


class _Scores:
    """Of a model on some sets."""

    def __init__(
        self, task: Task, sets: list[Dataset], model: Model, params: dict[str, Any]
    ) -> None:
        self._task, self._sets, self.model = task, sets, model
        self._threads = thread_count(params["n_jobs"])
        self.objective = task.engine_objective(task.encode(sets[0]) if sets else np.zeros(0))

    def responses(self, watched: int, /) -> Array:
        data, model = self._sets[watched], self.model
        return model._engine.predict(
            data._table(model._schema), data._offsets, 0, False, self._threads
        ).T

    def score(self, watched: int, metric: str, /) -> float:
        data = self._sets[watched]
        targets = self._task.targets(data, self._task.encode(data))
        return self.objective.score(metric, targets, self.responses(watched))
