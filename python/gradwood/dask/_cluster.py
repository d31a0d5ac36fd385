"""Calling the workers that hold some partitions, and noticing when one is gone.

The calls run beside Dask's tasks and take none of their threads, so trainings cannot starve one
another, and the scheduler has no reason to move a partition.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from distributed import Client, Future

_Result = TypeVar("_Result")
_MOST_ATTEMPTS = 6
_SECONDS_BETWEEN_CHECKS = 0.5

Holders = dict[Any, list[str]]  # for each key, the workers that have its value


class Lost(ConnectionError):
    """A worker, or something that it held. It is worth trying again."""


@dataclass(frozen=True)
class Cluster:
    client: Client
    timeout: float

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
            if all(future.key in holders for future in futures):
                return holders
            if len(holders) > done:
                done, deadline = len(holders), time.monotonic() + self.timeout
            if time.monotonic() > deadline:
                raise self._late("no further partition was computed")
            time.sleep(pause := min(1.5 * pause, _SECONDS_BETWEEN_CHECKS))

    def call(
        self, function: Callable[..., Any], arguments: Mapping[str, Sequence[Any]]
    ) -> list[Any]:
        """On each of those workers at once, with its own arguments."""
        return list(self.client.sync(self._call, function, arguments))

    async def _call(
        self, function: Callable[..., Any], arguments: Mapping[str, Sequence[Any]]
    ) -> list[Any]:
        calls = [
            asyncio.ensure_future(self._call_one(function, *each)) for each in arguments.items()
        ]
        deadline = time.monotonic() + self.timeout
        try:
            while True:
                done, pending = await asyncio.wait(
                    calls, timeout=_SECONDS_BETWEEN_CHECKS, return_when=asyncio.FIRST_EXCEPTION
                )
                errors = [error for call in done if (error := call.exception())]
                if errors:
                    raise min(errors, key=lambda error: isinstance(error, Lost))
                if not pending:
                    return [call.result() for call in calls]
                if gone := set(arguments) - set(await self.client.nthreads(asynchronous=True)):
                    raise Lost(f"the worker {min(gone)} is gone")
                if time.monotonic() > deadline:
                    silent = (
                        name for name, call in zip(arguments, calls, strict=True) if call in pending
                    )
                    raise self._late(f"there was no answer from {', '.join(silent)}")
        finally:
            for call in calls:
                call.cancel()

    async def _call_one(
        self, function: Callable[..., Any], worker: str, arguments: Sequence[Any]
    ) -> Any:
        try:
            return (
                await self.client.run(function, *arguments, workers=[worker], asynchronous=True)
            )[worker]
        except Exception as error:
            if isinstance(error, OSError) and not isinstance(error, TimeoutError):
                raise Lost(f"the worker {worker} failed: {error}") from error
            error.add_note(f"on the Dask worker {worker}")
            raise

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
