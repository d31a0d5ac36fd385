"""On a worker: adding up integers with its peers, through Dask's own connections."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import Any

import numpy as np
from distributed import Worker
from distributed.protocol import to_serialize

from gradwood._data.column import Array
from gradwood.dask._cluster import Lost

_FEWEST_WORDS_A_SHARD = 4096
_MOST_WORDS_INLINE = 4096  # so few are quicker to copy than to serialise


class Exchange:
    """Every peer calls `add_up` equally often, each time with equally many words."""

    def __init__(self, worker: Worker, name: str, peers: Sequence[str], timeout: float) -> None:
        self._worker, self._name, self._peers, self._timeout = worker, name, peers, timeout
        self.rank = peers.index(worker.address)
        self.collectives = self.bytes_sent = 0
        self._loop = asyncio.get_running_loop()
        self._mail: dict[tuple[int, int], asyncio.Future[Array | None]] = {}  # by turn and sender
        self._comms: dict[int, Any] = {}
        self._is_closed = False
        worker.handlers[name] = self._receive

    def add_up(self, words: Array) -> Array:
        """For the thread that trains."""
        if len(self._peers) == 1:
            return words
        result = asyncio.run_coroutine_threadsafe(self._add_up(words), self._loop)
        try:
            return result.result(self._timeout)
        except TimeoutError:
            result.cancel()
            raise TimeoutError(f"the other workers sent nothing for {self._timeout:g} s") from None

    def close(self) -> None:
        self._is_closed = True
        self._worker.handlers.pop(self._name, None)
        for letter in self._mail.values():
            if not letter.done():
                letter.set_result(None)
        for comm in self._comms.values():
            comm.abort()

    async def _add_up(self, words: Array) -> Array:
        """Each shard goes to one peer, which returns its sum to all. Two peers simply swap."""
        count, turn = len(self._peers), 2 * self.collectives
        self.collectives += 1
        others = [rank for rank in range(count) if rank != self.rank]
        if count == 2:
            await self._send(turn, {others[0]: words})
            return await self._sum(turn, words, others)
        pieces = np.array_split(words, min(max(len(words) // _FEWEST_WORDS_A_SHARD, 1), count))
        shards = {(self.collectives + i) % count: piece for i, piece in enumerate(pieces)}
        await self._send(turn, {rank: shards[rank] for rank in others if rank in shards})
        if self.rank in shards:
            shards[self.rank] = await self._sum(turn, shards[self.rank], others)
            await self._send(turn + 1, dict.fromkeys(others, shards[self.rank]))
        return np.concatenate(
            [
                own if rank == self.rank else await self._next(turn + 1, rank)
                for rank, own in shards.items()
            ]
        )

    async def _sum(self, turn: int, words: Array, senders: Sequence[int]) -> Array:
        for sender in senders:
            words = words + await self._next(turn, sender)
        return words

    async def _send(self, turn: int, words_for: dict[int, Array]) -> None:
        for rank, words in words_for.items():
            if self._is_closed:
                raise Lost("the training was ended")
            if rank not in self._comms:
                self._comms[rank] = await self._worker.rpc.connect(self._peers[rank])
            payload = words.tobytes() if len(words) <= _MOST_WORDS_INLINE else to_serialize(words)
            await self._comms[rank].write(
                {
                    "op": self._name,
                    "reply": False,
                    "turn": turn,
                    "sender": self.rank,
                    "words": payload,
                }
            )
            self.bytes_sent += words.nbytes

    async def _next(self, turn: int, sender: int) -> Array:
        words = None if self._is_closed else await self._letter(turn, sender)
        if words is None:
            raise Lost("the training was ended")
        del self._mail[turn, sender]
        return words

    def _receive(self, turn: int, sender: int, words: Any) -> None:
        if not (letter := self._letter(turn, sender)).done():
            letter.set_result(np.frombuffer(words, np.int64))

    def _letter(self, turn: int, sender: int) -> asyncio.Future[Array | None]:
        return self._mail.setdefault((turn, sender), self._loop.create_future())
