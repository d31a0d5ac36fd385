"""The loop over rounds or epochs, for trees, linear models and `minimize` alike."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, TypeVar

from gradwood._fit.scoreboard import Scoreboard
from gradwood.callbacks import Callback, EarlyStopping, Progress, ProgressBar

_Result = TypeVar("_Result", covariant=True)


class Trainer(Protocol[_Result]):
    scoreboard: Scoreboard

    def advance(self, index: int) -> None:
        """Runs one round, counted from 0."""

    def model(self, rounds: int) -> _Result:
        """The result after so many rounds: the last or the best."""


@dataclass(frozen=True)
class Callbacks:
    all: Sequence[Callback] = ()
    publish: Callable[[Any], Any] = lambda result: result  # a trainer's result, for the user

    @classmethod
    def of(cls, given: Any, publish: Callable[[Any], Any] = publish) -> Callbacks:
        listed = list(given) if isinstance(given, Iterable) else [given] * (given is not None)
        for callback in listed:
            if not callable(callback) or isinstance(callback, type):
                raise TypeError(
                    f"callbacks has {callback!r}, but each must be a function or an instance"
                )
        return cls(listed, publish)

    @property
    def patience(self) -> int | None:
        """The fewest rounds without progress after which one of them stops."""
        return min((x.rounds for x in self.all if isinstance(x, EarlyStopping)), default=None)

    @property
    def stops_early(self) -> bool:
        return self.patience is not None

    def without_stopping(self) -> Callbacks:
        return replace(self, all=[x for x in self.all if not isinstance(x, EarlyStopping)])

    def completed(self, patience: int | None, verbose: Any) -> Callbacks:
        """With those that `early_stopping_rounds` and `verbose` ask for."""
        listed = list(self.all)
        if patience is not None:
            listed.append(EarlyStopping(patience))
        is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        wants_bar = is_watched if verbose == "auto" else verbose
        if wants_bar and not any(isinstance(callback, ProgressBar) for callback in listed):
            listed.append(ProgressBar(delay=2.0 if verbose == "auto" else 0.0))
        return replace(self, all=listed)


class Best(Generic[_Result]):
    """For a trainer that overwrites its parameters: a copy of those of the best round."""

    def __init__(self, copy: Callable[[], _Result]) -> None:
        self._copy = copy
        self._kept: dict[int, _Result] = {}

    def keep_if(self, best_round: int | None, finished: int) -> None:
        if best_round == finished:
            self._kept = {finished: self._copy()}

    def after(self, rounds: int) -> _Result:
        return self._kept[rounds] if rounds in self._kept else self._copy()


def run_rounds(
    trainer: Trainer[_Result],
    rounds: range,
    callbacks: Callbacks,
    *,
    keeps_best: bool = False,
    stage: str = "",
) -> _Result:
    """The result is that of the last round, or with early stopping or `keeps_best`, the best."""
    board, at_end = trainer.scoreboard, ExitStack()
    progress = Progress(
        rounds.start,
        rounds.stop,
        board.best_round,
        board.history,
        lambda finished: callbacks.publish(trainer.model(finished)),
        board.higher_is_better,
        stage,
        at_end,
    )

    def result() -> _Result:
        best = progress.best_round if keeps_best or callbacks.stops_early else None
        return trainer.model(progress.round if best is None else best)

    with at_end:
        try:
            for index in rounds:
                trainer.advance(index)
                board.record()
                progress.round, progress.best_round = index + 1, board.best_round
                verdicts = [callback(progress) for callback in callbacks.all]
                if any(verdicts):
                    break
        except KeyboardInterrupt as interrupt:
            interrupt.__dict__["model"] = callbacks.publish(result())
            raise
    return result()
