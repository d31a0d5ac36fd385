"""Running tasks on the workers that hold some partitions, and noticing when one is gone."""

import asyncio
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, Self, TypeVar

import dask
from distributed import Client, Future, KilledWorker, Lock, get_client, secede, wait

_Result = TypeVar("_Result")
_MOST_ATTEMPTS = 6
_SECONDS_BETWEEN_CHECKS = 0.5
_CONNECTING = threading.Lock()

Holders = dict[Any, list[str]]  # for each key, the workers that have its value


class Lost(ConnectionError):
    """A worker, or something that it held. It is worth trying again."""


class Cluster:
    """While it is entered, each worker that holds rows has a task that waits for its end.

    The scheduler would else take them for idle whenever the client works, as in pilot runs or in a
    callback, and close them. The tasks wait for a lock, which a client that dies also gives up.
    """

    def __init__(self, client: Client, timeout: float) -> None:
        self.client, self.timeout = client, timeout
        self._lock = f"gradwood-{uuid.uuid4().hex}"
        self._reservations: dict[str, Future] = {}

    def __enter__(self) -> Self:
        with self.client.as_current():
            self._held = Lock(self._lock)
        self._held.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self._reservations.clear()
        with suppress(OSError):
            self._held.release()

    def persevering(self, attempt: Callable[[], _Result]) -> _Result:
        """Repeats what failed for a loss. Meanwhile Dask computes the lost partitions anew."""
        for failures in range(1, _MOST_ATTEMPTS):
            try:
                return attempt()
            except Lost:
                time.sleep(0.1 * 2**failures)
        try:
            return attempt()
        except Lost as error:
            raise ConnectionError(
                f"training gave up after losing a worker {_MOST_ATTEMPTS} times in a row; if they "
                "run out of memory, add workers or raise their memory_limit"
            ) from error

    def locate(self, futures: Iterable[Future]) -> Holders:
        """Waits until all are computed."""
        futures, done, pause = list(futures), 0, 0.005
        deadline = time.monotonic() + self.timeout
        while True:
            for future in futures:
                self._raise_if_failed(future)
            holders = {
                key: list(held) for key, held in self.client.who_has(futures).items() if held
            }
            self._reserve({worker for held in holders.values() for worker in held})
            if all(future.key in holders for future in futures):
                return holders
            if len(holders) > done:
                done, deadline = len(holders), time.monotonic() + self.timeout
            if time.monotonic() > deadline:
                gone = sorted(self._reservations.keys() - self.client.nthreads().keys())
                since = f"the worker {gone[0]} is gone, and " if gone else ""
                raise self._late(f"{since}no further partition was computed")
            time.sleep(pause := min(1.5 * pause, _SECONDS_BETWEEN_CHECKS))

    def submit(
        self, worker: str, function: Callable[..., Any], *arguments: Any, **options: Any
    ) -> Future:
        return self.client.submit(function, *arguments, workers=[worker], pure=False, **options)

    def gather(self, tasks: Collection[tuple[str, Future]]) -> list[Any]:
        """The results of tasks, each beside its worker. Their inputs must have been located."""
        try:
            self.wait(tasks)
            return list(self.client.sync(self._fetch, tasks))
        except BaseException:
            with suppress(OSError):
                self.client.cancel([task for _, task in tasks])
            raise

    def wait(self, tasks: Collection[tuple[str, Future]]) -> None:
        """The timeout counts from the last one to finish."""
        left, deadline = len(tasks), time.monotonic() + self.timeout
        while pending := [(worker, task) for worker, task in tasks if task.status != "finished"]:
            errors = [self._error(worker, task) for worker, task in pending if task.done()]
            if errors:
                raise min(errors, key=lambda error: isinstance(error, Lost))
            if len(pending) < left:
                left, deadline = len(pending), time.monotonic() + self.timeout
            try:
                with self.client.as_current(), suppress(CancelledError):
                    wait([task for _, task in pending], _SECONDS_BETWEEN_CHECKS, "FIRST_COMPLETED")
            except TimeoutError:
                if gone := {worker for worker, _ in tasks} - self.client.nthreads().keys():
                    raise Lost(f"the worker {min(gone)} is gone") from None
                if time.monotonic() > deadline:
                    silent = ", ".join(sorted({worker for worker, _ in pending}))
                    raise self._late(f"there was no answer from {silent}") from None

    def _reserve(self, workers: set[str]) -> None:
        for worker in workers - self._reservations.keys():
            self._reservations[worker] = self.submit(worker, _reservation, self._lock, priority=100)

    async def _fetch(self, tasks: Collection[tuple[str, Future]]) -> Any:
        """They have finished, but a worker may die before its result is here."""
        results = self.client.gather([task for _, task in tasks], asynchronous=True)
        fetching = asyncio.ensure_future(results)
        deadline = time.monotonic() + self.timeout
        try:
            while not (await asyncio.wait([fetching], timeout=_SECONDS_BETWEEN_CHECKS))[0]:
                if any(task.status != "finished" for _, task in tasks):
                    raise Lost("a worker was lost with its result")
                if time.monotonic() > deadline:
                    raise self._late("a result did not arrive")
            return fetching.result()
        finally:
            fetching.cancel()

    def _error(self, worker: str, task: Future) -> BaseException:
        error: BaseException | None = None if task.cancelled() else task.exception()
        is_cut_off = isinstance(error, OSError) and not isinstance(error, TimeoutError)
        if error is None or is_cut_off or isinstance(error, KilledWorker):
            return Lost(f"the worker {worker} failed: {error}")
        error.add_note(f"on the Dask worker {worker}")
        return error

    def _raise_if_failed(self, future: Future) -> None:
        if future.status == "error":
            future.result(self.timeout)
        if future.cancelled():
            raise ConnectionError(
                f"the partition {future.key} is gone and cannot be computed again, as happens to "
                "scattered data when its worker dies; read the table with Dask, or replicate it"
            )

    def _late(self, what: str) -> TimeoutError:
        return TimeoutError(f"{what} for {self.timeout:g} s; check the workers, or raise timeout")


def _reservation(lock: str) -> None:
    # A worker's own client sets "scheduler" for its whole process, which may be the user's.
    with _CONNECTING, dask.config.set(scheduler=dask.config.get("scheduler", None)):
        get_client()
    secede()
    with Lock(lock):
        pass
