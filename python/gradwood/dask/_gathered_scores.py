"""On a worker: metrics that are no sums over rows, such as AUC or the user's own.

Every worker has a set's labels, and the peers put their predictions together after each round.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._data.rows import Rows
from gradwood._fit.scoreboard import Engine, Scoreboard, Watched
from gradwood._fit.task import Task
from gradwood._types import Array
from gradwood.dask._exchange import Exchange
from gradwood.dask._limits import is_sum
from gradwood.dask._parts import Piece


def gathering_scoreboard(
    exchange: Exchange,
    task: Task,
    wholes: list[Rows],
    pieces: list[list[Piece]],
    engine: Engine,
    objective: _core.Objective,
    sets: list[Watched],
    metrics: Any,
) -> Scoreboard:
    """As `Scoreboard.of`. Each set has its rows in `wholes`, and this worker's in `pieces`."""
    labels = list(map(task.encode, wholes))
    rows = [np.concatenate([np.zeros(0, np.intp), *(x.numbers for x in own)]) for own in pieces]
    gathered = _Gathered(
        engine, objective, exchange, list(map(task.targets, wholes, labels)), labels, rows
    )
    watched = [
        replace(each, labels=y, weights=whole.weights)
        for each, y, whole in zip(sets, labels, wholes, strict=True)
    ]
    return Scoreboard.of(gathered, objective, watched, metrics)


@dataclass(frozen=True)
class _Gathered:
    engine: Engine
    objective: _core.Objective
    exchange: Exchange
    targets: list[_core.Targets]
    labels: list[Array]
    rows: list[Array]

    def score(self, watched: int, metric: str, /) -> float:
        if is_sum(metric):
            return self.engine.score(watched, metric)
        return self.objective.score(metric, self.targets[watched], self.responses(watched))

    def responses(self, watched: int, /) -> Array:
        own, rows = self.engine.responses(watched), self.rows[watched]
        whole = np.zeros((len(own), len(self.labels[watched])))
        whole[:, rows] = own[:, : len(rows)]
        self.exchange.add_up(whole.reshape(-1).view(np.int64))
        return whole
