"""On a worker: its share of one training. It is the ordinary one, with peers."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from distributed import Worker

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
from gradwood._training.task import Task
from gradwood.dask._cluster import Lost
from gradwood.dask._exchange import Exchange
from gradwood.dask._parts import Homes, Part, Piece

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Allotment:
    """A worker's rows of one table."""

    parts: list[Part]
    homes: Homes | None
    strays: dict[int, list[Piece]]
    example: Dataset

    async def open(self, worker: Worker) -> list[Piece]:
        pieces = []
        for part in self.parts:
            if (data := await part.open(worker)) is None:
                raise ValueError(f"partition {part.index} has other rows than before")
            if self.homes is None:
                pieces.append(Piece(data, range(part.first, part.first + len(data))))
            else:
                by_home = await asyncio.to_thread(self.homes.divide, data, part.first)
                pieces += [by_home[part.first], *self.strays[part.first]]
        return pieces

    async def to_score(self, worker: Worker) -> Dataset:
        """Every worker must take part in a score, if need be with a row that does not count."""
        if pieces := await self.open(worker):
            return await asyncio.to_thread(lambda: join([detached(each.data) for each in pieces]))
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
    """It ends by itself if the client does not call for `timeout` seconds."""

    _boosting: Boosting

    def __init__(self, worker: Worker, name: str, peers: list[str], timeout: float) -> None:
        self._worker, self._name, self._count, self._timeout = worker, name, len(peers), timeout
        self.exchange = Exchange(worker, name, peers, timeout)
        self._thread = ThreadPoolExecutor(1, name)
        self._expiry = asyncio.get_running_loop().call_later(timeout, self.dismiss)

    async def start(
        self, order: Order, data: Allotment, sets: dict[str, Allotment]
    ) -> Report | None:
        pieces = await data.open(self._worker)
        watched = {name: await each.to_score(self._worker) for name, each in sets.items()}
        return await self._run(lambda: self._start(order, pieces, watched))

    async def boost(self, rounds: range) -> Report | None:
        return await self._run(lambda: self._boost(rounds))

    def close(self) -> None:
        """The worker calls this too, as it shuts down."""
        self._expiry.cancel()
        self.exchange.close()
        self._thread.shutdown(wait=False)

    def dismiss(self) -> None:
        self.close()
        self._worker.extensions.pop(self._name, None)

    async def _run(self, work: Callable[[], _Result]) -> _Result:
        loop = asyncio.get_running_loop()
        self._expiry.cancel()
        try:
            return await loop.run_in_executor(self._thread, work)
        finally:
            if self._name in self._worker.extensions:
                self._expiry = loop.call_later(self._timeout, self.dismiss)

    def _start(self, order: Order, pieces: list[Piece], sets: dict[str, Dataset]) -> Report | None:
        runs = [run for piece in pieces for run in piece.runs()]
        peers = _core.Communicator(self.exchange.add_up, self.exchange.rank, self._count, runs)
        params = order.params
        if params["n_jobs"] in (None, "auto"):
            params = params | {"n_jobs": self._worker.state.nthreads}
        share, as_weighted = Share(pieces, order, peers), params | {"preset": "plain"}
        ground = Ground(share, order.task, as_weighted, order.start, order.encoding)
        if order.start is not None:
            check_resumable(order.start, ground, params)
        self._boosting = Boosting(ground, sets, params, order.given)
        return self._report(0 if order.start is None else order.start.n_rounds, 1, 0.0)

    def _boost(self, rounds: range) -> Report | None:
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


async def enlist(name: str, peers: list[str], timeout: float, dask_worker: Worker) -> None:
    dask_worker.extensions[name] = Job(dask_worker, name, peers, timeout)


async def relay(name: str, method: Callable[..., Any], *arguments: Any, dask_worker: Worker) -> Any:
    if name not in dask_worker.extensions:
        raise Lost("the training was ended, since its client had been silent")
    return await method(dask_worker.extensions[name], *arguments)


async def dismiss(name: str, dask_worker: Worker) -> None:
    if name in dask_worker.extensions:
        dask_worker.extensions[name].dismiss()
