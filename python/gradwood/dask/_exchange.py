"""On a worker: adding up integers with its peers, through Dask's actors and so its connections."""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradwood import _core
from gradwood._types import Array
from gradwood.dask._cluster import Lost

_PART, _TOTAL = 0, 1  # what a message holds
_FEWEST_WORDS_TO_HALVE = 2**15
_SECONDS_BETWEEN_CHECKS = 0.2

# By name and rank, since workers may share a process.
_MAILBOXES: weakref.WeakValueDictionary[tuple[str, int], Mailbox] = weakref.WeakValueDictionary()


class Mailbox:
    """An actor that takes a worker's messages."""

    def __init__(self, name: str, rank: int) -> None:
        self.messages: dict[tuple[int, int], Array] = {}  # by turn and sender
        self.changed = threading.Condition()
        self.is_closed = False
        _MAILBOXES[name, rank] = self

    async def deliver(self, message: bytes) -> None:
        """It starts with its turn and its sender, since each argument takes Dask's time."""
        words = np.frombuffer(message, np.int32)
        with self.changed:
            self.messages[int(words[0]), int(words[1])] = words[2:]
            self.changed.notify()


def close_mailboxes(name: str) -> None:
    """Ends any wait for that training's messages in this process."""
    for (own, _), mailbox in list(_MAILBOXES.items()):
        if own == name:
            with mailbox.changed:
                mailbox.is_closed = True
                mailbox.changed.notify()


class Exchange:
    """Every peer calls `add_up` equally often, each time with equally many words."""

    def __init__(self, name: str, rank: int, peers: Sequence[Any], timeout: float) -> None:
        """`peers` has a handle on each one's mailbox."""
        if (mailbox := _MAILBOXES.get((name, rank))) is None:
            raise Lost("the training was ended")
        self._mailbox, self.rank, self._peers, self._timeout = mailbox, rank, peers, timeout
        self.collectives = self.bytes_sent = 0
        self._room = np.empty(0, np.int32)
        self._deliveries: list[Any] = []

    def add_up(self, words: Array) -> None:
        """In place. The engine's words must not outlive this call."""
        count, rank = len(self._peers), self.rank
        if count == 1:
            return
        # Peers beyond the last power of two leave the work to a partner.
        within = 1 << (count.bit_length() - 1)
        self.collectives += 1
        if rank >= within:
            self._send(_PART, words, rank - within)
            self._take(words, rank - within)
            return
        if rank + within < count:
            self._add(_PART, words, rank + within)
        self._add_up_in_pairs(words, within // 2)
        if rank + within < count:
            self._send(_TOTAL, words, rank + within)

    def _add_up_in_pairs(self, words: Array, distance: int) -> None:
        """Partners swap few words whole. Of many, each takes charge of half (Rabenseifner 2004).

        So n peers each send at most 2 log₂ n messages, with about twice the words in all.
        """
        if distance == 0:
            return
        partner = self.rank ^ distance
        is_halved = distance > 1 and len(words) >= _FEWEST_WORDS_TO_HALVE
        halves = np.array_split(words, 2) if is_halved else [words, words]
        own, theirs = halves if self.rank < partner else reversed(halves)
        self._send(_PART, theirs, partner)
        self._add(_PART, own, partner)
        self._add_up_in_pairs(own, distance // 2)
        if is_halved:
            self._send(_TOTAL, own, partner)
            self._take(theirs, partner)

    def _add(self, stage: int, sums: Array, sender: int) -> None:
        _core.add_packed(sums, self._next(self._turn(stage), sender))

    def _take(self, totals: Array, sender: int) -> None:
        totals.fill(0)
        self._add(_TOTAL, totals, sender)

    def _send(self, stage: int, words: Array, to: int) -> None:
        if len(self._room) < 3 * len(words) + 3:
            self._room = np.empty(3 * len(words) + 3, np.int32)
        self._room[:2] = self._turn(stage), self.rank
        packed = self._room[: 2 + _core.pack_words(words, self._room[2:])].tobytes()
        try:
            self._deliveries.append(self._peers[to].deliver(packed))
        except RuntimeError as error:  # of an actor that the scheduler knows to be lost
            raise Lost(f"a peer is gone: {error}") from None
        self.bytes_sent += len(packed)

    def _turn(self, stage: int) -> int:
        return 2 * self.collectives + stage

    def _next(self, turn: int, sender: int) -> Array:
        mailbox, deadline = self._mailbox, time.monotonic() + self._timeout
        while not mailbox.is_closed:
            self._check_deliveries()
            with mailbox.changed:
                if (turn, sender) not in mailbox.messages:
                    mailbox.changed.wait(_SECONDS_BETWEEN_CHECKS)
                if (words := mailbox.messages.pop((turn, sender), None)) is not None:
                    return words
            if time.monotonic() > deadline:
                raise TimeoutError(f"the other workers sent nothing for {self._timeout:g} s")
        raise Lost("the training was ended")

    def _check_deliveries(self) -> None:
        while self._deliveries and self._deliveries[0].done():
            try:
                self._deliveries.pop(0).result()
            except (OSError, RuntimeError, KeyError) as error:
                raise Lost(f"a peer did not take a message: {error!r}") from None
