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
_PART, _TOTAL = 0, 1  # what a letter holds
_FEWEST_WORDS_TO_HALVE = 2**15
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
        """Peers beyond the last power of two leave the work to a partner."""
        count, rank = len(self._peers), self.rank
        within = 1 << (count.bit_length() - 1)
        self.collectives += 1
        if rank >= within:
            await self._send(_PART, words, rank - within)
            await self._take(words, rank - within)
            return
        if rank + within < count:
            await self._add(_PART, words, rank + within)
        await self._add_up_in_pairs(words, within // 2)
        if rank + within < count:
            await self._send(_TOTAL, words, rank + within)

    async def _add_up_in_pairs(self, words: Array, distance: int) -> None:
        """Partners swap few words whole. Of many, each takes charge of half (Rabenseifner 2004).

        So n peers each send at most 2 log₂ n letters, with about twice the words in all.
        """
        if distance == 0:
            return
        partner = self.rank ^ distance
        is_halved = distance > 1 and len(words) >= _FEWEST_WORDS_TO_HALVE
        halves = np.array_split(words, 2) if is_halved else [words, words]
        own, theirs = halves if self.rank < partner else reversed(halves)
        await self._send(_PART, theirs, partner)
        await self._add(_PART, own, partner)
        await self._add_up_in_pairs(own, distance // 2)
        if is_halved:
            await self._send(_TOTAL, own, partner)
            await self._take(theirs, partner)

    async def _add(self, stage: int, sums: Array, sender: int) -> None:
        _core.add_packed(sums, await self._next(self._turn(stage), sender))

    async def _take(self, totals: Array, sender: int) -> None:
        totals.fill(0)
        await self._add(_TOTAL, totals, sender)

    async def _send(self, stage: int, words: Array, to: int) -> None:
        if self._is_closed:
            raise Lost("the training was ended")
        if to not in self._comms:
            self._comms[to] = await self._worker.rpc.connect(self._peers[to])
        turn = self._turn(stage)
        packed = self._pack(words, (turn % 4, to))
        payload = packed.tobytes() if packed.nbytes <= _MOST_BYTES_INLINE else to_serialize(packed)
        letter = {"name": self._name, "to": to, "turn": turn, "sender": self.rank, "words": payload}
        await self._comms[to].write({"op": _HANDLER, "reply": False} | letter)
        self.bytes_sent += packed.nbytes

    def _turn(self, stage: int) -> int:
        return 2 * self.collectives + stage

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
