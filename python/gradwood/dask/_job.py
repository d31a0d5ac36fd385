"""On a worker: its share of one training. It is the ordinary one, with peers."""

from __future__ import annotations

import time
import traceback
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from distributed import secede

from gradwood import _core
from gradwood._boosting.boosting import Boosting
from gradwood._boosting.training_data import TrainingData
from gradwood._data.joining import PerRow, detached, join
from gradwood._data.rows import Rows
from gradwood._data.summary import Binning
from gradwood._data.target_encoding import TargetEncoding
from gradwood._fit.scoreboard import Scoreboard
from gradwood._fit.task import Task
from gradwood._model.data import ModelData
from gradwood._params.resolved import BoostParams
from gradwood._table.schema import Schema
from gradwood._types import History
from gradwood.dask._cluster import Lost
from gradwood.dask._exchange import Exchange
from gradwood.dask._gathered_scores import gathering_scoreboard
from gradwood.dask._parts import Homes, Part, Piece

# By name and rank, since workers may share a process.
JOBS: weakref.WeakValueDictionary[tuple[str, int], Job] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class Allotment:
    """A worker's rows of one table."""

    parts: list[Part]
    homes: Homes | None
    strays: dict[int, list[Piece]]
    example: Rows

    def open(self, partitions: list[dict[str, Any]]) -> list[Piece]:
        pieces = []
        for part, fields in zip(self.parts, partitions, strict=True):
            if (data := part.open(fields)) is None:
                raise ValueError(f"partition {part.index} has other rows than before")
            if self.homes is None:
                pieces.append(Piece(data, range(part.first, part.first + len(data))))
            else:
                pieces += [
                    self.homes.divide(data, part.first)[part.first],
                    *self.strays[part.first],
                ]
        return pieces

    def to_score(self, pieces: list[Piece]) -> Rows:
        """Every worker must take part in a score, if need be with a row that does not count."""
        if pieces:
            return join([detached(each.data) for each in pieces])
        nothing = detached(self.example)
        nothing.weights = np.zeros(1)
        return nothing


@dataclass(frozen=True)
class Order:
    """What every worker is told alike."""

    task: Task
    params: BoostParams
    binning: Binning  # of the table as it is trained on
    encoding: TargetEncoding | None
    weight_scale: float
    start: ModelData | None
    whole_sets: dict[str, Rows]  # without features, for the metrics that are no sums


@dataclass(frozen=True)
class Report:
    """Of the first worker; the others know the same."""

    model: ModelData
    scores: History  # of the latest rounds
    higher_is_better: bool
    seconds: float


class Share(Rows):
    """A worker's training rows, under the schema and the cuts of the whole table."""

    def __init__(self, pieces: Sequence[Piece], order: Order, peers: _core.Communicator) -> None:
        PerRow.joined([PerRow.of(piece.data) for piece in pieces]).put_in(self)
        if self.weights is not None:
            self.weights = self.weights * order.weight_scale
        self._pieces, self._binning, self.peers, self.row_ids = pieces, order.binning, peers, None
        self.own_schema = order.encoding.original if order.encoding else order.binning.schema
        self.derived = pieces[0].data.derived

    def weight_scale(self) -> float:
        """Its weights have the scale of the whole table already."""
        return 1.0

    def rows_of_all_peers(self) -> int:
        return self._binning.rows

    def extended_schema(self, schema: Schema) -> Schema:
        return self.schema()

    def prepare(self, schema: Schema, max_bin: int | None, threads: int) -> _core.TrainingTable:
        pieces = self._pieces
        return self._binning.bin(
            lambda: (piece.data.table(schema) for piece in pieces), len(self), threads
        )

    def prepare_encoded(
        self,
        encoding: TargetEncoding,
        max_bin: int | None,
        threads: int,
        like: _core.TrainingTable | None = None,
    ) -> _core.TrainingTable:
        own, pieces = encoding if like is None else encoding.as_served(), self._pieces

        def tables() -> Iterator[_core.Table]:
            for piece in pieces:
                yield own.apply(piece.data.table(own.original), piece.numbers, piece.data.groups)

        return self._binning.bin(tables, len(self), threads)


class Job:
    """An actor, so that it lives as long as the client wants it. Tasks do its work."""

    _boosting: Boosting
    exchange: Exchange

    def __init__(self, name: str, rank: int, threads: int, timeout: float) -> None:
        self._name, self._rank, self._threads, self._timeout = name, rank, threads, timeout
        JOBS[name, rank] = self

    def start(
        self,
        mailboxes: list[Any],
        order: Order,
        allotments: list[Allotment],
        partitions: list[list[dict[str, Any]]],
        names: list[str],
    ) -> Report | None:
        """The training rows come first, and then the sets that have those names."""
        self.exchange = exchange = Exchange(self._name, self._rank, mailboxes, self._timeout)
        pieces, *of_sets = map(Allotment.open, allotments, partitions)
        sets = dict(zip(names, map(Allotment.to_score, allotments[1:], of_sets), strict=True))
        runs = [run for piece in pieces for run in piece.runs()]
        peers = _core.Communicator(exchange.add_up, self._rank, len(mailboxes), runs)
        params = replace(order.params, n_jobs=order.params.n_jobs or self._threads)
        share = Share(pieces, order, peers)
        prepared = TrainingData(share, order.task, params, order.start, order.encoding)
        scoring = Scoreboard.of
        if order.whole_sets:
            wholes = [order.whole_sets[name] for name in names]
            scoring = partial(gathering_scoreboard, exchange, order.task, wholes, of_sets)
        self._boosting = Boosting(prepared, sets, params, scoring)
        return self._report(0 if order.start is None else order.start.n_rounds, 1, 0.0)

    def boost(self, rounds: range) -> Report | None:
        began = time.perf_counter()
        for index in rounds:
            self._boosting.advance(index)
            self._boosting.scoreboard.record()
        return self._report(rounds.stop, len(rounds), time.perf_counter() - began)

    def _report(self, rounds: int, latest: int, seconds: float) -> Report | None:
        if self.exchange.rank > 0:
            return None
        board = self._boosting.scoreboard
        scores = {
            name: {metric: values[-latest:] for metric, values in metrics.items()}
            for name, metrics in board.history.items()
        }
        return Report(self._boosting.model(rounds), scores, board.higher_is_better, seconds)


def train(name: str, rank: int, method: Callable[..., Any], *arguments: Any) -> Any:
    """It leaves the worker's pool of threads, or trainings could starve one another's peers."""
    secede()
    if (name, rank) not in JOBS:
        raise Lost("the training was ended")
    try:
        return method(JOBS[name, rank], *arguments)
    except BaseException as error:
        traceback.clear_frames(error.__traceback__)  # which would keep the job and its bins
        raise
