"""On the client: the rounds of a training that the workers run.

They run some rounds at a time, and return the scores and the model. The client then shows those
rounds to the callbacks one by one. After a loss, other workers go on from that model.
"""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, cast

from gradwood._boosting.encoding import fit_encoding
from gradwood._boosting.plan import Plan
from gradwood._fit.scoreboard import Scoreboard
from gradwood._model.data import ModelData
from gradwood._params.arguments import RANKING
from gradwood._threads import thread_count
from gradwood.dask import _job
from gradwood.dask._cluster import Lost
from gradwood.dask._distributed import Distributed
from gradwood.dask._exchange import Mailbox, close_mailboxes
from gradwood.dask._job import Allotment, Job, Order, Report
from gradwood.dask._limits import metrics_in, needs_whole_sets
from gradwood.dask._parts import Part

_LEAST_SECONDS_A_CALL = 0.8
_MOST_SECONDS_TO_DISMISS = 5


class RemoteBoosting:
    def __init__(self, plan: Plan) -> None:
        task, params, start = plan.problem.task, plan.params, plan.start
        self._data = data = cast(Distributed, plan.problem.data)
        self._sets = sets = cast(dict[str, Distributed], plan.problem.sets)
        self._cluster = data.cluster
        encoding = fit_encoding(data, task, params, start)
        summary = data.binning_summary(encoding or (None if start is None else start.schema.wide))
        is_scaled = not params.is_plain and not data.has_whole_weights
        most = max(map(len, sets.values()), default=0) * task.outputs
        wholes = sets if needs_whole_sets(params, most) else {}
        self._order = Order(
            task,
            params,
            summary.binning(params.max_bin, thread_count(None)),
            encoding,
            1 / data.mean_weight if is_scaled else 1.0,
            start,
            {name: each.per_row() for name, each in wholes.items()},
        )
        self._first = self._done = plan.rounds.start
        self._last, self._stride = plan.rounds.stop, 1
        self._name, self._team = "", list[str]()
        self._actors: list[Any] = []  # their futures, which keep them alive

    def begin(self) -> None:
        self._report = self._persevering(self._start)
        self._place = 0  # of the round at hand, among the report's
        self.metadata = self._report.model.metadata
        scorers = {
            name: {metric: partial(self._score, name, metric) for metric in metrics}
            for name, metrics in self._report.scores.items()
        }
        self.scoreboard = Scoreboard(scorers, higher_is_better=self._report.higher_is_better)
        if self._sets and (start := self._order.start) is not None and self._first > 0:
            self.scoreboard.resume(start.metadata.history, self._first)

    def advance(self, index: int) -> None:
        self._place += 1
        if index == self._done:
            rounds = range(index, min(index + self._stride, self._last))
            self._report = self._persevering(lambda: self._boost(rounds))
            self._done, self._place = rounds.stop, 0

    def model(self, rounds: int) -> ModelData:
        model, history = self._report.model, self.scoreboard.whole_history
        return model.revised(
            forest=model.engine.forest.head(rounds),
            metadata=replace(self.metadata, history=history),
        )

    def dismiss(self) -> None:
        """A worker that misses this stops waiting for its peers after the timeout."""
        team, self._team, client = self._team, [], self._cluster.client
        actors, self._actors = self._actors, []
        with suppress(OSError):
            client.cancel(actors, force=True)
            living = [each for each in team if each in client.nthreads()]
            if living:
                closing = partial(
                    client.run, close_mailboxes, self._name, workers=living, asynchronous=True
                )
                client.sync(closing, callback_timeout=_MOST_SECONDS_TO_DISMISS)

    def _score(self, name: str, metric: str) -> float:
        return self._report.scores[name][metric][self._place]

    def _boost(self, rounds: range) -> Report:
        if not self._team:
            self._start()
        began = time.perf_counter()
        report = self._relay(dict.fromkeys(self._team, (Job.boost, rounds)))
        overhead = time.perf_counter() - began - report.seconds
        if report.seconds < max(_LEAST_SECONDS_A_CALL, 10 * overhead):
            self._stride *= 2
        return report

    def _start(self) -> Report:
        order = self._order
        if self._done > self._first:
            rest = replace(order.params, n_estimators=self._last - self._done)
            order = replace(order, params=rest, start=self._report.model)
        allotted = self._allot(self._data, self._data.parts())
        own = {worker: each for worker, each in allotted.items() if each.parts}
        sets = {
            name: self._allot(each, _among(list(own), each.parts()))
            for name, each in self._sets.items()
        }
        self._name, self._team = f"gradwood-{uuid.uuid4().hex}", list(own)
        tables = [self._data, *self._sets.values()]
        mailboxes, calls = self._enlist(), {}
        for worker in own:
            allotments = [own[worker], *(each[worker] for each in sets.values())]
            partitions = [
                list(map(table.fields_of, each.parts))
                for table, each in zip(tables, allotments, strict=True)
            ]
            calls[worker] = (Job.start, mailboxes, order, allotments, partitions, list(sets))
        return self._relay(calls)

    def _enlist(self) -> list[Any]:
        """Makes each worker's actors, and returns handles on the mailboxes."""
        cluster, threads, mailboxes, jobs = self._cluster, self._cluster.client.nthreads(), [], []
        for rank, worker in enumerate(self._team):
            mailboxes.append(
                (worker, cluster.submit(worker, Mailbox, self._name, rank, actor=True))
            )
            arguments = (self._name, rank, threads.get(worker, 1), cluster.timeout)
            jobs.append((worker, cluster.submit(worker, Job, *arguments, actor=True)))
        self._actors = [actor for _, actor in mailboxes + jobs]
        cluster.wait(jobs)
        return cluster.gather(mailboxes)

    def _relay(self, calls: dict[str, tuple[Any, ...]]) -> Report:
        tasks = [
            (worker, self._cluster.submit(worker, _job.train, self._name, rank, *call))
            for rank, (worker, call) in enumerate(calls.items())
        ]
        return cast(Report, self._cluster.gather(tasks)[0])

    def _persevering(self, step: Callable[[], Report]) -> Report:
        def attempt() -> Report:
            try:
                return step()
            except Lost:
                self.dismiss()
                raise

        return self._cluster.persevering(attempt)

    def _allot(self, data: Distributed, parts: dict[str, list[Part]]) -> dict[str, Allotment]:
        order = self._order
        has_queries = order.task.objective in RANKING or {"ndcg", "map"} & set(
            metrics_in(order.params)
        )
        if not has_queries or data.groups is None or (strays := data.strays) is None:
            return {worker: Allotment(own, None, {}, data.example) for worker, own in parts.items()}
        return {
            worker: Allotment(
                [x for x in own if x.first in strays.kept],
                strays.homes,
                {x.first: strays.pieces.get(x.first, []) for x in own},
                data.example,
            )
            for worker, own in parts.items()
        }


def _among(team: list[str], parts: dict[str, list[Part]]) -> dict[str, list[Part]]:
    """Validation rows on a worker with no training rows go to one that has some."""
    dealt = {worker: list(parts.get(worker, ())) for worker in team}
    for part in (part for worker, own in parts.items() if worker not in dealt for part in own):
        min(dealt.values(), key=len).append(part)
    return dealt
