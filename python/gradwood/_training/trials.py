"""Quick boosters on part of the rows, whose scores on the rest plan the real training."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from gradwood._data.column import Array
from gradwood._model import History, Model
from gradwood._training import auto
from gradwood._training.boosting import Boosting, advance_together
from gradwood._training.ground import Ground
from gradwood._training.loop import Callbacks, run_rounds
from gradwood._training.mixture import PARTS
from gradwood._training.scoreboard import Scoreboard
from gradwood.callbacks import ProgressBar

Arena = tuple[Ground, dict[str, Any]]  # rows to train on, and a set to score


@dataclass(frozen=True)
class Plan:
    params: dict[str, Any]  # what the trials chose
    rounds: int
    history: History  # their scores, at the same stage as each round

    @property
    def most_rounds(self) -> int:
        """For a training that early stopping will end, with room for the trials to be wrong."""
        return max(3 * self.rounds // 2, 100)


class _Trial:
    """One shape, in every arena."""

    def __init__(self, mixture: Any, arenas: Sequence[Arena], params: dict[str, Any]) -> None:
        self.mixture = mixture
        self.trainings = [
            Boosting(ground, sets, params | {"mixture": mixture}, params) for ground, sets in arenas
        ]
        self.board = Scoreboard.mean_of([each.scoreboard for each in self.trainings])
        self.losses: list[float] = []  # the best so far, after each round
        self.margins: list[Array] = []  # at the best round

    @property
    def best_round(self) -> int:
        return self.board.best_round or 1

    def record(self) -> None:
        self.board.record()
        self.losses.append(self.board.best_loss)
        if self.best_round == len(self.losses):
            self.margins = [each.last_margins() for each in self.trainings]


class _Race:
    def __init__(self, trials: list[_Trial], patience: int, first: int) -> None:
        self.running, self.kept = trials, trials
        self._patience, self._first = patience, first
        self.scoreboard = Scoreboard({}, higher_is_better=False)

    def advance(self, index: int) -> None:
        advance_together([each for trial in self.running for each in trial.trainings], index)
        for trial in self.running:
            trial.record()
        leading = min(trial.losses[-1] for trial in self.kept)
        self.kept = [
            x for x in self.kept if x not in self.running or not auto.is_hopeless(x.losses, leading)
        ]
        self.running = [
            x
            for x in self.running
            if x in self.kept and len(x.losses) - x.best_round < self._patience
        ]

    def model(self, rounds: int) -> Model | None:
        """For Ctrl-C: the leader, on the rows that it has."""
        if not self.running:
            return None
        leader = min(self.kept, key=lambda trial: trial.board.best_loss)
        return leader.trainings[0].model(self._first + min(leader.best_round, len(leader.losses)))


def run_trials(
    arenas: Sequence[Arena],
    params: dict[str, Any],
    search: auto.Search,
    callbacks: Callbacks,
    share: float,
) -> Plan:
    """Each arena has that share of the table's rows."""
    quick = params | {"learning_rate": search.rate}
    trials = [_Trial(mixture, arenas, quick) for mixture in search.mixtures]
    start = arenas[0][0].init_model
    first = 0 if start is None else start.n_rounds
    race = _Race(trials, search.patience, first)
    bars = [each for each in callbacks.all if isinstance(each, ProgressBar)]
    shown = Callbacks([*bars, lambda progress: not race.running])
    run_rounds(race, range(first, first + search.rounds), shown, keeps_best=False, stage="trials")

    leader = min(race.kept, key=lambda trial: trial.board.best_loss)
    parts = [PARTS * (trial is leader) for trial in race.kept]
    if not search.situation.is_large:
        parts = auto.evened(_weigh(race.kept, tuple(parts)), search)
    chosen = [(trial, part / PARTS) for trial, part in zip(race.kept, parts, strict=True) if part]
    if not search.is_free:
        trial = chosen[0][0]
        return Plan({}, trial.best_round, {"holdout": _after(first, trial.board.history["valid"])})
    rounds, rates = auto.slowed([(x.best_round, weight) for x, weight in chosen], share, search)
    mixture = [
        trial.mixture[0] | {"weight": weight, "pace": round(rate / max(rates), 3) or 0.001}
        for (trial, weight), rate in zip(chosen, rates, strict=True)
    ]
    scores = {name: _stretched(chosen, name, rounds) for name in trials[0].board.history["valid"]}
    return Plan(
        {"mixture": mixture, "learning_rate": float(f"{max(rates):.3g}")},
        rounds,
        {"holdout": _after(first, scores)},
    )


def _weigh(trials: Sequence[_Trial], parts: tuple[int, ...]) -> list[int]:
    """Moves an eighth of the weight at a time while that lowers the loss."""
    known: dict[tuple[int, ...], float] = {}

    def loss(parts: tuple[int, ...]) -> float:
        if parts not in known:
            mixed = (
                sum((part / PARTS * x for part, x in zip(parts, margins, strict=True)), np.zeros(1))
                for margins in zip(*(trial.margins for trial in trials), strict=True)
            )
            known[parts] = sum(map(Boosting.loss_of, trials[0].trainings, mixed))
        return known[parts]

    step = PARTS // 8
    while moves := [
        tuple(part + step * ((i == to) - (i == source)) for i, part in enumerate(parts))
        for source, to in permutations(range(len(parts)), 2)
        if parts[source]
    ]:
        if not loss(best := min(moves, key=loss)) < loss(parts):
            break
        parts = best
    return list(parts)


def _stretched(chosen: Sequence[tuple[_Trial, float]], metric: str, rounds: int) -> list[float]:
    """The weighted mean of the trials' scores, each stretched to end at its best."""
    total = np.zeros(rounds)
    for trial, weight in chosen:
        scores = np.array(trial.board.history["valid"][metric])
        places = (np.arange(rounds) + 1) * trial.best_round / rounds - 1
        before = places.clip(0).astype(np.intp)
        after = np.minimum(before + 1, len(scores) - 1)
        total += weight * (
            scores[before] + (places.clip(0) - before) * (scores[after] - scores[before])
        )
    return list(total.tolist())


def _after(first: int, scores: dict[str, list[float]]) -> dict[str, list[float]]:
    return {name: [np.nan] * first + values for name, values in scores.items()}
