"""The loop over rounds or epochs, for trees, linear models and `minimize` alike."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from gradwood._training.scoreboard import Scoreboard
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
    all: list[Callback]

    @property
    def stops_early(self) -> bool:
        return any(isinstance(callback, EarlyStopping) for callback in self.all)

    def without_stopping(self) -> Callbacks:
        return Callbacks([each for each in self.all if not isinstance(each, EarlyStopping)])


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


def list_callbacks(given: Any, patience: int | None = None, verbose: Any = False) -> Callbacks:
    """The user's, and those that the parameters ask for."""
    listed = list(given) if isinstance(given, Iterable) else [given] * (given is not None)
    for callback in listed:
        if not callable(callback) or isinstance(callback, type):
            raise TypeError(
                f"callbacks has {callback!r}, but each must be a function or an instance"
            )
    if patience is not None:
        listed.append(EarlyStopping(patience))
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    wants_bar = is_watched if verbose == "auto" else verbose
    if wants_bar and not any(isinstance(callback, ProgressBar) for callback in listed):
        listed.append(ProgressBar(delay=2.0 if verbose == "auto" else 0.0))
    return Callbacks(listed)


def run_rounds(
    trainer: Trainer[_Result],
    rounds: range,
    callbacks: Callbacks,
    *,
    keeps_best: bool,
    stage: str = "",
) -> _Result:
    board = trainer.scoreboard
    progress = Progress(
        rounds.start,
        rounds.stop,
        board.best_round,
        board.history,
        trainer.model,
        board.higher_is_better,
        stage,
    )

    def result() -> _Result:
        best = progress.best_round if keeps_best else None
        return trainer.model(progress.round if best is None else best)

    try:
        for index in rounds:
            trainer.advance(index)
            board.record()
            progress.round, progress.best_round = index + 1, board.best_round
            verdicts = [callback(progress) for callback in callbacks.all]
            if any(verdicts):
                break
    except KeyboardInterrupt as interrupt:
        interrupt.__dict__["model"] = result()
        raise
    finally:
        for finish in progress._at_end:
            finish()
    return result()
