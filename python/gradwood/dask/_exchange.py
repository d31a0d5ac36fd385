"""On a worker: adding up integers with its peers, through Dask's own connections."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import Any

import numpy as np
from distributed import Worker
from distributed.protocol import to_serialize

from gradwood import _core
from gradwood._data.column import Array
from gradwood.dask._cluster import Lost

_HANDLER = "gradwood"
_OPEN: dict[tuple[str, int], Exchange] = {}  # by name and rank, since workers may share a process
_FEWEST_WORDS_A_SHARD = 4096
_MOST_BYTES_INLINE = 2**16  # so few are quicker to copy than to serialise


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
        self._buffers: dict[tuple[int, int], Array] = {}
        _OPEN[name, self.rank], worker.handlers[_HANDLER] = self, _deliver

    def add_up(self, words: Array) -> None:
        """In place, for the thread that trains. The engine's words must not outlive this call."""
        if len(self._peers) > 1:
            asyncio.run_coroutine_threadsafe(self._add_up_in_time(words), self._loop).result()

    def close(self) -> None:
        self._is_closed = True
        _OPEN.pop((self._name, self.rank), None)
        for letter in self._mail.values():
            if not letter.done():
                letter.set_result(None)
        for comm in self._comms.values():
            comm.abort()

    async def _add_up_in_time(self, words: Array) -> None:
        try:
            async with asyncio.timeout(self._timeout):
                await self._add_up(words)
        except TimeoutError:
            raise TimeoutError(f"the other workers sent nothing for {self._timeout:g} s") from None

    async def _add_up(self, words: Array) -> None:
        """Each shard goes to one peer, which returns its sum to all. Two peers simply swap."""
        count, turn = len(self._peers), 2 * self.collectives
        self.collectives += 1
        others = [rank for rank in range(count) if rank != self.rank]
        if count == 2:
            await self._send(turn, words, others)
            return await self._add(turn, words, others)
        pieces = np.array_split(words, min(max(len(words) // _FEWEST_WORDS_A_SHARD, 1), count))
        shards = {(self.collectives + i) % count: piece for i, piece in enumerate(pieces)}
        own = shards.pop(self.rank, None)
        for rank, shard in shards.items():
            await self._send(turn, shard, [rank])
        if own is not None:
            await self._add(turn, own, others)
            await self._send(turn + 1, own, others)
        for rank, shard in shards.items():
            shard.fill(0)
            await self._add(turn + 1, shard, [rank])
        return None

    async def _add(self, turn: int, sums: Array, senders: Sequence[int]) -> None:
        for sender in senders:
            _core.add_packed(sums, await self._next(turn, sender))

    async def _send(self, turn: int, words: Array, ranks: Sequence[int]) -> None:
        packed = self._pack(words, (turn % 4, ranks[0]))
        payload = packed.tobytes() if packed.nbytes <= _MOST_BYTES_INLINE else to_serialize(packed)
        letter = {
            "op": _HANDLER,
            "reply": False,
            "name": self._name,
            "turn": turn,
            "sender": self.rank,
        }
        for rank in ranks:
            if self._is_closed:
                raise Lost("the training was ended")
            if rank not in self._comms:
                self._comms[rank] = await self._worker.rpc.connect(self._peers[rank])
            await self._comms[rank].write(letter | {"to": rank, "words": payload})
            self.bytes_sent += packed.nbytes

    def _pack(self, words: Array, slot: tuple[int, int]) -> Array:
        """Fresh memory is slow. A letter has been read by the end of the next collective."""
        if len(self._buffers.get(slot, ())) < 3 * len(words) + 1:
            self._buffers[slot] = np.empty(3 * len(words) + 1, np.int32)
        return self._buffers[slot][: _core.pack_words(words, self._buffers[slot])]

    async def _next(self, turn: int, sender: int) -> Array:
        words = None if self._is_closed else await self._letter(turn, sender)
        if words is None:
            raise Lost("the training was ended")
        del self._mail[turn, sender]
        return words

    def receive(self, turn: int, sender: int, words: Any) -> None:
        if not (letter := self._letter(turn, sender)).done():
            letter.set_result(np.frombuffer(words, np.int32))

    def _letter(self, turn: int, sender: int) -> asyncio.Future[Array | None]:
        return self._mail.setdefault((turn, sender), self._loop.create_future())


def _deliver(name: str, to: int, turn: int, sender: int, words: Any) -> None:
    if exchange := _OPEN.get((name, to)):
        exchange.receive(turn, sender, words)
