"""Pilot runs: quick boosters on part of the rows, whose scores on the rest plan the real fit."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any, TypeAlias

import numpy as np

from gradwood._boosting.boosting import Boosting, advance_together
from gradwood._boosting.training_data import TrainingData
from gradwood._data.rows import Rows
from gradwood._fit.loop import Callbacks, run_rounds
from gradwood._fit.scoreboard import Scoreboard
from gradwood._model.data import ModelData
from gradwood._params.ensemble import WHOLE_WEIGHT, Members, sees_all_columns
from gradwood._params.resolved import BoostParams
from gradwood._params.schedules import rate_at
from gradwood._presets import auto
from gradwood._presets.situation import Search, Situation
from gradwood._types import Array, History
from gradwood.callbacks import ProgressBar

PreparedFold: TypeAlias = tuple[TrainingData, dict[str, Rows]]  # to train on, and one set to score

_DRAFT_TREES = 1000  # that a pilot run keeps for the sake of Ctrl-C


@dataclass(frozen=True)
class Outcome:
    params: BoostParams  # with what the pilot runs chose
    rounds: int
    history: History  # for each round, what they measured at the same stage

    @property
    def most_rounds(self) -> int:
        """For a fit that early stopping will end, with room for the pilot runs to be wrong."""
        return max(3 * self.rounds // 2, 100)


def run_pilots(
    folds: Sequence[PreparedFold],
    params: BoostParams,
    metrics: Any,
    search: Search,
    situation: Situation,
    callbacks: Callbacks,
    share: float,
) -> Outcome:
    """Each fold has that share of the table's rows."""
    quick = replace(params, learning_rate=search.rate, eval_metric=metrics)
    start = folds[0][0].start
    first = 0 if start is None else start.n_rounds
    draft_rounds = max(_DRAFT_TREES // situation.outputs, 1) if start is None else 0
    race = _Race(search.patience, start)
    bars = [x for x in callbacks.completed(None, params.verbose).all if isinstance(x, ProgressBar)]
    shown = replace(callbacks, all=[*bars, lambda progress: not race.running])

    def run(ensembles: Sequence[Members]) -> None:
        race.enter([_Pilot(folds, replace(quick, mixture=x), draft_rounds) for x in ensembles])
        run_rounds(race, range(first, first + search.rounds), shown, stage="pilot runs")

    run(search.ensembles)
    if search.chooses_rate and (more := auto.follow_ups(race.leader.ensemble)):
        run(more)
    chosen = _choose(race, situation, can_mix=not any(x.replaces_categories for x, _ in folds))
    shifts, expected = _measure(chosen, shifts_quantiles=search.chooses_shifts)
    if search.chooses_rate:
        best_rounds = {
            replace(member, weight=weight): pilot.best_round
            for pilot, weight in chosen
            for member in pilot.ensemble or ()
        }
        params, rounds = auto.slowed(params, best_rounds, rate_at(search.rate, 0), share, situation)
        scores = _at_each_round(race.leader, rounds)
    else:
        rounds, scores = race.leader.best_round, race.leader.board.history["valid"]
    for name, score in expected.items():
        scores[name][rounds - 1] = score
    history = {"holdout": {name: [np.nan] * first + each for name, each in scores.items()}}
    return Outcome(params.filled(quantile_shifts=shifts), rounds, history)


def shifts_after(rounds: int, folds: Sequence[PreparedFold], params: BoostParams) -> list[float]:
    """By how much so many rounds miss each quantile of the rows that they were not trained on."""
    trainers = _after(rounds, folds, params).trainers
    return _mean_shifts(trainers, [each.last_margins() for each in trainers])


def scores_after(
    rounds: int, folds: Sequence[PreparedFold], params: BoostParams
) -> dict[str, float]:
    (board := _after(rounds, folds, params).board).record()
    return {name: score for name, [score] in board.history["valid"].items()}


class _Pilot:
    """One ensemble, on every fold."""

    def __init__(
        self, folds: Sequence[PreparedFold], params: BoostParams, draft_rounds: int
    ) -> None:
        self.ensemble = params.mixture
        self.is_unencoded = sees_all_columns(self.ensemble)
        self.trainers = [
            Boosting(prepared.unencoded if self.is_unencoded else prepared, sets, params)
            for prepared, sets in folds
        ]
        for each in self.trainers:
            each.engine.keep_only(draft_rounds if each is self.trainers[0] else 0)
        self.board = Scoreboard.mean_of([each.scoreboard for each in self.trainers])
        self.losses: list[float] = []  # the best so far, after each round
        self.margins: list[Array] = []  # at the best round

    @property
    def best_round(self) -> int:
        return self.board.best_round or 1

    def record(self) -> None:
        self.board.record()
        self.losses.append(self.board.best_loss)
        if self.best_round == len(self.losses):
            self.margins = [each.last_margins() for each in self.trainers]


class _Race:
    """A `Trainer` of several pilot runs, which drops those that fall behind."""

    def __init__(self, patience: int, start: ModelData | None) -> None:
        self.running, self.kept = list[_Pilot](), list[_Pilot]()
        self._patience, self._start = patience, start
        self.scoreboard = Scoreboard({}, higher_is_better=False)

    @property
    def leader(self) -> _Pilot:
        return min(self.kept, key=lambda pilot: pilot.board.best_loss)

    def enter(self, pilots: list[_Pilot]) -> None:
        self.running, self.kept = pilots, [*self.kept, *pilots]

    def advance(self, index: int) -> None:
        advance_together([each for pilot in self.running for each in pilot.trainers], index)
        for pilot in self.running:
            pilot.record()
        self.kept = [x for x in self.kept if not self._is_out(x)] or self.kept
        self.running = [
            x
            for x in self.running
            if x in self.kept and len(x.losses) - x.best_round < self._patience
        ]

    def _is_out(self, pilot: _Pilot) -> bool:
        if not (others := [x.losses for x in self.kept if x is not pilot]):
            return False
        rival = min(others, key=lambda losses: losses[-1])
        is_hopeless = pilot in self.running and auto.is_hopeless(pilot.losses, rival[-1])
        return is_hopeless or auto.is_unneeded(pilot.ensemble, pilot.losses, rival)

    def model(self, rounds: int) -> ModelData | None:
        """For Ctrl-C: the init_model, or the leader's first rounds as a draft."""
        if not self.running or self._start is not None:
            return self._start
        leader, trainer = self.leader, self.leader.trainers[0]
        trainer.metadata = replace(trainer.metadata, is_draft=True)
        return trainer.model(min(leader.best_round, len(leader.losses)))


def _after(rounds: int, folds: Sequence[PreparedFold], params: BoostParams) -> _Pilot:
    pilot = _Pilot(folds, params, draft_rounds=0)
    for index in range(rounds):
        advance_together(pilot.trainers, index)
    return pilot


def _choose(race: _Race, situation: Situation, *, can_mix: bool) -> list[tuple[_Pilot, float]]:
    """The pilot runs that make up the ensemble, with their weights.

    Those with and without target encoding may have had different tables."""
    leader = race.leader
    pilots = [x for x in race.kept if can_mix or x.is_unencoded == leader.is_unencoded]
    best = sorted(pilots, key=lambda x: x.board.best_loss)[: auto.most_boosters(situation)]
    pilots = [x for x in pilots if x in best]
    parts = [WHOLE_WEIGHT * (pilot is leader) for pilot in pilots]
    if not situation.is_large:
        losses = [pilot.board.best_loss for pilot in pilots]
        parts = auto.evened(_weigh(pilots, tuple(parts)), losses, situation)
    return [(x, part / WHOLE_WEIGHT) for x, part in zip(pilots, parts, strict=True) if part]


def _measure(
    chosen: Sequence[tuple[_Pilot, float]], *, shifts_quantiles: bool
) -> tuple[list[float] | None, dict[str, float]]:
    """Any shifts of the quantiles, and the scores of the ensemble with those."""
    trainers, margins, shifts = chosen[0][0].trainers, _mixed(chosen), None
    if shifts_quantiles:
        shifts = _mean_shifts(trainers, margins)
        margins = [x + np.array(shifts)[:, None] for x in margins]
    board = Scoreboard.mean_of(list(map(Boosting.scoreboard_at, trainers, margins)))
    board.record()
    return shifts, {name: score for name, [score] in board.history["valid"].items()}


def _mean_shifts(trainers: Sequence[Boosting], margins: Sequence[Array]) -> list[float]:
    return list(np.mean(list(map(Boosting.best_shifts, trainers, margins)), axis=0).tolist())


def _weigh(pilots: Sequence[_Pilot], parts: tuple[int, ...]) -> list[int]:
    """Moves an eighth of the weight at a time while that lowers the loss."""

    @functools.cache
    def loss(parts: tuple[int, ...]) -> float:
        margins = _mixed([(x, part / WHOLE_WEIGHT) for x, part in zip(pilots, parts, strict=True)])
        boards = list(map(Boosting.scoreboard_at, pilots[0].trainers, margins))
        for board in boards:
            board.enter_start()
        return sum(board.best_loss for board in boards)

    step = WHOLE_WEIGHT // 8
    while moves := [
        tuple(part + step * ((i == to) - (i == source)) for i, part in enumerate(parts))
        for source, to in permutations(range(len(parts)), 2)
        if parts[source]
    ]:
        if not loss(best := min(moves, key=loss)) < loss(parts):
            break
        parts = best
    return list(parts)


def _mixed(weighted: Sequence[tuple[_Pilot, float]]) -> list[Array]:
    """For each fold, the weighted mean of the pilot runs' margins at their best rounds."""
    return [
        sum((weight * pilot.margins[fold] for pilot, weight in weighted), np.zeros(1))
        for fold in range(len(weighted[0][0].margins))
    ]


def _at_each_round(pilot: _Pilot, rounds: int) -> dict[str, list[float]]:
    """Its scores up to its best round, each repeated for the slower rounds that go as far."""
    stages = [max((index + 1) * pilot.best_round // rounds - 1, 0) for index in range(rounds)]
    return {name: [x[i] for i in stages] for name, x in pilot.board.history["valid"].items()}
