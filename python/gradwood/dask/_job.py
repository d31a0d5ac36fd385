"""On a worker: its share of one training. It is the ordinary one, with peers."""

from __future__ import annotations

import time
import traceback
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from distributed import secede

from gradwood import _core
from gradwood._data.census import Outline
from gradwood._data.dataset import Dataset
from gradwood._data.joining import PerRow, detached, join
from gradwood._data.schema import Schema
from gradwood._data.target_encoding import TargetEncoding
from gradwood._model import History, Model
from gradwood._training.boosting import Boosting
from gradwood._training.ground import Ground
from gradwood._training.resuming import check_resumable
from gradwood._training.scoreboard import Scoreboard
from gradwood._training.task import Task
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
    example: Dataset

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

    def to_score(self, pieces: list[Piece]) -> Dataset:
        """Every worker must take part in a score, if need be with a row that does not count."""
        if pieces:
            return join([detached(each.data) for each in pieces])
        nothing = detached(self.example)
        nothing._weights = np.zeros(1)
        return nothing


@dataclass(frozen=True)
class Order:
    """What every worker is told alike."""

    task: Task
    params: dict[str, Any]
    given: list[str]
    outline: Outline  # of the table as it is trained on
    encoding: TargetEncoding | None
    weight_scale: float
    start: Model | None
    whole_sets: dict[str, Dataset]  # without features, for the metrics that are no sums


@dataclass(frozen=True)
class Report:
    """Of the first worker; the others know the same."""

    model: Model
    scores: History  # of the latest rounds
    higher_is_better: bool
    seconds: float


class Share(Dataset):
    """A worker's training rows, under the schema and the cuts of the whole table."""

    def __init__(self, pieces: Sequence[Piece], order: Order, peers: _core.Communicator) -> None:
        PerRow.joined([PerRow.of(piece.data) for piece in pieces]).put_in(self)
        if self._weights is not None:
            self._weights = self._weights * order.weight_scale
        self._pieces, self._outline, self._peers, self._rows = pieces, order.outline, peers, None
        self._own_schema = order.encoding.original if order.encoding else order.outline.schema

    def _rows_of_all_peers(self) -> int:
        return self._outline.rows

    def _extended(self, schema: Schema) -> Schema:
        return self._schema()

    def _prepare(self, schema: Schema, max_bin: int | None, threads: int) -> _core.TrainingTable:
        pieces = self._pieces
        return self._outline.bin(
            lambda: (piece.data._table(schema) for piece in pieces), len(self), threads
        )

    def _prepare_encoded(
        self,
        encoding: TargetEncoding,
        max_bin: int | None,
        threads: int,
        like: _core.TrainingTable | None = None,
    ) -> _core.TrainingTable:
        own, pieces = encoding if like is None else encoding.as_served(), self._pieces

        def tables() -> Iterator[_core.Table]:
            for piece in pieces:
                yield own.apply(piece.data._table(own.original), piece.numbers, piece.data._groups)

        return self._outline.bin(tables, len(self), threads)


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
        params = order.params
        if params["n_jobs"] in (None, "auto"):
            params = params | {"n_jobs": self._threads}
        share, as_weighted = Share(pieces, order, peers), params | {"preset": "plain"}
        ground = Ground(share, order.task, as_weighted, order.start, order.encoding)
        if order.start is not None:
            check_resumable(order.start, ground, params)
        scoring = Scoreboard.of
        if order.whole_sets:
            wholes = [order.whole_sets[name] for name in names]
            scoring = partial(gathering_scoreboard, exchange, order.task, wholes, of_sets)
        self._boosting = Boosting(ground, sets, params, order.given, scoring)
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
