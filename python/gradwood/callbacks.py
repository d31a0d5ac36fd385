"""Callbacks run after each round or epoch. Any function that takes a `Progress` is one, and
stops the training by returning true. Those here keep nothing from one training to the next."""

import sys
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from gradwood._params.rules import Whole
from gradwood._types import FilePath, History

__all__ = ["Callback", "Checkpoint", "EarlyStopping", "OptunaPruning", "Progress", "ProgressBar"]


@dataclass(eq=False)
class Progress:
    """The state of one training, which is updated after each round.

    Attributes:
        round: How many rounds are finished, those of `init_model` included.
        last_round: The round at which training ends unless it is stopped.
        best_round: The round at which the last set's first metric was best; None without a set.
        history: `history[set][metric][i]` is the score after i + 1 rounds.
    """

    round: int
    last_round: int
    best_round: int | None
    history: History
    _make_model: Callable[[int], Any] = field(repr=False)
    _higher_is_better: bool = field(default=False, repr=False)
    _stage: str = field(default="", repr=False)
    _at_end: ExitStack = field(default_factory=ExitStack, repr=False)

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """This round's `scores[set][metric]`."""
        return {
            name: {metric: values[-1] for metric, values in metrics.items()}
            for name, metrics in self.history.items()
        }

    @property
    def model(self) -> Any:
        """The `Model` of the finished rounds; under `cv` and `minimize`, the result so far."""
        return self._make_model(self.round)


Callback: TypeAlias = Callable[[Progress], bool | None]


@dataclass(frozen=True)
class EarlyStopping:
    """Stops after so many rounds without a better score. The model then ends at the best round."""

    rounds: int

    def __post_init__(self) -> None:
        Whole(1).check("rounds", self.rounds)

    def __call__(self, progress: Progress) -> bool:
        return (
            progress.best_round is not None and progress.round - progress.best_round >= self.rounds
        )


@dataclass(frozen=True)
class Checkpoint:
    """Saves the model to `path` every so many rounds. Pass the file as `init_model` to resume."""

    path: FilePath
    every: int = 10

    def __post_init__(self) -> None:
        Whole(1).check("every", self.every)

    def __call__(self, progress: Progress) -> None:
        if progress.round % self.every == 0 or progress.round == progress.last_round:
            progress.model.save(self.path)


@dataclass(frozen=True)
class OptunaPruning:
    """Reports the score that early stopping follows to an Optuna trial, which may be pruned.

    The score is negated if the study's direction is not the metric's.
    """

    trial: Any

    def __call__(self, progress: Progress) -> None:
        import optuna

        if not progress.history:
            raise ValueError("OptunaPruning needs a score; give a validation set, or use cv")
        score = next(iter(list(progress.scores.values())[-1].values()))
        maximises = self.trial.study.direction == optuna.study.StudyDirection.MAXIMIZE
        self.trial.report(
            score if maximises == progress._higher_is_better else -score, progress.round
        )
        if self.trial.should_prune():
            raise optuna.TrialPruned(f"pruned after round {progress.round}")


_bars: weakref.WeakKeyDictionary[Progress, Any] = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class ProgressBar:
    """Shows the rounds and the latest scores on standard error, after `delay` seconds."""

    delay: float = 0.0

    def __call__(self, progress: Progress) -> None:
        if progress not in _bars:
            from tqdm import tqdm

            _bars[progress] = tqdm(
                total=progress.last_round,
                initial=progress.round - 1,
                desc=progress._stage or None,
                unit="round",
                delay=self.delay,
                file=sys.stderr,
            )
            progress._at_end.callback(_bars[progress].close)
        scores = (
            f"{name} {metric} {score:.5g}"
            for name, metrics in progress.scores.items()
            for metric, score in metrics.items()
        )
        _bars[progress].set_postfix_str(", ".join(scores), refresh=False)
        _bars[progress].update()
