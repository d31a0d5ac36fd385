"""Training a linear model on batches that are too many to hold, by passing over them.

Batches may be sorted by label or by time, and steps taken in that order would forget the early
ones. So each reading gathers a random share of all the rows, as many as may be held.
"""

import math
from dataclasses import replace

import numpy as np

from gradwood import _core
from gradwood._data.batched import MOST_CELLS_TO_GATHER
from gradwood._data.rows import Rows
from gradwood._fit.loop import Best, Callbacks, run_rounds
from gradwood._fit.scoreboard import Scoreboard
from gradwood._fit.validation import Problem, reader, watch_sets
from gradwood._linear.plan import plan_for_fit
from gradwood._linear.training import Learnt, LinearTraining
from gradwood._model.data import ModelData
from gradwood._model.terms import term_count
from gradwood._params.resolved import LinearParams
from gradwood._types import Array

_FEWEST_SAMPLED, _MOST_SAMPLED = 2_000, 20_000
_CELLS_FOR_A_ROW = 4  # of the table, that may be held at once
_ENOUGH_ROWS_SEEN = 3_000_000


def fit_in_passes(problem: Problem, params: LinearParams, callbacks: Callbacks) -> Learnt:
    """It starts from a fit to a sample."""
    data = problem.data
    affordable = MOST_CELLS_TO_GATHER // data.source.width
    sample = data.sample(min(max(affordable, _FEWEST_SAMPLED), _MOST_SAMPLED) / len(data))
    sample.own_schema = data.schema()
    untuned = replace(params, epochs="auto", batch_size="auto", optimizer="auto")
    training = LinearTraining(Problem(problem.task, sample, {}), untuned, None, is_stream=False)
    pilot = training.run(Callbacks())
    params = _plan_passes(params, len(data), len(sample), pilot)
    start = replace(pilot, position=Learnt.of(pilot.model).position)
    passes = _Passes(problem, params, start, _share_count(data, sample))
    model = run_rounds(passes, range(int(params.epochs)), callbacks)
    return replace(passes.best.after(model.n_rounds), model=model)


def _share_count(data: Rows, sample: Rows) -> int:
    csr = sample.source.csr
    stored = len(data) * (data.source.width if csr is None else max(csr.nnz / len(sample), 1))
    return math.ceil(stored / max(MOST_CELLS_TO_GATHER, _CELLS_FOR_A_ROW * len(data)))


def _plan_passes(params: LinearParams, rows: int, pilot_rows: int, pilot: Learnt) -> LinearParams:
    """As for one fit to all the rows, whose rate falls to zero as the last pass ends."""
    assert pilot.moments is not None
    (of_X, of_y), schema = pilot.moments, pilot.model.schema
    params = params.filled(
        epochs=min(max(math.ceil(_ENOUGH_ROWS_SEEN / rows), 2), 10),
        reg_lambda=(pilot.model.params["reg_lambda"] or 0) * pilot_rows / rows,
    )
    length = of_X.squared_length(schema, float(of_y.weight[0]))
    return plan_for_fit(params, rows, length, term_count(schema))


class _Passes:
    """A `Trainer` whose round is a pass over all the batches. It scores its latest model."""

    def __init__(self, problem: Problem, params: LinearParams, start: Learnt, shares: int) -> None:
        data, sets, task = problem.data, problem.sets, problem.task
        self._problem, self._params = problem, params
        self._learnt, self._shares = start, shares
        self.best = Best(lambda: self._learnt)
        self._sets = [each.in_memory() for each in sets.values()]
        labels = task.encode(self._sets[0]) if sets else np.zeros(0)
        self._objective = task.engine_objective(labels)
        watched = watch_sets(sets, data, reader(data.schema()), task, lambda *_: None)
        metrics = task.metrics(self._objective, params.eval_metric)
        self.scoreboard = Scoreboard.of(self, self._objective, watched, metrics)

    def advance(self, index: int) -> None:
        self.best.keep_if(self.scoreboard.best_round, index)
        data = self._problem.data
        order = _core.shuffled(len(data), self._params.random_state, index)
        for rows in np.array_split(order, self._shares):
            batch = replace(self._problem, data=data.subset(np.sort(rows)).in_memory(), sets={})
            training = LinearTraining(batch, self._params, self._learnt, is_stream=True)
            self._learnt = training.run(Callbacks())

    def model(self, rounds: int) -> ModelData:
        model = self.best.after(rounds).model
        params, history = {**model.params, "epochs": self._params.epochs}, self.scoreboard.history
        return model.revised(
            metadata=replace(model.metadata, epochs=rounds, history=history, params=params)
        )

    def responses(self, watched: int, /) -> Array:
        return self._learnt.model.responses(self._sets[watched], self._params.threads).T

    def score(self, watched: int, metric: str, /) -> float:
        task, data = self._problem.task, self._sets[watched]
        targets = task.targets(data, task.encode(data))
        return self._objective.score(metric, targets, self.responses(watched))
