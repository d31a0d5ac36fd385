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
from gradwood._training.mixture import PARTS, is_unsampled
from gradwood._training.scoreboard import Scoreboard
from gradwood.callbacks import ProgressBar

Arena = tuple[Ground, dict[str, Any]]  # rows to train on, and a set to score

_DRAFT_TREES = 1000  # that a trial keeps for the sake of Ctrl-C


@dataclass(frozen=True)
class Plan:
    params: dict[str, Any]  # what the trials chose
    rounds: int
    history: History  # for each round, what they measured at the same stage

    @property
    def most_rounds(self) -> int:
        """For a training that early stopping will end, with room for the trials to be wrong."""
        return max(3 * self.rounds // 2, 100)


class _Trial:
    """One shape, in every arena."""

    def __init__(
        self, mixture: Any, arenas: Sequence[Arena], params: dict[str, Any], draft_rounds: int
    ) -> None:
        self.mixture = mixture
        own = params | {"mixture": mixture}
        self.trainings = [
            Boosting(ground.unencoded if is_unsampled(mixture) else ground, sets, own, params)
            for ground, sets in arenas
        ]
        for each in self.trainings:
            each.engine.keep_only(draft_rounds if each is self.trainings[0] else 0)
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
    def __init__(self, patience: int, start: Model | None) -> None:
        self.running, self.kept = list[_Trial](), list[_Trial]()
        self._patience, self._start = patience, start
        self.scoreboard = Scoreboard({}, higher_is_better=False)

    @property
    def leader(self) -> _Trial:
        return min(self.kept, key=lambda trial: trial.board.best_loss)

    def enter(self, trials: list[_Trial]) -> None:
        self.running, self.kept = trials, [*self.kept, *trials]

    def advance(self, index: int) -> None:
        advance_together([each for trial in self.running for each in trial.trainings], index)
        for trial in self.running:
            trial.record()
        self.kept = [x for x in self.kept if not self._is_out(x)] or self.kept
        self.running = [
            x
            for x in self.running
            if x in self.kept and len(x.losses) - x.best_round < self._patience
        ]

    def _is_out(self, trial: _Trial) -> bool:
        if not (others := [x.losses for x in self.kept if x is not trial]):
            return False
        rival = min(others, key=lambda losses: losses[-1])
        is_hopeless = trial in self.running and auto.is_hopeless(trial.losses, rival[-1])
        return is_hopeless or auto.is_unneeded(trial.mixture, trial.losses, rival)

    def model(self, rounds: int) -> Model | None:
        """For Ctrl-C: the init_model, or the leader's first rounds as a draft."""
        if not self.running or self._start is not None:
            return self._start
        leader = self.leader
        leader.trainings[0].notes["is_draft"] = True
        return leader.trainings[0].model(min(leader.best_round, len(leader.losses)))


def run_trials(
    arenas: Sequence[Arena],
    params: dict[str, Any],
    search: auto.Search,
    callbacks: Callbacks,
    share: float,
) -> Plan:
    """Each arena has that share of the table's rows."""
    quick = params | {"learning_rate": search.rate}
    start = arenas[0][0].init_model
    first = 0 if start is None else start.n_rounds
    draft_rounds = max(_DRAFT_TREES // search.situation.outputs, 1) if start is None else 0
    race = _Race(search.patience, start)
    bars = [each for each in callbacks.all if isinstance(each, ProgressBar)]
    shown = Callbacks([*bars, lambda progress: not race.running])

    def run(mixtures: Sequence[Any]) -> None:
        race.enter([_Trial(mixture, arenas, quick, draft_rounds) for mixture in mixtures])
        rounds = range(first, first + search.rounds)
        run_rounds(race, rounds, shown, keeps_best=False, stage="trials")

    run(search.mixtures)
    if more := auto.follow_ups(race.leader.mixture, search):
        run(more)
    chosen = _choose(race, search, can_mix=not any(x.replaces_categories for x, _ in arenas))
    shifts, expected = _measure(chosen, search)
    if search.is_free:
        rounds, rates = auto.slowed([(x.best_round, weight) for x, weight in chosen], share, search)
        mixture = [
            trial.mixture[0] | {"weight": weight, "pace": round(rate / max(rates), 3) or 0.001}
            for (trial, weight), rate in zip(chosen, rates, strict=True)
        ]
        planned = {"mixture": mixture, "learning_rate": float(f"{max(rates):.3g}")}
        planned |= auto.refined(mixture, search)
        scores = _at_each_round(race.leader, rounds)
    else:
        planned, rounds, scores = {}, race.leader.best_round, race.leader.board.history["valid"]
    for name, score in expected.items():
        scores[name][rounds - 1] = score
    return Plan(planned | shifts, rounds, {"holdout": _after(first, scores)})


def _choose(race: _Race, search: auto.Search, *, can_mix: bool) -> list[tuple[_Trial, float]]:
    """The trials that make up the mixture, with their weights.

    Those with and without target encoding may have had different tables."""
    leader = race.leader
    kind = is_unsampled(leader.mixture)
    trials = [x for x in race.kept if can_mix or is_unsampled(x.mixture) == kind]
    best = sorted(trials, key=lambda x: x.board.best_loss)[: auto.most_boosters(search.situation)]
    trials = [x for x in trials if x in best]
    parts = [PARTS * (trial is leader) for trial in trials]
    if not search.situation.is_large:
        losses = [trial.board.best_loss for trial in trials]
        parts = auto.evened(_weigh(trials, tuple(parts)), losses, search)
    return [(trial, part / PARTS) for trial, part in zip(trials, parts, strict=True) if part]


def _measure(
    chosen: Sequence[tuple[_Trial, float]], search: auto.Search
) -> tuple[dict[str, Any], dict[str, float]]:
    """Any shifts of the quantiles as a parameter, and the scores of the mixture with those."""
    folds, margins, params = chosen[0][0].trainings, _mixed(chosen), {}
    if search.chooses_shifts:
        shifts = np.mean(list(map(Boosting.best_shifts, folds, margins)), axis=0)
        margins, params = (
            [x + shifts[:, None] for x in margins],
            {"quantile_shifts": shifts.tolist()},
        )
    board = Scoreboard.mean_of(list(map(Boosting.scoreboard_at, folds, margins)))
    board.record()
    return params, {name: score for name, [score] in board.history["valid"].items()}


def _weigh(trials: Sequence[_Trial], parts: tuple[int, ...]) -> list[int]:
    """Moves an eighth of the weight at a time while that lowers the loss."""
    known: dict[tuple[int, ...], float] = {}

    def loss(parts: tuple[int, ...]) -> float:
        if parts not in known:
            margins = _mixed([(x, part / PARTS) for x, part in zip(trials, parts, strict=True)])
            boards = list(map(Boosting.scoreboard_at, trials[0].trainings, margins))
            for board in boards:
                board.enter_start()
            known[parts] = sum(board.best_loss for board in boards)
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


def _mixed(weighted: Sequence[tuple[_Trial, float]]) -> list[Array]:
    """For each arena, the weighted mean of the trials' margins at their best rounds."""
    return [
        sum((weight * trial.margins[arena] for trial, weight in weighted), np.zeros(1))
        for arena in range(len(weighted[0][0].margins))
    ]


def _at_each_round(trial: _Trial, rounds: int) -> dict[str, list[float]]:
    """Its scores up to its best round, each repeated for the slower rounds that go as far."""
    stages = [max((index + 1) * trial.best_round // rounds - 1, 0) for index in range(rounds)]
    return {name: [x[i] for i in stages] for name, x in trial.board.history["valid"].items()}


def _after(first: int, scores: dict[str, list[float]]) -> dict[str, list[float]]:
    return {name: [np.nan] * first + values for name, values in scores.items()}
